import pytest

from tests.gateway.cvat_stand_in import CvatStandIn
from tests.gateway.harness import Gateway
from tests.gateway.stand_ins import LabelStudioStandIn
from tests.platforms.conftest import samples, save  # noqa: F401
from tests.services.conftest import client, location, postgresql, rig, stateless  # noqa: F401


@pytest.fixture
def gateway(rig):  # noqa: F811
    with Gateway(rig.server) as gateway:
        yield gateway


@pytest.fixture
def cvat():
    with CvatStandIn() as server:
        yield server


@pytest.fixture
def label_studio():
    with LabelStudioStandIn() as server:
        yield server


@pytest.fixture(params=[1, -1], ids=["sent first", "connected first"])
def in_either_order(request):
    return lambda *steps: [step() for step in steps[:: request.param]]
