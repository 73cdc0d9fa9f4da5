"""The list of analyses, from which the commands, the RPC and the report are made. It imports no Polars."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from natvocab.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from natvocab.analysis.sources import Annotations
    from natvocab.parts import Parts


@dataclass(frozen=True)
class Analysis:
    """`function`, in the module `home`, takes a result and these keyword `options`, and returns a table.

    `shares` are the table's columns that run from 0 to 1.
    """

    name: str
    command: str
    home: str
    function: str
    title: str
    paper: str
    summary: str
    options: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    shares: tuple[str, ...] = ()
    has_plot: bool = False

    @property
    def invocation(self) -> str:
        """The command that makes the table, less its source and options."""
        if self.command == "analyze":
            return f"natvocab analyze {self.name}"
        if self.name == self.command:
            return f"natvocab {self.command}"
        return f"natvocab {self.command} --table {self.name}"

    def check(self, options: Mapping[str, Any]) -> None:
        if unknown := [name for name in options if name not in self.options]:
            takes = (
                f"It takes {', '.join(map(flag, self.options))}." if self.options else "It takes no options."
            )
            raise InputError(f"`{self.invocation}` has no use for {flag(unknown[0])}.\n{takes}")
        if missing := [name for name in self.required if name not in options]:
            raise InputError(
                f"`{self.invocation}` needs {flag(missing[0])}.\nSee `natvocab {self.command} --help`."
            )

    def own(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the options that this analysis takes."""
        return {name: value for name, value in options.items() if name in self.options}

    def run(self, source: "Annotations", options: Mapping[str, Any]) -> "pl.DataFrame":
        self.check(options)
        table: pl.DataFrame = self._function(source, **options)
        return table

    def parts(self, source: "Annotations", options: Mapping[str, Any]) -> "Parts":
        """The same table, without holding it all in memory if it has a row a point or an object."""
        from natvocab.parts import Parts

        if not hasattr(self._function, "in_parts"):
            return Parts([self.run(source, options)])
        self.check(options)
        tables: Parts = self._function.in_parts(source, **options)
        return tables

    @property
    def _function(self) -> Any:
        return getattr(import_module(f"natvocab.analysis.{self.home}"), self.function)


def flag(option: str) -> str:
    """An option as the commands spell it. Like `build`, they repeat --size for several."""
    return "--size" if option == "sizes" else "--" + option.replace("_", "-")


def find(name: str) -> Analysis:
    if name not in ANALYSES:
        raise InputError(f"There is no analysis {name[:40]!r}.\nUse one of {', '.join(ANALYSES)}.")
    return ANALYSES[name]


_NAMING = ("names", "min_count", "where")
_CHOICE = ("size", "alpha", "keep", "bar")
_SCORES = ("coverage", "specificity")
_VERDICTS = ("top_name", "alternative", "plausible", "wrong")

