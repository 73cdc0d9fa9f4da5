"""Patches a second a core from 12-megapixel JPEG files to the network's door, beside decoding each whole.

Each photo is a mosaic of 12 scenes, and has 8 marks. A JPEG's bytes must all be read at any scale, so the
figures depend on the size of the file: grain and a high quality make a larger one.

Usage: python -m benchmarks.vision_feeding DATA_FOLDER
"""

import argparse
import io
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import torch
from PIL import Image
from transformers import ViTConfig

from natvocab.vision.embedder import Embedder
from natvocab.vision.sources import ImageSources

PHOTOS, MARKS, TILE = 24, 8, 1_000


class Door:
    """In the network's place: it puts each batch together, and gives zeros."""

    batch_size, can_compile = 256, False

    def __init__(self, width: int) -> None:
        self.width = width

    def start(self, stacks):
        count = len(np.concatenate(stacks))
        return lambda: np.zeros((count, self.width), np.float16)


def mosaics(scenes: list[Path], folder: Path, *, grain: int, quality: int) -> list[str]:
    random = np.random.default_rng(0)
    tiles = np.stack([Image.open(path).convert("RGB").resize((TILE, TILE)) for path in scenes])
    tiles = (
        (tiles + random.integers(-grain, grain + 1, tiles.shape[1:], np.int16)).clip(0, 255).astype(np.uint8)
    )
    paths = [str(folder / f"{number}.jpg") for number in range(PHOTOS)]
    for path in paths:
        rows = tiles[random.choice(len(tiles), (3, 4))]
        Image.fromarray(np.vstack([np.hstack(row) for row in rows])).save(path, quality=quality)
    return paths


def whole(paths: list[str]) -> None:
    for path in paths:
        image = Image.open(io.BytesIO(Path(path).read_bytes())).convert("RGB")
        np.stack([image.crop((left, 0, left + 120, 120)) for left in range(MARKS)])


def rate(work, *arguments) -> float:
    """By the CPU time of all threads."""
    start = time.process_time()
    work(*arguments)
    return PHOTOS * MARKS / (time.process_time() - start)


def measure(paths: list[str], folder: Path) -> dict[str, float]:
    x, y = np.random.default_rng(0).uniform(0.2, 0.8, (2, PHOTOS * MARKS))
    marks = pl.DataFrame({"image_uri": np.repeat(paths, MARKS)})
    kinds = {
        "clicks": marks.with_columns(x=x, y=y),
        "clicks on small things": marks.with_columns(x=x, y=y, extent=0.05),
        "boxes, a third across": marks.with_columns(
            x_min=x - 0.16, y_min=y - 0.16, x_max=x + 0.16, y_max=y + 0.16
        ),
    }
    ViTConfig().save_pretrained(folder / "model")
    (folder / "model/model.safetensors").touch()
    rates = {"decoding whole": rate(whole, paths)}
    with Embedder(ImageSources([folder]), model=str(folder / "model"), cache=folder / "cache") as embedder:
        embedder.network = Door(sum(embedder.widths))
        return rates | {name: rate(embedder.embed, kind) for name, kind in kinds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    scenes = sorted((parser.parse_args().data / "scenes").glob("*.jpg"))
    torch.set_num_threads(1)
    for grain, quality in ((0, 90), (12, 92)):
        with tempfile.TemporaryDirectory() as folder:
            paths = mosaics(scenes, Path(folder), grain=grain, quality=quality)
            print(f"Files of {np.mean([Path(path).stat().st_size for path in paths]) / 1e6:.1f} MB")
            for name, figure in measure(paths, Path(folder)).items():
                print(f"  {name:24}{figure:6,.0f}")


if __name__ == "__main__":
    main()
