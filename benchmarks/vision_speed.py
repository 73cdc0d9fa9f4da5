"""Patches a second from JPEG files to features, beside a plain DataLoader loop and the model alone.

It needs no model hub and no data: the photos are generated, and the weights are DINOv2-small's
architecture, seeded. It runs on a GPU if there is one. On a busy CPU, set OMP_NUM_THREADS=1.

Usage: python -m benchmarks.vision_speed [--images N] [--model NAME] [--device cpu] [--compile]
"""

import argparse
import os
import tempfile
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset
from transformers import Dinov2Config, Dinov2Model

from natvocab.vision import INPUT_SIZE
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import unit
from natvocab.vision.network import load_model
from natvocab.vision.sources import ImageSources

POINTS, POINT_PATCH = 48, 120
WIDTH, HEIGHT = 1024, 768
T = TypeVar("T")


def seeded_model(folder: Path) -> str:
    torch.manual_seed(0)
    Dinov2Model(Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)).save_pretrained(folder)
    return str(folder)


def generated_marks(folder: Path, images: int) -> pl.DataFrame:
    """Blotches with grain, which compress about as photos do. Each is another window on one canvas."""
    random = np.random.default_rng(0)
    blotches = Image.fromarray(random.integers(30, 226, (96, 128, 3), np.uint8))
    canvas = np.asarray(blotches.resize((4 * WIDTH, 4 * HEIGHT), Image.Resampling.BICUBIC))
    canvas = Image.fromarray(
        (canvas + random.integers(-12, 13, canvas.shape, np.int16)).clip(0, 255).astype(np.uint8)
    )
    paths = [str(folder / f"{number:06}.jpg") for number in range(images)]
    for path in paths:
        left, top = random.integers(3 * WIDTH), random.integers(3 * HEIGHT)
        canvas.crop((left, top, left + WIDTH, top + HEIGHT)).save(path, quality=90)
    x, y = random.uniform(0.1, 0.9, (2, images * POINTS))
    return pl.DataFrame({"image_uri": np.repeat(paths, POINTS), "x": x, "y": y})


class PatchesOfImages(Dataset):
    """The usual way, done well: each image is decoded once, and Pillow cuts and resizes its patches."""

    def __init__(self, marks: pl.DataFrame) -> None:
        self.rows = marks.rows()

    def __len__(self) -> int:
        return len(self.rows) // POINTS

    def __getitem__(self, number: int) -> torch.Tensor:
        rows = self.rows[number * POINTS : (number + 1) * POINTS]
        image = Image.open(rows[0][0]).convert("RGB")
        patches = []
        for _, x, y in rows:
            left, top = round(x * WIDTH - POINT_PATCH / 2), round(y * HEIGHT - POINT_PATCH / 2)
            patch = image.crop((left, top, left + POINT_PATCH, top + POINT_PATCH))
            patches.append(np.asarray(patch.resize((INPUT_SIZE, INPUT_SIZE), Image.Resampling.BICUBIC)))
        pixels = torch.from_numpy(np.stack(patches)) / 255
        pixels = (pixels - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
        return pixels.permute(0, 3, 1, 2).contiguous()


@torch.inference_mode()
def plain_loop(model: torch.nn.Module, marks: pl.DataFrame, device: torch.device) -> np.ndarray:
    on_gpu = device.type == "cuda"
    loader = DataLoader(
        PatchesOfImages(marks),
        batch_size=4 if on_gpu else 1,
        num_workers=min(os.cpu_count() or 1, 16) if on_gpu else 1,
        pin_memory=on_gpu,
    )
    batches = (batch.flatten(0, 1).to(device, non_blocking=True) for batch in loader)
    if not on_gpu:  # as natvocab does, since a CPU is faster on small batches
        batches = (part for batch in batches for part in batch.split(8))
    return torch.cat([model(batch).pooler_output.flatten(1) for batch in batches]).cpu().numpy()


@torch.inference_mode()
def model_alone(embedder: Embedder, *, compiled: bool, batches: int) -> float:
    """On inputs that are on the device already."""
    network = embedder.network
    layers = torch.compile(network.layers, dynamic=False) if compiled else network.layers
    inputs = torch.randn(
        network.batch_size, 3, INPUT_SIZE, INPUT_SIZE, device=network.device, dtype=network.dtype
    )
    layers(inputs)[0].cpu()
    # Only the last output is kept: each is a view that holds a whole batch's tokens in the device's memory.
    _, seconds = timed(lambda: deque(map(layers, [inputs] * batches), maxlen=1)[0][0].cpu())
    return batches * network.batch_size / seconds


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """With one thread, CPU time: it is the same on a busy machine, and leaves the loop's loader out."""
    clock = time.process_time if os.environ.get("OMP_NUM_THREADS") == "1" else time.perf_counter
    start = clock()
    return work(), clock() - start


def measure(folder: Path, options: argparse.Namespace) -> None:
    model = options.model or seeded_model(folder / "model")
    with Embedder(
        ImageSources([folder]),
        model=model,
        patch_size=POINT_PATCH,
        cache=folder / "cache",
        device=options.device,
    ) as embedder:
        network = embedder.network
        on_gpu = network.device.type == "cuda"
        marks = generated_marks(folder, 1 + (options.images or (5_000 if on_gpu else 8)))
        warm_up, marks = marks[:POINTS], marks[POINTS:]
        if compiled := options.compile or network.can_compile:
            network.compile()
        _, starting = timed(lambda: embedder.embed(warm_up))
        first, first_seconds = timed(lambda: embedder.embed(marks))
        _, second_seconds = timed(lambda: embedder.embed(marks))
        assert embedder.computed == len(warm_up) + len(marks)
        alone = model_alone(embedder, compiled=compiled, batches=100 if on_gpu else 10)

    plain = load_model(embedder.weights)
    reference = plain_loop(plain, marks[:POINTS], torch.device("cpu"))
    looped = marks[: 1_000 * POINTS]
    plain_loop(plain.to(network.device), warm_up, network.device)
    _, loop_seconds = timed(lambda: plain_loop(plain, looped, network.device))

    ours, loop = len(marks) / first_seconds, len(looped) / loop_seconds
    cosine = (unit(first.features[:POINTS].last_layer) * unit(reference)).sum(axis=1).min()
    name = torch.cuda.get_device_name(network.device) if on_gpu else f"{torch.get_num_threads()} CPU threads"
    print(f"{name}, {network.dtype}, {len(marks):,} patches, after {starting:.1f} s to warm up")
    print(f"natvocab        {ours:10,.1f} patches a second")
    print(f"DataLoader loop {loop:10,.1f} (natvocab is {ours / loop:.2f} times that)")
    print(f"Model alone     {alone:10,.1f} (natvocab is {ours / alone:.0%} of that)")
    again = len(marks) / second_seconds
    print(f"Second run      {again:10,.1f} ({again / ours:,.0f} times the first)")
    print(f"Least cosine with the loop in float32 on the CPU: {cosine:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, help="5,000 on a GPU and 8 on the CPU, by default")
    parser.add_argument("--model", help="real weights, instead of seeded ones")
    parser.add_argument("--device")
    parser.add_argument("--compile", action="store_true", help="on the CPU too, to try the GPU's steps")
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), parser.parse_args())


if __name__ == "__main__":
    main()
