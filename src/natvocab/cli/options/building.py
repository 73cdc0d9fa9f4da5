"""Options of reading and building. Their names are the keyword arguments of `natvocab.build`."""

from typing import get_args

import click

from natvocab.cli.options.kinds import PATH, together
from natvocab.languages import AUTO, checked_code
from natvocab.settings import DEFAULT_ALPHA, Method, Tagger

SIZE = click.IntRange(1, 1_000_000)


def _column_map(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if any("=" not in pair for pair in pairs):
        raise click.BadParameter("write natvocab's name, =, and your header, such as text=label.")
    return {column.strip().lower(): header for column, _, header in (pair.partition("=") for pair in pairs)}


def _image_size(context: click.Context, option: click.Parameter, size: str | None) -> tuple[int, int] | None:
    if size is None:
        return None
    try:
        width, height = map(int, size.lower().replace(",", "x").replace("\u00d7", "x").split("x"))
    except ValueError:
        raise click.BadParameter("write the width and height in pixels, such as 640x480.") from None
    return width, height


def _language(context: click.Context, option: click.Parameter, written: str) -> str:
    return checked_code(written)


def _encoding(context: click.Context, option: click.Parameter, name: str | None) -> None:
    if name is not None:
        from natvocab.formats import using_encoding

        context.with_resource(using_encoding(name))


# It holds for every file that the command reads, so the command itself is not given it.
encoding_option = click.option(
    "--encoding", metavar="NAME", callback=_encoding, expose_value=False, is_eager=True,
    help="The encoding of files that are not Unicode, such as cp1252, cp1250 or big5.",
)  # fmt: skip

files_argument = click.argument("files", nargs=-1, required=True, type=PATH, metavar="FILE...")

image_size_option = click.option(
    "--image-size", metavar="WxH", callback=_image_size, help="The size of images whose input gives none."
)

text_field_option = click.option(
    "--text-field", "text_fields", multiple=True, metavar="NAME",
    help="Which field of a platform's shapes is the text, or `label`. Repeat it for a fallback.",
)  # fmt: skip

table_options = together(
    click.option("--column", "columns", multiple=True, metavar="NAME=HEADER", callback=_column_map,
                 help="Read a column from another header, such as text=comment. Repeatable."),
    click.option("--units", type=click.Choice(["fractions", "pixels"]),
                 help="What coordinates are in, where a file leaves it open."),
    click.option("--box-format", type=click.Choice(["xyxy", "xywh", "cxcywh", "yxyx", "none"]),
                 help="What a box's four numbers are, where a table leaves it open."),
    image_size_option,
    encoding_option,
    click.option("--skip-bad", is_flag=True, help="Leave out bad rows and list them, instead of stopping."),
)  # fmt: skip

# The fields of ReadOptions.
reading_options = together(
    table_options,
    text_field_option,
    click.option("--match-file-names", is_flag=True,
                 help="Know images by file name alone, whatever their folder or URL."),
    click.option("--read-predictions", is_flag=True,
                 help="Also read models' predictions. Each model is an annotator, weighed by its scores."),
    click.option("--min-score", type=click.FloatRange(0, 1), metavar="S",
                 help="Read predictions, and leave out those that score less."),
)  # fmt: skip

language_option = click.option(
    "--language", metavar="CODE", default=AUTO, show_default=True, callback=_language,
    help="The language of text that declares none, such as de or zh. `auto` detects it.",
)  # fmt: skip

# language, method, tagger and ontology.
method_options = together(
    language_option,
    click.option("--method", type=click.Choice(get_args(Method)), default="default", show_default=True,
                 help="`paper` runs Pont-Tuset et al. 2019 as written."),
    click.option("--tagger", type=click.Choice(get_args(Tagger)), default="lexicon", show_default=True,
                 help="What finds the head noun of a phrase."),
    click.option("--ontology", type=PATH, metavar="FILE",
                 help="Your own entities and names: entity,name,parent,synonyms, or any class list."),
)  # fmt: skip

release_option = click.option(
    "--release", metavar="NAME|FILE", help="Cast the result to a release's frozen classes and numbers."
)

classes_option = click.option(
    "--classes", type=PATH, metavar="LIST",
    help="Cast to your own classes: a list of names, a table, COCO, YOLO, Open Images, SKOS or OWL.",
)  # fmt: skip

overrides_option = click.option(
    "--overrides", type=PATH, metavar="FILE",
    help="Strings or points pinned to an entity, a class or none: text,image,id,entity,class.",
)  # fmt: skip

size_option = click.option("--size", type=SIZE, metavar="N", help="Take the best N classes, not all of them.")

alpha_option = click.option(
    "--alpha", type=float, default=DEFAULT_ALPHA, show_default=True, metavar="A",
    help="From 0, the most specific classes, to 1, those that cover the most.",
)  # fmt: skip

out_option = click.option("--out", type=PATH, required=True, metavar="DIR", help="The folder to write in.")

output_options = together(
    out_option,
    click.option("--size", "sizes", type=SIZE, multiple=True, metavar="N",
                 help="Also write the best vocabulary of N classes. Repeatable."),
    alpha_option,
    classes_option,
    overrides_option,
)  # fmt: skip
