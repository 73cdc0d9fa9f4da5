"""Hatch's build hook, which compiles the kernels so that the first run does not have to.

The code suits the Python, Numba and processor that built the wheel. Others compile their own.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# What the job imports. Installing every dependency a second time would take as long as compiling.
NEEDED = ("msgspec", "numba", "numpy", "polars")

# A kernel is compiled for the types that it is called with, so the way to compile them all is to use them.
JOB = """
import sys, tempfile, natvocab

for method in ("default", "paper"):
    result = natvocab.build(f"{sys.argv[1]}/clicks.csv", classes=f"{sys.argv[1]}/classes.txt", method=method)
    with tempfile.TemporaryDirectory() as folder:
        result.write(folder, sizes=[8])
with tempfile.TemporaryDirectory() as folder:
    natvocab.relabel(f"{sys.argv[1]}/clicks.csv", f"{folder}/clicks.csv", size=8)
"""


class CompileKernels(BuildHookInterface):
    def dependencies(self):
        return [one for one in self.metadata.core.dependencies if re.match(r"[\w.-]+", one)[0] in NEEDED]

    def initialize(self, version, build_data):
        source = Path(self.root, "src")
        self._scratch = TemporaryDirectory()
        if version == "editable":  # into Numba's own cache, which follows the edits
            self._compile(source, os.environ)
            return
        # In a copy, since the checkout may be read-only, or hold code that is out of date.
        copy = Path(self._scratch.name, "src")
        shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
        for folder, _, _ in os.walk(copy):
            Path(folder).chmod(0o700)
        self._compile(copy, os.environ | {"NUMBA_CACHE_DIR": ""})
        for file in copy.rglob("*.nb[ic]"):
            # Some installers leave out a wheel's __pycache__.
            shipped = file.relative_to(copy).parent.with_name("__kernels__") / file.name
            build_data["force_include"][str(file)] = shipped.as_posix()

    def finalize(self, version, build_data, artifact_path):
        self._scratch.cleanup()

    def _compile(self, source, environment):
        job = f"import sys; sys.path.insert(0, {str(source)!r})\n{JOB}"
        command = [sys.executable, "-B", "-c", job, Path(self.root, "examples")]
        if subprocess.run(command, env=environment, check=False).returncode:
            self.app.display_warning(
                "natvocab's kernels were not all compiled, so its first run will do that."
            )
