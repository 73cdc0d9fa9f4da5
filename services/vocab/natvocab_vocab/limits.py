"""How much work the service takes on at once, and how much it keeps in all. Light to import."""

from dataclasses import dataclass

from natvocab.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Each holds for one dataset."""

    batch_points: int = 50_000
    batch_age: float = 1.0  # seconds
    batches_in_flight: int = 4
    backlog_points: int = 1_000_000
    analysis_points: int = 10_000_000


@dataclass
class Total:
    """A limit on what adds up over many requests. Data from before the limit may be over it."""

    most: int
    of: str
    fix: str

    def check(self, count: int) -> None:
        if count > self.most:
            raise InputError(f"There would be over {self.most:,} {self.of}.\n{self.fix}")


_USE_FILES = "Export the decisions, and go on with --overrides and --ontology."
DATASETS = Total(10_000, "datasets", "Delete some.")
CONNECTIONS = Total(100, "connections in the dataset", "Remove one first.")
TOKENS = Total(10_000, "tokens for the same datasets", "Revoke some.")
LINKS = Total(100_000, "links to the dataset", "Revoke some.")
IMAGE_FOLDERS = Total(10_000, "image folders in the dataset", "Add a folder that holds several.")
# Every read of a vocabulary applies all its decisions, and every release reads all earlier ones.
DECISIONS = Total(100_000, "decisions in the dataset", _USE_FILES)
DECISION_BYTES = Total(32_000_000, "bytes of decisions in the dataset", _USE_FILES)
NEW_ENTITIES = Total(10_000, "entities made by decisions", _USE_FILES)
RELEASES = Total(10_000, "releases of the dataset", "Export it, and release the folder.")
RELEASED_CLASSES = Total(10_000_000, "classes in all the dataset's releases", RELEASES.fix)
