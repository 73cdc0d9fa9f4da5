import pytest

from tests.services.conftest import client, location, postgresql, rig, stateless
from tests.vision.pictures import ONTOLOGY, annotated_tiles

__all__ = ["client", "location", "postgresql", "rig", "stateless"]


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """Shared, so that each picture goes through each network once."""
    return tmp_path_factory.mktemp("features")


@pytest.fixture
def tiles(tmp_path):
    """A folder with marks.csv, ontology.csv and their pictures."""
    folder = tmp_path / "tiles"
    folder.mkdir()
    annotated_tiles(folder).write_csv(folder / "marks.csv")
    ONTOLOGY.write_csv(folder / "ontology.csv")
    return folder
