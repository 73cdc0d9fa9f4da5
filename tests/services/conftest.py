from contextlib import ExitStack

import pytest

from benchmarks.rigs.servers import PostgreSQL
from natvocab.rpc.serving.server import Listen, running
from natvocab_clusterer.service import Clusterer
from natvocab_disambiguator.service import Disambiguator
from natvocab_normalizer.service import Normalizer
from tests.services.rig import Rig


@pytest.fixture(scope="session")
def stateless():
    """The address of each stateless service."""
    servicers = {"normalizer": Normalizer(), "clusterer": Clusterer(), "disambiguator": Disambiguator()}
    with ExitStack() as stack:
        yield {name: stack.enter_context(running([one], Listen())).address for name, one in servicers.items()}


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.servers)])
def location(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return str(tmp_path / "natvocab.db")
    return request.getfixturevalue("postgresql").new_database()


@pytest.fixture
def rig(location, stateless):
    with Rig(location, stateless) as rig:
        yield rig


@pytest.fixture
def client(rig):
    return rig.client
