import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.deploy.cluster import Cluster, Namespace, run
from tests.deploy.images import build, copy_context, python_base


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.start()
        yield cluster


@pytest.fixture
def namespace(cluster):
    return Namespace(cluster)


@pytest.fixture(scope="package", autouse=True)
def building(request, tmp_path_factory):
    """The images take longest, so they are built while the other tests run."""
    folder = tmp_path_factory.mktemp("images")
    is_needed = any("images" in test.fixturenames for test in request.session.items)
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(_build_both, folder) if is_needed else None
    shutil.rmtree(folder)


@pytest.fixture(scope="package")
def images(building):
    return building.result()


def _build_both(folder):
    context = copy_context(folder / "context")
    slim = build("Dockerfile", python_base(folder / "slim"), context)
    run("cp", "--archive", "--link", folder / "slim", folder / "cuda")
    cuda = build("Dockerfile.cuda", replace(slim, folders={"/app": folder / "cuda"}), context)
    return {"natvocab": slim, "natvocab-cuda": cuda}
