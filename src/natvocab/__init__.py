"""natvocab turns free-form image annotations into objects, meanings and a natural vocabulary.

>>> result = natvocab.build("clicks.csv")
>>> result.reduce(size=80, alpha=0.5).table
"""

from importlib import import_module
from typing import TYPE_CHECKING

from natvocab.errors import InputError, NatvocabError, naming_arguments

__version__ = "0.1.0"

if TYPE_CHECKING:
    from natvocab.analysis.drafts import draft_classes
    from natvocab.classes.model import ClassList
    from natvocab.classes.reading import read_classes
    from natvocab.conversion import convert
    from natvocab.embedded import build, load, load_ontology
    from natvocab.explanation import Explanation, explain_point, explain_text
    from natvocab.formats import using_encoding
    from natvocab.mapping import map_names
    from natvocab.ontology import Ontology
    from natvocab.output import Result
    from natvocab.relabelling import relabel
    from natvocab.rpc.client import Client
    from natvocab.vocabulary import Reduced

__all__ = [
    "ClassList",
    "Client",
    "Explanation",
    "InputError",
    "NatvocabError",
    "Ontology",
    "Reduced",
    "Result",
    "build",
    "convert",
    "draft_classes",
    "explain_point",
    "explain_text",
    "load",
    "load_ontology",
    "map_names",
    "read_classes",
    "relabel",
    "using_encoding",
]

# Imported on first use, so that `natvocab --help` does not wait for Polars and Numba.
_HOMES = {
    "analysis.drafts": ("draft_classes",),
    "classes.model": ("ClassList",),
    "classes.reading": ("read_classes",),
    "conversion": ("convert",),
    "embedded": ("build", "load", "load_ontology"),
    "explanation": ("Explanation", "explain_point", "explain_text"),
    "formats": ("using_encoding",),
    "mapping": ("map_names",),
    "ontology": ("Ontology",),
    "output": ("Result",),
    "relabelling": ("relabel",),
    "rpc.client": ("Client",),
    "vocabulary": ("Reduced",),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            found = getattr(import_module(f"natvocab.{module}"), name)
            return globals().setdefault(name, found if isinstance(found, type) else naming_arguments(found))
    raise AttributeError(f"module 'natvocab' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
