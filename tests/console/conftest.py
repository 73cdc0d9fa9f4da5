from tests.gateway.conftest import gateway  # noqa: F401
from tests.services.conftest import client, location, postgresql, rig, stateless  # noqa: F401
