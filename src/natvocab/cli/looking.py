"""What the commands that look at images share: their options, their embedder and their messages."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from natvocab.cli.options import PATH, together
from natvocab.cli.text import printable
from natvocab.vision.defaults import IMAGE_MODELS, POINT_PATCH, PRECISION

if TYPE_CHECKING:
    import polars as pl

    from natvocab.result import Result
    from natvocab.vision.embedder import Embedder

_SKIPPED_SHOWN = 5

images_option = click.option(
    "--images", multiple=True, envvar="NATVOCAB_IMAGES", metavar="SOURCE",
    help="A folder, https://HOST[/PATH] or s3://BUCKET[/PREFIX] that images may be read from. Repeatable.",
)  # fmt: skip

# images, image_model, cache and device.
embedder_options = together(
    images_option,
    click.option("--image-model", envvar="NATVOCAB_IMAGE_MODEL", metavar="NAME|DIR",
                 help=f"Pretrained weights.  [default: {IMAGE_MODELS['default']}; "
                      f"{IMAGE_MODELS['paper']} for the paper's method]"),
    click.option("--cache", type=PATH, envvar="NATVOCAB_CACHE", metavar="DIR",
                 help="Where features are kept.  [default: ~/.cache/natvocab]"),
    click.option("--device", envvar="NATVOCAB_DEVICE", metavar="NAME",
                 help="Such as cpu or cuda:1.  [default: a GPU if there is one]"),
)  # fmt: skip

patch_option = click.option(
    "--patch-size", type=int, default=POINT_PATCH, show_default=True, envvar="NATVOCAB_PATCH_SIZE",
    metavar="PIXELS", help="The side of the patch around a point.",
)  # fmt: skip

precision_option = click.option(
    "--precision", type=float, default=PRECISION, show_default=True, envvar="NATVOCAB_PRECISION", metavar="P",
    help="The share of accepted suggestions that should be right.",
)  # fmt: skip

overrides_option = click.option(
    "--overrides", type=PATH, metavar="FILE", help="Strings or points pinned to an entity, as for build."
)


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
) -> Iterator[tuple["Result", "Embedder"]]:
    """Build the files, and open an embedder that may read their own folders as well as `images`."""
    from natvocab.vision.extra import require_extra

    require_extra()
    from natvocab.embedded import build
    from natvocab.vision.embedder import Embedder
    from natvocab.vision.sources import ImageSources

    result = build(files, image_folders=images, **options)
    for note in result.notes:
        warn(note)
    sources = ImageSources([*images, *(file if file.is_dir() else file.parent for file in files)])
    model = image_model or IMAGE_MODELS[result.settings.method]
    with (
        _patches_bar() as on_progress,
        Embedder(
            sources, model=model, patch_size=patch_size, cache=cache, device=device, on_progress=on_progress
        ) as embedder,
    ):
        yield result, embedder


def report_left_out(result: "Result", skipped: "pl.DataFrame", listed_in: Path | None) -> None:
    """Skipped images are all shown, unless a file lists them."""
    if len(result.rejected):
        warn(f"Bad rows left out: {len(result.rejected):,}. `natvocab build --skip-bad` lists them.")
    if len(skipped):
        warn(f"Images skipped: {len(skipped):,}. Points on them: {skipped['points'].sum():,}.")
    shown = skipped.head(_SKIPPED_SHOWN) if listed_in else skipped
    for uri, cause in shown.select("image_uri", "cause").iter_rows():
        warn(f"  {uri}: {cause}" if uri else f"  {cause}")
    if listed_in and len(shown) < len(skipped):
        warn(f"  {listed_in} lists them all.")


def warn(message: str) -> None:
    click.secho(printable(message), fg="yellow", err=True)


@contextmanager
def _patches_bar() -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        task = progress.add_task("Looking at images", total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
