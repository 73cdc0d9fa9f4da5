from unittest.mock import patch

import pytest

from tests.security.authority import Authority
from tests.security.harness import Vocab
from tests.services.conftest import location, postgresql  # noqa: F401


@pytest.fixture(scope="module")
def vocab(tmp_path_factory):
    """On a quick machine the tests show it more bad tokens a second than one address may."""
    with patch("natvocab.rpc.security.authentication.FAILURES_PER_SECOND", 0):
        vocab = Vocab(str(tmp_path_factory.mktemp("vocab") / "natvocab.db"))
    with vocab:
        yield vocab


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path / "ours")
