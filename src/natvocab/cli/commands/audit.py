"""`audit`, which checks labels against their images."""

from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Any

import click

from natvocab.cli.commands.vision import _built_with_embedder, _report_left_out
from natvocab.cli.options.building import (
    files_argument,
    method_options,
    out_option,
    overrides_option,
    reading_options,
)
from natvocab.cli.options.vision import embedder_options
from natvocab.cli.terminal.text import say
from natvocab.plurals import counted
from natvocab.vision import FINDINGS, IMAGE_MODELS, require_extra

if TYPE_CHECKING:
    from natvocab.vision.audit import Audit

_SHOWN = 3


@click.command()
@files_argument
@out_option
@embedder_options
@method_options
@overrides_option
@reading_options
def audit(files: tuple[Path, ...], out: Path, image_model: str | None, **options: Any) -> None:
    """Check the labels against the images.

    Finds names whose other sense fits the pixels, labels that do not fit them, and what unknown words show.
    Writes them to audit.csv, and the sure ones to audit-overrides.csv, which `build --overrides` takes.
    Rows need an image_uri. Images are read from the files' own folders and from --images. Needs the vision
    extra.

    \b
    Example:
      natvocab audit clicks.csv --out audit
    """
    require_extra()
    from natvocab.vision import audit as auditing

    inputs = [*files, *filter(None, (options["ontology"], options["overrides"]))]
    auditing.check_folder(out, keep=inputs)
    with _built_with_embedder(files, image_model=image_model or IMAGE_MODELS["default"], **options) as (
        result,
        embedder,
    ):
        found = auditing.audit(result, embedder, sheet=True)
    found.write(out, keep=inputs)
    _report_left_out(result, found.skipped, out / auditing.AUDIT_SKIPPED_FILE)
    say(*_overview(found), f"Wrote {out}. To see the findings, open {out / 'audit.html'}")


def _overview(found: "Audit") -> list[str]:
    table = found.table
    marks, findings = counted(found.checked, "mark"), counted(len(table), "finding")
    lines = [f"Checked {marks}: {findings}, {table['sure'].sum():,} sure"]
    for finding in FINDINGS:
        if len(some := table.filter(finding=finding)):
            lines.append(f"{finding}: {len(some):,}")
            changes = some.group_by("text", "suggested_name", "suggested_gloss", maintain_order=True).len()
            commonest = changes.sort("len", descending=True, maintain_order=True).head(_SHOWN)
            for text, name, gloss, count in commonest.iter_rows():
                # Two senses often have one name.
                told = f" ({shorten(gloss, 60, placeholder='…')})" if gloss and finding == "sense" else ""
                lines.append(f"  {text[:40]} → {name}{told}: {count:,}")
    return lines
