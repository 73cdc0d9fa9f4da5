import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import natvocab

pytestmark = pytest.mark.slow

CALLED = "from natvocab.kernels import kernel\n\n@kernel\ndef base():\n    return {}\n"
CALLER = """from natvocab.called import base
from natvocab.kernels import kernel

@kernel
def doubled():
    return 2 * base()
"""
ASK = "from natvocab.caller import doubled; print(doubled(), sum(doubled.stats.cache_hits.values()))"


TAKING_A_TUPLE = """from collections import namedtuple
from natvocab.kernels import kernel

@kernel
def first(pair):
    return pair[0]

{0} = namedtuple("{0}", "a b")
print(first({0}(1, 2)))
"""


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "natvocab"
    package.mkdir()
    shutil.copy(Path(natvocab.__file__).with_name("kernels.py"), package)
    (package / "__init__.py").touch()
    return package


def test_code_kept_from_a_release_whose_types_had_other_names_is_compiled_again(package, tmp_path):
    for name in ("Old", "New"):
        (package / "pairs.py").write_text(TAKING_A_TUPLE.format(name))

        assert (
            subprocess.check_output([sys.executable, "-B", "-c", "import natvocab.pairs"], cwd=tmp_path)
            == b"1\n"
        )


def test_compiled_code_is_kept_until_a_kernel_that_it_calls_changes(package, tmp_path):
    (package / "caller.py").write_text(CALLER)

    def answer_and_hits(base):
        (package / "called.py").write_text(CALLED.format(base))
        return subprocess.check_output([sys.executable, "-B", "-c", ASK], cwd=tmp_path, text=True).split()

    assert [answer_and_hits(base) for base in (1, 1, 4)] == [["2", "0"], ["2", "1"], ["8", "0"]]


def test_a_wheels_code_is_used_anywhere_but_only_for_its_sources_and_processor(package, tmp_path):
    def answer_and_hits(folder, **environment):
        command = [sys.executable, "-B", "-c", ASK]
        return subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True).split()

    (package / "caller.py").write_text(CALLER)
    (package / "called.py").write_text(CALLED.format(1))
    answer_and_hits(tmp_path, NUMBA_CACHE_DIR="")
    (package / "__pycache__").rename(package / "__kernels__")
    installed = shutil.copytree(package, tmp_path / "elsewhere" / "natvocab")
    # Files where the folders would be, since permissions do not stop root.
    (installed / "__pycache__").touch()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(installed / "__pycache__"))

    assert answer_and_hits(installed.parent, **nowhere) == ["2", "1"]
    assert answer_and_hits(installed.parent, **nowhere, NUMBA_CPU_NAME="generic") == ["2", "0"]
    (installed / "called.py").write_text(CALLED.format(4))
    assert answer_and_hits(installed.parent, **nowhere) == ["8", "0"]


@pytest.mark.parametrize(
    "change",
    [
        "del Cache._load_overload",
        "del Cache.load_overload, Cache.__base__.load_overload",
        "IndexDataCacheFile.__init__ = lambda self, **given: None",
        "numba.njit = lambda **options: lambda function: function",
    ],
)
def test_a_numba_whose_private_parts_have_moved_is_refused_at_import(change):
    script = f"import numba; from numba.core.caching import *; {change}; import natvocab.cluster"

    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)

    assert "ImportError: natvocab cannot use Numba" in done.stderr
