"""The natural vocabulary: how it came about, its shape, its reductions and its graphs (NV 3.4, 3.6, 4.2)."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict, Unpack

import numpy as np
import polars as pl

from natvocab import vocabulary
from natvocab.analysis.counting import pairs_within
from natvocab.analysis.display import fit_for_xml, needs_plot_extra
from natvocab.analysis.inputs import as_tuple, check_counts
from natvocab.analysis.lookups import class_rows, meanings_of, point_classes
from natvocab.analysis.sources import long_table, stored
from natvocab.classes.model import ClassList
from natvocab.errors import InputError
from natvocab.parts import Parts, summed
from natvocab.result import Tables
from natvocab.result.codes import as_typed
from natvocab.result.part import Part
from natvocab.settings import DEFAULT_ALPHA

if TYPE_CHECKING:
    import networkx as nx

Classes = Sequence[str]

_PAPER_SIZE, _PAPER_LARGE = 80, 600  # the sizes that NV reduces to
_MOST_SIZES = 20
_NOT_SHOWN = ("cast_relation", "cast_confidence")
_STEPS = {
    "matching": "matching words",
    "disambiguation": "objects and context",
    "unrecognized": "discovered words",
    "ambiguous": "remaining ambiguity",
}
_USE_A_CLASS = "Use a name or an id from `natvocab analyze hierarchy`."
# An object with more classes than this is a heap of things, and its pairs would be many and mean little.
_MOST_CLASSES = 100


def funnel(result: Tables) -> pl.DataFrame:
    """NV Table 1, a row a step."""
    return result.funnel.select(pl.col("step").replace(_STEPS).alias("after"), pl.exclude("step"))


def hierarchy(result: Tables) -> pl.DataFrame:
    """The full natural vocabulary, as in vocabulary.csv."""
    return result.vocabulary


def doubtful_strings(result: Tables) -> pl.DataFrame:
    """The strings of review.csv, the most worth deciding first."""
    return result.review.select("text", "points", "expected_errors", "status", "current_name", "candidates")


def class_frequency(
    result: Tables, *, sizes: Sequence[int] = (), alpha: float = DEFAULT_ALPHA
) -> pl.DataFrame:
    """NV Fig. 4. A reduced class has all the points cast to it. `sizes` are the paper's by default."""
    if len(sizes) > _MOST_SIZES:
        raise InputError(f"There are {len(sizes):,} sizes.\nAsk for at most {_MOST_SIZES}.")
    tables = {"full": result.vocabulary}
    usual = [size for size in (_default_size(result), _PAPER_LARGE) if size < len(result.vocabulary)]
    for size in sorted(set(sizes)) or usual:
        tables[f"best {size}"] = result.reduce(size, alpha).table.with_columns(points="cast_points")
    return pl.concat(
        table.sort("points", "entity", descending=[True, False]).select(
            pl.lit(name).alias("vocabulary"),
            pl.int_range(1, pl.len() + 1).alias("rank"),
            "entity",
            "name",
            "points",
        )
        for name, table in tables.items()
    )


class Choice(TypedDict, total=False):
    """What decides a reduced vocabulary. `keep` and `bar` take names or ids."""

    size: int | None
    alpha: float
    keep: Classes
    bar: Classes


def reduce(result: Tables, **choice: Unpack[Choice]) -> pl.DataFrame:
    """NV Eq. 7, as in vocabulary-N.csv."""
    return reduced(result, **choice).table


def scores(result: Tables, **choice: Unpack[Choice]) -> pl.DataFrame:
    """The coverage and specificity of what `reduce` chooses, and the points of its smallest class."""
    best = reduced(result, **choice)
    return best.table.select(
        size=pl.len(),
        alpha=float(choice.get("alpha", DEFAULT_ALPHA)),
        coverage=round(best.coverage, 5),
        specificity=round(best.specificity, 5),
        smallest_class=pl.min("cast_points"),
    )


def frontier(
    result: Tables, *, size: int | None = None, keep: Classes = (), bar: Classes = (), top: int | None = None
) -> pl.DataFrame:
    """The vocabularies that are best for some alpha, by rising coverage: all, or an outline by `top` of them.

    `entities` has a vocabulary's ids, with spaces between them.
    """
    if top is not None:
        check_counts(2, top=top)
    size, keep, bar = checked_choice(result, size, keep, bar)
    corners = vocabulary.frontier(result.vocabulary, size, keep=keep, bar=bar, most=top)
    return corners.select(
        pl.lit(size).alias("size"),
        pl.col("coverage", "specificity").round(5),
        pl.col("entities").list.join(" "),
    )


@long_table
def cast_points(result: Tables, **choice: Unpack[Choice]) -> Parts:
    """points.csv with `cast` and `cast_name`: the nearest chosen class at or above each point's, if any."""
    return stored(result, (part.points.drop(_NOT_SHOWN) for part in _under(result, choice).parts()))


@long_table
def cast_objects(result: Tables, **choice: Unpack[Choice]) -> Parts:
    """objects.csv with `cast` and `cast_name`."""
    return stored(result, (part.objects.drop(_NOT_SHOWN) for part in _under(result, choice).parts()))


