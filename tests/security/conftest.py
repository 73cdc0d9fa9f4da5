import pytest

from tests.security.authority import Authority
from tests.security.harness import Vocab
from tests.services.conftest import location, postgresql  # noqa: F401


@pytest.fixture(scope="module")
def vocab(tmp_path_factory):
    with Vocab(str(tmp_path_factory.mktemp("vocab") / "natvocab.db")) as vocab:
        yield vocab


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path / "ours")
