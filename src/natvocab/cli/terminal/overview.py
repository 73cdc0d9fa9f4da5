"""What `build` and `export` print: NV Table 1, the top of the hierarchy, and where to look next."""

from collections.abc import Iterable
from pathlib import Path

from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from natvocab.classes.releases import Release
from natvocab.cli.terminal.tables import new_console, new_grid
from natvocab.cli.terminal.text import printable
from natvocab.output import CLASS_COUNTS
from natvocab.plurals import counted
from natvocab.result import Tables

_STEP_TITLES = (
    "Matching to\nthe ontology",
    "Objects and\ncontext",
    "Discovered\nwords",
    "Remaining\nambiguity",
)
_ROOTS, _CHILDREN, _KINDS = 10, 3, 4  # how many classes to show at each depth


def print_overview(
    result: Tables, out: Path, *, sizes: Iterable[int], alpha: float, release: Release | None
) -> None:
    console = new_console()
    counts = result.summary["counts"]
    for note in result.notes:
        console.print(printable(note), style="yellow", soft_wrap=True)
    console.print(
        f"{counted(counts['points'], 'point')} by {counted(counts['annotators'], 'annotator')} on "
        f"{counted(counts['images'], 'image')}: {counted(counts['objects'], 'object')}, "
        f"{counted(counts['classes'], 'class')}",
        style="bold",
        soft_wrap=True,
    )
    console.print("", _funnel(result), "")
    if counts["classes"]:
        console.print(_hierarchy(result), "")
    lines = []
    if words := [
        f"{word} → {name}" for word, name in result.discovered.select("word", "name").head(5).iter_rows()
    ]:
        lines.append(f"Discovered: {', '.join(words)}")
    for size in sorted(set(sizes)):
        best = result.reduce(size, alpha)
        scores = f"coverage {best.coverage:.1%}, specificity {best.specificity:.1%}"
        lines.append(f"Best {counted(size, 'class')}: {scores}")
    if codes := result.summary["status"].get("code"):
        each = (part.marks_with("text").filter(part.meanings["status"] == "code") for part in result.parts())
        example = next(texts.item(0, 0)[:40] for texts in each if len(texts))
        lines.append(
            f"{counted(codes, 'point')} with a code or a number for a name, such as {example!r}, and so "
            "no entity. Give the names instead, or pin each code with --overrides."
        )
    if result.classes:
        lines += _cast_lines(result, out)
    if release:
        lines.append(f"Cast to the release {release.name} in {out / 'release-points.csv'}")
    if len(result.review):
        lines.append(f"{counted(len(result.review), 'doubtful string')} in {out / 'review.csv'}")
    if counts["rejected"]:
        lines.append(f"{counted(counts['rejected'], 'bad row')} left out, listed in {out / 'rejected.csv'}")
    for line in [*lines, f"Wrote {out}; open {out / 'report.html'} to explore"]:
        console.print(printable(line), soft_wrap=True)


def _cast_lines(result: Tables, out: Path) -> list[str]:
    about, counts = result.summary["class_list"], result.summary["counts"]
    empty = f", {about['empty_classes']:,} of them with no object" * bool(about["empty_classes"])
    left = " and ".join(
        f"{counted(about[f'{unit}s_without_class'], unit)} ({about[f'{unit}s_without_class'] / total:.1%})"
        for unit in ("point", "object")
        if (total := counts[f"{unit}s"])
    )
    strings = ", ".join(f"{text[:40]} {points:,}" for text, points in result.without_class.head(5).rows())
    return [
        f"Cast to {counted(about['classes'], 'class')}{empty}; counts in {out / CLASS_COUNTS}",
        f"No class: {left}" + f", most often {strings}" * bool(strings),
    ]


def _funnel(result: Tables) -> Table:
    table = new_grid("After")
    for title in _STEP_TITLES:
        table.add_column(title, justify="right")
    for column in ("unambiguous", "ambiguous", "unrecognized"):
        table.add_row(column.capitalize(), *(f"{share:.1%}" for share in result.funnel[column]))
    for column in ("points", "classes"):
        table.add_row(column.capitalize(), *(f"{count:,}" for count in result.funnel[column]))
    return table


def _hierarchy(result: Tables) -> Tree:
    children: dict[str | None, list[tuple[str, str, int]]] = {}
    by_size = result.vocabulary.sort("total_points", "name", "entity", descending=[True, False, False])
    for parent, entity, name, points in by_size.select(
        "parent", "entity", "name", "total_points"
    ).iter_rows():
        children.setdefault(parent, []).append((entity, name, points))

    def label(name: str, points: int) -> Text:
        return Text.assemble(printable(name), (f" {points:,}", "cyan"))

    tree = Tree(Text("Natural hierarchy, with the points at or below each class", "bold"), guide_style="dim")
    for root, name, points in children[None][:_ROOTS]:
        branch = tree.add(label(name, points))
        for child, name, points in children.get(root, [])[:_CHILDREN]:
            kinds = [printable(kind) for _, kind, _ in children.get(child, [])]
            listed = ", ".join(kinds[:_KINDS] + ["…"] * (len(kinds) > _KINDS))
            branch.add(label(name, points).append(f"  {listed}".rstrip(), "dim"))
    if len(children[None]) > _ROOTS:
        tree.add(Text(f"and {len(children[None]) - _ROOTS:,} more", "dim"))
    return tree
