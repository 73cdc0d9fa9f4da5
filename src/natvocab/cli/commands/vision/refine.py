from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from natvocab.cli.commands.vision import looking
from natvocab.cli.options.building import (
    files_argument,
    method_options,
    out_option,
    overrides_option,
    reading_options,
)
from natvocab.cli.options.vision import embedder_options, precision_option
from natvocab.cli.terminal.text import say
from natvocab.vision import SKIPPED_FILE, require_extra

if TYPE_CHECKING:
    from natvocab.vision.refinement import Refinements


@click.command()
@files_argument
@out_option
@precision_option
@click.option("--evaluate", is_flag=True, help="Also measure accuracy on held-out images, and draw it.")
@embedder_options
@method_options
@overrides_option
@reading_options
def refine(files: tuple[Path, ...], out: Path, precision: float, evaluate: bool, **options: Any) -> None:
    """Suggest more specific labels from the images.

    Where some points say Labrador or poodle, those that say only dog get a suggestion. Rows need an
    image_uri. Images are read from the files' own folders and from --images. Needs the vision extra.

    \b
    Example:
      natvocab refine clicks.csv --out out --evaluate
    """
    require_extra()
    from natvocab.vision import refinement

    inputs = [*files, *filter(None, (options["ontology"], options["overrides"]))]
    refinement.check_folder(out, evaluate=evaluate, keep=inputs)
    with looking.built_with_embedder(files, **options) as (result, embedder):
        refinements = refinement.refine(result, embedder, precision=precision, evaluate=evaluate)
    refinements.write(out, keep=inputs)
    looking.report_left_out(result, refinements.skipped, out / SKIPPED_FILE)
    say(*_overview(refinements), f"Wrote {out}")


def _overview(refinements: "Refinements") -> list[str]:
    table = refinements.table
    if table.is_empty():
        return [
            "No point's label has more specific kinds among the other labels, so there is nothing to suggest."
        ]
    lines = [
        f"Accepted a more specific label for {table['accepted'].sum():,} of {len(table):,} general points"
    ]
    changes = table.filter("accepted").group_by("name", "suggested_name").len()
    commonest = changes.sort("len", "name", "suggested_name", descending=[True, False, False]).head(5)
    lines += [f"  {name} → {suggested}: {count:,}" for name, suggested, count in commonest.iter_rows()]
    if declined := table.remove("accepted")["reason"].value_counts().sort("reason").rows():
        lines.append("Declined: " + ", ".join(f"{count:,} {reason}" for reason, count in declined))
    if refinements.evaluation:
        found = refinements.evaluation.summary
        lines.append(
            f"On {found['points']:,} held-out points: accuracy {found['accuracy']:.1%} "
            f"(most frequent child: {found['baseline_accuracy']:.1%}), {found['accepted']:.1%} accepted"
            + (f" at a precision of {found['precision']:.1%}" if found["accepted"] else "")
        )
    return lines
