from tests.services.conftest import client, location, postgresql, rig, stateless  # noqa: F401
