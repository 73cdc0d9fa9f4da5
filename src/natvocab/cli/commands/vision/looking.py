"""What the commands that look at images share: their embedder and their messages."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from natvocab.cli.terminal.text import left_out, warn
from natvocab.vision import IMAGE_MODELS

if TYPE_CHECKING:
    import polars as pl

    from natvocab.result import Tables
    from natvocab.vision.embedder import Embedder

_SKIPPED_SHOWN = 5


@contextmanager
def built_with_embedder(
    files: tuple[Path, ...],
    *,
    images: Sequence[str],
    image_model: str | None,
    patch_size: int,
    cache: Path | None,
    device: str | None,
    **options: Any,
) -> Iterator[tuple["Tables", "Embedder"]]:
    """Build the files, and open an embedder that may read their own folders as well as `images`."""
    from natvocab.vision import require_extra

    require_extra()
    from natvocab.embedded import build
    from natvocab.vision.embedder import Embedder
    from natvocab.vision.sources import ImageSources

    result = build(files, image_folders=images, **options)
    warn(*result.notes)
    sources = ImageSources([*images, *(file if file.is_dir() else file.parent for file in files)])
    model = image_model or IMAGE_MODELS[result.settings.method]
    with (
        _patches_bar() as on_progress,
        Embedder(
            sources, model=model, patch_size=patch_size, cache=cache, device=device, on_progress=on_progress
        ) as embedder,
    ):
        yield result, embedder


def report_left_out(result: "Tables", skipped: "pl.DataFrame", listed_in: Path | None) -> None:
    """Skipped images are all shown, unless a file lists them."""
    warn(*left_out(result.rejected))
    if len(skipped):
        warn(f"Images skipped: {len(skipped):,}. Points on them: {skipped['points'].sum():,}.")
    shown = skipped.head(_SKIPPED_SHOWN) if listed_in else skipped
    for uri, cause in shown.select("image_uri", "cause").iter_rows():
        warn(f"  {uri}: {cause}" if uri else f"  {cause}")
    if listed_in and len(shown) < len(skipped):
        warn(f"  {listed_in} lists them all.")


@contextmanager
def _patches_bar() -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        task = progress.add_task("Looking at images", total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