# fmt: off
_ALL = (
    Analysis("funnel", "analyze", "classes", "funnel", "From strings to meanings", "NV Table 1",
             "How many answers have one meaning after each step.",
             shares=("unambiguous", "ambiguous", "unrecognized"), has_plot=True),
    Analysis("hierarchy", "analyze", "classes", "hierarchy", "Natural hierarchy", "NV 3.6",
             "Every class that was named, under its nearest named ancestor."),
    Analysis("frequency", "analyze", "classes", "class_frequency", "Class frequency", "NV Fig. 4",
             "Points per class, in the full vocabulary and in reduced ones.",
             options=("sizes", "alpha"), has_plot=True),
    Analysis("agreement", "analyze", "crowd", "classes_per_image", "Classes per image", "NV Table 2",
             "An image's classes, by how many of its annotators named them.", has_plot=True),
    Analysis("co-occurrence", "analyze", "classes", "co_occurrence", "Names that meet", "NV Fig. 3",
             "Pairs of classes given to the same object.", has_plot=True),
    Analysis("discovered", "analyze", "crowd", "discovered_words", "Discovered words", "NV 4.2",
             "Unknown words, with the meaning that other names gave them.", options=("by",)),
    Analysis("word-choice", "analyze", "crowd", "word_choice", "Word choice by group", "NV 4.2",
             "Words that one group prefers for a class.",
             options=("by", "min_count"), required=("by",), shares=("share", "others_share")),
    Analysis("specialists", "analyze", "crowd", "specialists", "Who is specific about what", "NV Fig. 5",
             "How often each annotator names a kind, not the general class.",
             options=("top",), shares=("specific", "peers_specific"), has_plot=True),
    Analysis("annotators", "analyze", "crowd", "annotators", "Annotators", "NV 4.2",
             "Exhaustiveness, agreement with peers, and likely spam.",
             shares=("exhaustiveness", "agreement", "unresolved"), has_plot=True),
    Analysis("doubtful", "analyze", "classes", "doubtful_strings", "Doubtful strings", "NV 3.5",
             "What a person should decide first, as in review.csv."),
    Analysis("prune", "analyze", "objects", "prune", "Pruning", "MN 4.2",
             "Which objects to keep, with the reason for each that goes.",
             options=("domains", "max_occluded", "max_unclear", "max_plural"), shares=("plural_share",),
             has_plot=True),
    Analysis("sample", "analyze", "objects", "sample", "Objects to annotate", "MN 4.1",
             "A balanced sample of boxes to collect more names for.",
             options=("domains", "min_area", "max_area", "cap", "seed"), shares=("area",)),

    Analysis("reduce", "reduce", "classes", "reduce", "Reduced vocabulary", "NV Eq. 7",
             "The best classes for a given size.", options=_CHOICE),
    Analysis("scores", "reduce", "classes", "scores", "Coverage and specificity", "NV Eq. 5, 6",
             "How well those classes describe the points.", options=_CHOICE, shares=_SCORES),
    Analysis("frontier", "reduce", "classes", "frontier", "Coverage against specificity", "NV Fig. 6",
             "Every vocabulary of one size that is best for some alpha.",
             options=("size", "keep", "bar", "top"), shares=_SCORES, has_plot=True),
    Analysis("points", "reduce", "classes", "cast_points", "Points, cast", "NV 3.6",
             "Every point with its class in the reduced vocabulary.", options=_CHOICE),
    Analysis("objects", "reduce", "classes", "cast_objects", "Objects, cast", "NV 3.6",
             "Every object with its class in the reduced vocabulary.", options=_CHOICE, shares=("support",)),

    Analysis("compare", "compare", "comparison", "compare", "Predefined against natural", "NV 4.3",
             "Each vocabulary beside the best natural one of its size.",
             options=("against", "size", "alpha"), required=("against",),
             shares=(*_SCORES, "natural_coverage", "natural_specificity")),
    Analysis("placement", "compare", "comparison", "placement", "On the frontier", "NV Fig. 6",
             "The vocabularies among the best natural ones.",
             options=("against", "size", "top"), required=("against",), shares=_SCORES, has_plot=True),
    Analysis("missed", "compare", "comparison", "missed", "What it misses", "NV 4.5",
             "The most named classes that it does not cover.",
             options=("against",), required=("against",), shares=("share",)),
    Analysis("coarse", "compare", "comparison", "too_coarse", "Where it is too coarse", "NV 4.5",
             "Classes for which annotators were more specific.",
             options=("against",), required=("against",), shares=("specificity",)),
    Analysis("mapping", "compare", "comparison", "mapping", "How its classes were read", "NV 4.3",
             "The entities that each class was taken to mean.", options=("against",), required=("against",)),
    Analysis("precision", "compare", "comparison", "precision_recall", "Precision and recall", "NV Fig. 7",
             "Against reference labels, by the number of annotators who agree.",
             options=("labels", "against"), required=("labels",), shares=("precision", "recall"),
             has_plot=True),

    Analysis("naming", "naming", "responses", "naming", "Naming agreement", "MN Table 3",
             "How far people agree on an object's name.",
             options=(*_NAMING, "by", "std"),
             shares=("top_share", "top_is_reference", "reference_share", "top_share_std"), has_plot=True),
    Analysis("statistics", "naming", "responses", "statistics", "Naming statistics", "MN Table 1",
             "Objects, names and answers.", options=(*_NAMING, "by"), shares=("several_names",)),
    Analysis("responses", "naming", "responses", "response_sets", "Response sets", "MN Fig. 6",
             "Each object's names, with their counts.", options=_NAMING, shares=("share",)),
    Analysis("top-names", "naming", "responses", "top_names", "Top names", "MN Fig. 3",
             "The objects' most given names, in each domain.",
             options=(*_NAMING, "by", "top"), shares=("share",), has_plot=True),
    Analysis("name-counts", "naming", "responses", "name_counts", "Names per object", "MN Fig. 7",
             "How many objects have a number of names, at each threshold.",
             options=_NAMING, shares=("at_most", "at_least"), has_plot=True),
    Analysis("relations", "naming", "lexical", "relations", "Lexical relations", "MN Table 4",
             "How an object's other names relate to its reference name.",
             options=_NAMING, shares=("types", "tokens"), has_plot=True),
    Analysis("variation", "naming", "lexical", "variation", "Names that WordNet does not relate", "MN 5.2",
             "An estimate: another view, a part or container, or another object.",
             options=_NAMING, shares=("types", "tokens")),
    Analysis("variants", "naming", "lexical", "variants", "Variants", "MN 5.2",
             "Each pair of names, with its relation and that estimate.", options=_NAMING),

    Analysis("evaluate", "evaluate", "evaluation", "evaluate", "A model's names", "MN 6",
             "The best of each object's first k predictions.",
             options=("predictions", *_NAMING, "k"), required=("predictions",),
             shares=(*_VERDICTS, "valid_predictions"), has_plot=True),
    Analysis("verdicts", "evaluate", "evaluation", "verdicts", "Each prediction", "MN 6",
             "Every prediction with its verdict.",
             options=("predictions", *_NAMING), required=("predictions",)),
)
# fmt: on

ANALYSES = {analysis.name: analysis for analysis in _ALL}
