"""The hierarchy and the co-occurrence graph for networkx, and as GraphML."""

import io
from typing import TYPE_CHECKING

import polars as pl

from natvocab.analysis.classes.cooccurrence import co_occurrence
from natvocab.analysis.drawing import fit_for_xml, needs_plot_extra
from natvocab.result import Result

if TYPE_CHECKING:
    import networkx as nx


def hierarchy_graph(result: Result) -> "nx.Graph[str]":
    """A directed edge runs from each class to each of its kinds. Nodes have vocabulary.csv's columns."""
    return as_graph(result.vocabulary)


def co_occurrence_graph(result: Result) -> "nx.Graph[str]":
    """An edge's `weight` is the number of objects that were given both of its classes."""
    return as_graph(co_occurrence(result))


def as_graph(table: pl.DataFrame) -> "nx.Graph[str]":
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
    graph = as_graph(fit_for_xml(table))
    import networkx as nx

    nx.write_graphml(graph, buffer := io.BytesIO())
    return buffer.getvalue()
