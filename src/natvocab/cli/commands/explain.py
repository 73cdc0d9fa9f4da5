"""`explain`, and the words for each reason that a stage gives."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from natvocab.cli.options.building import method_options, overrides_option, reading_options
from natvocab.cli.options.kinds import typed_flags
from natvocab.cli.terminal.progress import progress_bar
from natvocab.cli.terminal.tables import new_console, new_grid
from natvocab.cli.terminal.text import printable
from natvocab.languages import ENGLISH, LANGUAGES

if TYPE_CHECKING:
    from natvocab.explanation import Explanation

_REASONS = {
    "no-answer": "it is empty, or says that the annotator does not know",
    "only-sense": "it has no other visible sense",
    "object": "the other names of its object point to this sense",
    "scene": "the other names in its image point to this sense",
    "slip": "it looks like a misspelling of another name of its object",
    "corpus": "its image says little, and the string mostly means this elsewhere",
    "subject": "its image says little, and this sense fits what the collection is about",
    "code": "it is a number or a code, which means nothing by itself",
    "usual-sense": "nothing speaks against its usual sense",
    "discovered": "the word is unknown, and others call its objects this",
    "unknown-word": "it is no known name of a visible thing, and no likely misspelling of one",
    "other-language": "its annotator wrote mostly in another language on this image",
    "co-occurrence": "this sense has the highest weight in the co-occurrence graph (Eq. 3)",
    "most-general": "its other senses are kinds of this one",
    "exact-name": "it is this sense's own name",
    "ambiguous": "nothing tells its senses apart",
    "override": "an override pins it",
}
_FORMATS = {
    "prior": ".0%",
    "object": "+.1f",
    "scene": "+.1f",
    "probability": ".0%",
    "kinship": "d",
    "elsewhere": ",d",
}


@click.command()
@click.argument("words", nargs=-1, metavar="TEXT | --point ID [FILE... | DIR]")
@click.option(
    "--point", metavar="ID", help="Explain a point of annotation files, or of a build's folder (./out)."
)
@overrides_option
@method_options
@reading_options
def explain(words: tuple[str, ...], point: str | None, **options: Any) -> None:
    """Show why a string or a point means what it does.

    It lists the candidates, the evidence for each, and the step that decided.

    \b
    Examples:
      natvocab explain "wireless mouse"
      natvocab explain --language de Boot
      natvocab explain --point p17 out
    """
    from natvocab import embedded, explanation
    from natvocab.formats.files.trees import is_dataset

    if point is not None:
        paths = [Path(word) for word in words or ("out",)]
        is_build = len(paths) == 1 and (not words or (paths[0].is_dir() and not is_dataset(paths[0])))
        if is_build and typed_flags(options):
            raise click.UsageError(
                "A build's folder is explained as it was built. Give annotation files to use other options."
            )
        with progress_bar() as on_step:
            result = (
                embedded.load(paths[0]) if is_build else embedded.build(paths, on_step=on_step, **options)
            )
            on_step("Explaining")
            explained = explanation.explain_point(result, point)
        _print(explained, in_context=True)
    elif words:
        chosen = {name: options[name] for name in ("method", "tagger", "language", "ontology", "overrides")}
        _print(explanation.explain_text(" ".join(words), **chosen), in_context=False)
    else:
        raise click.UsageError("Give a string to explain, or --point ID.")


def _print(explained: "Explanation", *, in_context: bool) -> None:
    console, point = new_console(), explained.point
    parts = [LANGUAGES[explained.language]] * (explained.language != ENGLISH) + [f"match: {explained.match}"]
    if explained.match not in ("no-answer", "unknown"):
        parts.append(f"head: {explained.head}{' (plural)' if explained.plural else ''}")
        if explained.modifiers:
            parts.append(f"modifiers: {explained.modifiers}")
    lines = [f'"{point["text"]}" reads as "{point["phrase"]}" ({"; ".join(parts)})']
    if in_context:
        others = ", ".join(explained.others[:20]) or "nothing else"
        lines.append(f"Object {point['object']} of image {point['image']} was also called: {others}")
    for line in lines:
        console.print(printable(line), soft_wrap=True)

    candidates = explained.candidates
    numbers = [name for name in candidates.columns[3:] if in_context or name == "prior"]
    table = new_grid("Entity", "Name")
    for name in numbers:
        table.add_column(name.capitalize(), justify="right")
    for row in candidates.iter_rows(named=True):
        figures = (f"{row[name]:{_FORMATS[name]}}" for name in numbers)
        names = printable(row["entity"] or "none"), printable(row["name"] or "(a new word)")
        table.add_row(*names, *figures, style="bold" if row["entity"] == point["entity"] else "")
    if len(candidates):
        console.print("", table, "")
        for entity, gloss in (
            candidates.select("entity", "gloss").filter(candidates["gloss"] != "").iter_rows()
        ):
            console.print(printable(f"  {entity}  {gloss}"), style="dim", no_wrap=True, overflow="ellipsis")
        console.print()
    answer = (
        f"{point['name']} ({point['entity']}), confidence {point['confidence']:.2f}"
        if point["entity"]
        else "No entity"
    )
    console.print(
        printable(f"{answer}. Decided by {point['reason']}: {_REASONS[point['reason']]}."), soft_wrap=True
    )
