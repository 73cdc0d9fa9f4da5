import pytest

from benchmarks.rigs.replicated import Cluster
from tests.operations.prometheus import Prometheus


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def prometheus(cluster):
    with Prometheus(cluster) as prometheus:
        yield prometheus
