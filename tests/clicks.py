"""Small annotation tables, and readable views of what natvocab makes of them."""

from pathlib import Path

import polars as pl

import natvocab
from natvocab.ontology.compounds import base_of, nearest_known

EXAMPLE = Path(__file__).parent.parent / "examples" / "clicks.csv"
DATA = Path(__file__).parent.parent.parent / "shared" / "data"

DOG, CAT, GLASSES, DRINKING_GLASS = "n02084071", "n02121620", "n04272054", "n03438257"
RODENT_MOUSE, COMPUTER_MOUSE = "n02330245", "n03793489"
CRANE_BIRD, CRANE_MACHINE = "n02012849", "n03126707"
BREAD_BUN = "n07680932"


def images(*scenes):
    """Each scene is a list of objects, and each object the strings that its annotators typed."""
    rows = [
        (f"{image}-{thing}-{annotator}", f"image-{image}", f"annotator-{annotator}", text, str(thing))
        for image, scene in enumerate(scenes)
        for thing, texts in enumerate(scene)
        for annotator, text in enumerate(texts)
    ]
    return pl.DataFrame(rows, schema=["id", "image", "annotator", "text", "object"], orient="row")


def objects(*things):
    """One image for each object."""
    return images(*([texts] for texts in things))


def meant(result):
    """The points with the ontology's names, which show what they mean whatever people call it."""
    ontology = base_of(result.ontology)
    rows = ontology.rows(nearest_known(result.points["entity"], ontology))
    return result.points.with_columns(ontology.column("name", rows))


def answers(table, column="entity", **options):
    """One column of `meant`, in the table's own order."""
    points = meant(natvocab.build(table, **options))
    return table.select("id").join(points, on="id", maintain_order="left")[column].to_list()


def name_of(text, **options):
    return answers(objects([text]), "name", **options)[0]