def reduced(
    result: Tables,
    *,
    size: int | None = None,
    alpha: float = DEFAULT_ALPHA,
    keep: Classes = (),
    bar: Classes = (),
) -> vocabulary.Reduced:
    size, keep, bar = checked_choice(result, size, keep, bar)
    if keep or bar:
        return vocabulary.reduce_vocabulary(result.vocabulary, size=size, alpha=alpha, keep=keep, bar=bar)
    return result.reduce(size, alpha)


def checked_choice(
    result: Tables, size: int | None, keep: Classes, bar: Classes
) -> tuple[int, Classes, Classes]:
    """The size, which has a default, and the ids of the vocabulary's classes that are kept and barred."""
    if result.vocabulary.is_empty():
        raise InputError(
            "No point has a meaning, so there are no classes to choose from.\n"
            "Add annotations, or see `natvocab analyze doubtful` for the strings that were not understood."
        )
    kept, barred = classes_named(result, keep), classes_named(result, bar)
    annotated = set(result.vocabulary["entity"]) if kept or barred else set()
    for entity, name in kept.items():
        if entity not in annotated:
            raise InputError(f"No point is {name!r} ({entity}), so it cannot be kept.\n{_USE_A_CLASS}")
        if entity in barred:
            raise InputError(
                f"The class {name!r} ({entity}) is both kept and barred.\nChoose one of the two."
            )
    bar = sorted(barred.keys() & annotated)
    return _default_size(result, len(kept), len(bar)) if size is None else size, sorted(kept), bar


def _default_size(result: Tables, kept: int = 0, barred: int = 0) -> int:
    """The paper's 80 classes, or half of a small vocabulary."""
    return max(min(_PAPER_SIZE, (len(result.vocabulary) - barred) // 2), kept, 1)


def _under(result: Tables, choice: Choice) -> Tables:
    return result.with_classes(ClassList.of_vocabulary(reduce(result, **choice)))


def classes_named(result: Tables, given: Classes) -> dict[str, str]:
    """Ids with their names. A name stands for the largest class that bears it, else for its usual meaning."""
    if not given:
        return {}
    names, classes = pl.Series(as_tuple(given)), result.vocabulary.reverse()
    largest = dict(zip(as_typed(classes["name"]), class_rows(result)[::-1].tolist(), strict=True))
    rows = as_typed(names).replace_strict(largest, default=-1, return_dtype=pl.Int32).to_numpy(writable=True)
    rows[rows < 0] = meanings_of(result, names.filter(rows < 0))
    if len(unknown := names.filter(rows < 0)):
        raise InputError(f"The vocabulary has no class {unknown[0][:40]!r}.\n{_USE_A_CLASS}")
    return dict(result.ontology.entities.select("entity", "name")[rows].iter_rows())


def co_occurrence(result: Tables) -> pl.DataFrame:
    """A row for each pair of classes, the commoner one first, with the `objects` that have both."""
    classes = result.vocabulary.select("entity", "name")

    def met(part: Part) -> pl.DataFrame:
        named = point_classes(result, part)[part.codes.by_object]
        found = pairs_within(part.codes.object_starts, named, len(classes), _MOST_CLASSES)
        return pl.DataFrame(np.unique(found, return_counts=True), schema=["pair", "objects"], orient="col")

    pairs = summed(map(met, result.parts()), "pair").sort("objects", "pair", descending=[True, False])
    first, second = np.divmod(pairs["pair"].to_numpy(), max(len(classes), 1))
    others = classes[second].select(pl.all().name.prefix("other_"))
    table: pl.DataFrame = classes[first].hstack(others)
    return table.with_columns(pairs["objects"])


def hierarchy_graph(result: Tables) -> "nx.Graph[str]":
    """A directed edge runs from each class to each of its kinds. Nodes have vocabulary.csv's columns."""
    return _as_graph(result.vocabulary)


def co_occurrence_graph(result: Tables) -> "nx.Graph[str]":
    """An edge's `weight` is the number of objects that were given both of its classes."""
    return _as_graph(co_occurrence(result))


def _as_graph(table: pl.DataFrame) -> "nx.Graph[str]":
    """The graph of a hierarchy table or of a co-occurrence table."""
    with needs_plot_extra("Graphs"):
        import networkx as nx

    if "parent" in table:
        tree: nx.DiGraph[str] = nx.DiGraph()
        for row in table.drop("parent").iter_rows(named=True):
            tree.add_node(
                row.pop("entity"), **{name: value for name, value in row.items() if value is not None}
            )
        tree.add_edges_from(table.select("parent", "entity").drop_nulls().iter_rows())
        return tree
    graph: nx.Graph[str] = nx.Graph()
    ends = pl.concat([table.select("entity", "name"), table.select(entity="other_entity", name="other_name")])
    graph.add_nodes_from(
        (entity, {"name": name}) for entity, name in ends.unique(maintain_order=True).iter_rows()
    )
    graph.add_weighted_edges_from(table.select("entity", "other_entity", "objects").iter_rows())
    return graph


def as_graphml(table: pl.DataFrame) -> bytes:
    graph = _as_graph(fit_for_xml(table))
    import networkx as nx

    nx.write_graphml(graph, buffer := io.BytesIO())
    return buffer.getvalue()
