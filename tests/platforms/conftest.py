import json
from pathlib import Path

import pytest

from benchmarks.inputs.clicks import Click
from natvocab.errors import InputError
from natvocab.formats import ReadOptions, read_marks


@pytest.fixture
def samples():
    folder = Path(__file__).resolve().parents[3] / "shared/data/platforms"
    if not folder.exists():
        pytest.skip("The platforms' samples are absent")
    return folder


@pytest.fixture
def clicks():
    return [
        Click(1, "park.jpg", 1, "dog", 200, 150),
        Click(2, "park.jpg", 1, "café & <bar>", 400, 300),
        Click(3, "park.jpg", 2, "=1+1", 204, 153),
        Click(4, "yard.jpg", 2, 'a "big", red ball', 600, 450),
    ]


@pytest.fixture
def save(tmp_path):
    def save(content, name="export.json"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def load(save):
    return lambda content, name="export.json", **options: read_marks(
        [save(content, name)], ReadOptions(**options)
    )


@pytest.fixture
def refusal(load):
    def refusal(*args, **options):
        with pytest.raises(InputError) as caught:
            load(*args, **options)
        return str(caught.value)

    return refusal
