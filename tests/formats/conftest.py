import pytest

from natvocab.errors import InputError
from natvocab.formats import ReadOptions, read_marks


@pytest.fixture
def save(tmp_path):
    def save(content, name="marks.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def load(save):
    """Read the content of one file."""
    return lambda content, name="marks.csv", **options: read_marks(
        [save(content, name)], ReadOptions(**options)
    )


@pytest.fixture
def refusal(load, tmp_path):
    """The message with which a file is refused, without its folder."""

    def refusal(*args, **options):
        with pytest.raises(InputError) as caught:
            load(*args, **options)
        return str(caught.value).replace(f"{tmp_path}/", "")

    return refusal
