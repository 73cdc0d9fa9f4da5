"""Settings and ontologies from messages. A custom ontology is built once and then known by its digest."""

import threading
from collections import OrderedDict
from dataclasses import asdict

import polars as pl

from natvocab.errors import InputError
from natvocab.ontology import ONTOLOGY_COLUMNS, Ontology, builtin_ontology, extend_ontology
from natvocab.rpc.errors import Incompatible, NotFound
from natvocab.rpc.messages.tables import as_fields
from natvocab.rpc.security.policy import SERVICE, caller
from natvocab.settings import ALGORITHM_VERSION, Settings
from natvocab.v1 import common_pb2 as pb

_KEPT = 4  # each takes about 100 MB once its indexes are built
_MOST_ENTITIES, _MOST_SYNONYMS = 500_000, 1_000_000  # either brings that to about 700 MB


def decode_settings(message: pb.Settings, *, base: Settings | None = None) -> Settings:
    """Empty fields keep the value that they have in `base`, or the default."""
    given = {field.name: value for field, value in message.ListFields()}
    return Settings(**(asdict(base or Settings()) | given))


def encode_ontology(ontology: Ontology) -> pb.Ontology:
    return pb.Ontology(
        entries=[] if ontology.custom is None else as_fields(ontology.custom, pb.OntologyEntry)
    )


def decode_ontology(message: pb.Ontology) -> Ontology:
    if (
        len(message.entries) > _MOST_ENTITIES
        or sum(one.synonyms.count(separator) for one in message.entries for separator in "|;,")
        > _MOST_SYNONYMS
    ):
        raise InputError(
            f"A server takes an ontology of {_MOST_ENTITIES:,} entities and {_MOST_SYNONYMS:,} synonyms.\n"
            "Leave out the branches that your images cannot show."
        )
    rows = [[getattr(entry, column) for column in ONTOLOGY_COLUMNS] for entry in message.entries]
    table = pl.DataFrame(rows, schema=dict.fromkeys(ONTOLOGY_COLUMNS, pl.String), orient="row")
    return extend_ontology(builtin_ontology(), table)


class Recipes:
    """Turns recipes into what the stages take, and remembers the ontologies last used."""

    def __init__(self) -> None:
        self._ontologies: OrderedDict[str, Ontology] = OrderedDict()
        self._lock = threading.Lock()

    def open_sent(self, recipe: pb.Recipe) -> tuple[Ontology, Settings]:
        """For a recipe in a user's request, whose digest must not call up another dataset's ontology."""
        return self.open(recipe, recall=caller.get(SERVICE).covers(None))

    def open(self, recipe: pb.Recipe, *, recall: bool = True) -> tuple[Ontology, Settings]:
        if recipe.algorithm_version not in (0, ALGORITHM_VERSION):
            raise _other_release(f"algorithm version {recipe.algorithm_version}", str(ALGORITHM_VERSION))
        return self.ontology(recipe, recall=recall), decode_settings(recipe.settings)

    def ontology(self, recipe: pb.Recipe, *, recall: bool = True) -> Ontology:
        digest, builtin = recipe.ontology_digest, builtin_ontology()
        if digest == builtin.digest or not (digest or recipe.ontology.entries):
            return builtin
        if recall and (known := self._recall(digest)):
            return known
        if not recipe.HasField("ontology"):
            raise NotFound(f"The ontology {digest!r} is not known here.\nSend its entries in the recipe.")
        built = decode_ontology(recipe.ontology)
        if digest and built.digest != digest:
            raise _other_release(f"the ontology {digest}", built.digest)
        return self._remember(built)

    def _recall(self, digest: str) -> Ontology | None:
        with self._lock:
            if digest in self._ontologies:
                self._ontologies.move_to_end(digest)
            return self._ontologies.get(digest)

    def _remember(self, ontology: Ontology) -> Ontology:
        with self._lock:
            kept = self._ontologies.setdefault(ontology.digest, ontology)
            if len(self._ontologies) > _KEPT:
                self._ontologies.popitem(last=False)
            return kept


def _other_release(wanted: str, ours: str) -> Incompatible:
    return Incompatible(
        f"The recipe has {wanted}, but this release of natvocab has {ours}.\n"
        "Run one release everywhere, and after an upgrade wait until the dataset is recomputed."
    )
