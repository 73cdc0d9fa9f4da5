"""The tables. A change here needs a migration.

A dataset's *position* grows with each write, by the number of points written. Its *revision* grows with each
change to what is derived from them. Derived rows belong to an *epoch*: settings, ontology and algorithms.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    TextClause,
    false,
    text,
)
from sqlalchemy.schema import SchemaItem

from natvocab.disambiguate import Evidence

metadata = MetaData()

# Sorted by its bytes in either database.
Name = Text().with_variant(Text(collation="C"), "postgresql")

# A query must spell out a partial index's condition as it stands here, or SQLite will not use the index.
IS_WAITING = text("since IS NOT NULL")
IS_LEASED = text("batch IS NOT NULL")
IS_PARKED = text("error IS NOT NULL")
IS_STALE = text("revision > published")
IS_UNFINISHED = text("NOT finished")
IS_NEIGHBOUR = text(f"kind = {Evidence.NEIGHBOUR.value}")
_HAS_SOURCE, _HAS_NUMBER = text("source IS NOT NULL"), text("number IS NOT NULL")
_IS_OF_ALL = text("dataset IS NULL")


def _of_a_dataset(name: str, *parts: SchemaItem) -> Table:
    """A table whose key starts with the column `dataset`."""
    return Table(name, metadata, Column("dataset", Integer, primary_key=True, autoincrement=False), *parts)


def _of_an_epoch(name: str, *parts: SchemaItem, with_rowid: bool = True) -> Table:
    """A table of derived rows, whose key starts with the column `epoch`."""
    epoch = Column("epoch", Integer, primary_key=True)
    return Table(name, metadata, epoch, *parts, sqlite_with_rowid=with_rowid)


def _partial_index(name: str, *columns: str, where: TextClause, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=where, postgresql_where=where)


datasets = Table(
    "datasets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Name, nullable=False, unique=True),
    Column("position", BigInteger, nullable=False),
    Column("reflected", BigInteger, nullable=False),  # every write up to this position is published
    Column("revision", BigInteger, nullable=False),
    Column("epoch", Integer, nullable=False),  # the one being computed
    Column("served", Integer, nullable=False),  # the last one that was complete
    Column("changes", BigInteger, nullable=False, server_default="0"),  # transactions that changed any row
    sqlite_autoincrement=True,
)

epochs = Table(
    "epochs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("dataset", Integer, nullable=False),
    Column("started", BigInteger, nullable=False),  # a position
    Column("method", Text, nullable=False),
    Column("tagger", Text, nullable=False),
    Column("algorithm_version", Integer, nullable=False),
    Column("builtin_digest", Text, nullable=False),
    Column("ontology_digest", Text, nullable=False),
    Column("ontology", LargeBinary, nullable=False),  # an Ontology message
    Column("language", Text, nullable=False, server_default="auto"),
    sqlite_autoincrement=True,
)

# The highest version of each submission. A deletion leaves a row without an image or a document.
submissions = _of_a_dataset(
    "submissions",
    Column("key", Name, primary_key=True),
    Column("version", BigInteger, nullable=False),
    Column("position", BigInteger, nullable=False),  # at which it got this content
    Column("image", Name),
    Column("marks", Integer, nullable=False),
    Column("document", Text),
    Column("source", Name),  # as in `natvocab.submissions.model`
    Column("sent", BigInteger, nullable=False, server_default="0"),  # the time of the last send that had it
    Column("number", Name),  # Label Studio's, of the annotation
    Index("submissions_by_image", "dataset", "image"),
    _partial_index("submissions_by_source", "dataset", "source", "sent", where=_HAS_SOURCE),
    _partial_index("submissions_by_number", "dataset", "number", where=_HAS_NUMBER),
)

# With these, an image can be read as it stood at any position.
replaced_submissions = _of_a_dataset(
    "replaced_submissions",
    Column("image", Name, primary_key=True),
    Column("replaced", BigInteger, primary_key=True),  # a position
    Column("key", Name, primary_key=True),
    Column("version", BigInteger, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("document", Text, nullable=False),
    Column("source", Name),
)

# When an export last had all of a task's work on an image: one annotator's, or where that is empty,
# everyone's.
listings = _of_a_dataset(
    "listings",
    Column("task", Name, primary_key=True),
    Column("image", Name, primary_key=True),
    Column("annotator", Name, primary_key=True),
    Column("version", BigInteger, nullable=False),
    Column("created", Text),
)

# The ledger: an image is stale while it has a `since`.
images = _of_a_dataset(
    "images",
    Column("image", Name, primary_key=True),
    Column("marks", BigInteger, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("position", BigInteger, nullable=False),  # of the latest write to it
    Column("since", BigInteger),  # the earliest position at which it is not reflected
    Column("since_time", Double),
    Column("batch", Name),
    Column("error", Text),  # why it is parked
    _partial_index("images_waiting", "dataset", "since", "image", where=IS_WAITING),
    _partial_index("images_leased", "batch", where=IS_LEASED),
    _partial_index("images_parked", "dataset", "error", where=IS_PARKED),
)

# Leases. A batch is always of its dataset's current epoch, since a new epoch withdraws them all.
batches = Table(
    "batches",
    metadata,
    Column("id", Name, primary_key=True),
    Column("dataset", Integer, nullable=False),
    Column("position", BigInteger, nullable=False),  # as of which its images are read
    Column("leased_time", Double, nullable=False),
    Column("send_time", Double, nullable=False),  # when its chain is next sent
    Column("error", Text),  # its one image is being parked, and reads as empty
)

# What each image contributes.
results = _of_an_epoch(
    "results",
    Column("image", Name, primary_key=True),
    Column("position", BigInteger, nullable=False),  # as of which the image was read
    Column("verdicts", Text, nullable=False),
    Column("evidence", Text, nullable=False),
)

# The sum of the images' evidence.
evidence = _of_an_epoch(
    "evidence",
    Column("vertex", BigInteger, primary_key=True),
    Column("kind", SmallInteger, primary_key=True),
    Column("target", Name, primary_key=True),
    Column("weight", BigInteger, nullable=False),
    _partial_index("evidence_by_neighbour", "epoch", "target", where=IS_NEIGHBOUR),
    with_rowid=False,
)

vertices = _of_an_epoch(
    "vertices",
    Column("vertex", BigInteger, primary_key=True),
    Column("followers", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),  # at which its evidence last changed
    Column("published", BigInteger, nullable=False),  # the revision that its meaning is from
    Column("entity", Text),
    Column("confidence", Double),
    Column("reason", SmallInteger),  # null until it has a meaning
    _partial_index("vertices_stale", "epoch", "revision", where=IS_STALE),
)

# Before compounds and decisions. A count that falls to zero keeps its row, so that a watcher can resume.
counts = _of_an_epoch(
    "counts",
    Column("entity", Name, primary_key=True),
    Column("points", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),
    with_rowid=False,
)

# The embedder's suggestions for an image. They stand while the image has no write after `position`.
suggestions = _of_a_dataset(
    "suggestions",
    Column("image", Name, primary_key=True),
    Column("position", BigInteger, nullable=False),
    Column("decided", BigInteger, nullable=False),  # decisions before their round, or -1 once outdated
    Column("document", Text, nullable=False),  # the refinements
    # Apart, since their queue is ordered over the whole dataset, and so reads them all.
    Column("findings", Text, nullable=False, server_default="{}"),
)

# The embedder's last round on each dataset.
suggestion_rounds = _of_a_dataset(
    "suggestion_rounds",
    Column("position", BigInteger, nullable=False),
    Column("decided", BigInteger, nullable=False),
    Column("temporarily_skipped", BigInteger, nullable=False),  # images
    Column("skipped", Text, nullable=False),
)

# A dataset's key for pseudonyms and for the markers below.
identity_keys = _of_a_dataset(
    "identity_keys",
    Column("secret", LargeBinary, nullable=False),
)

# A keyed hash of each annotator who was erased.
erasures = _of_a_dataset(
    "erasures",
    Column("marker", Text, primary_key=True),
)

# Every erasure on this server, with its dataset's name and key. These outlive the dataset, as its backups do.
past_erasures = Table(
    "past_erasures",
    metadata,
    Column("name", Name, primary_key=True),
    Column("marker", Name, primary_key=True),
    Column("secret", LargeBinary, nullable=False),
)

# How many live submissions have an attribute of each name.
attributes = _of_a_dataset(
    "attributes",
    Column("name", Name, primary_key=True),
    Column("submissions", BigInteger, nullable=False),
)

# The points of each typed string that follow one vertex, or that their images decided for one entity.
strings = _of_an_epoch(
    "strings",
    Column("key", Name, primary_key=True),  # the form that overrides match
    Column("id", BigInteger, primary_key=True),  # a hash of the next six
    Column("text", Text, nullable=False),
    Column("phrase", Text, nullable=False, server_default=""),
    Column("match", SmallInteger, nullable=False, server_default="0"),
    Column("is_category", Boolean, nullable=False, server_default=false()),
    Column("vertex", BigInteger),
    Column("entity", Text),
    Column("points", BigInteger, nullable=False),
    Column("doubtful", BigInteger, nullable=False),  # decided points only, as are their errors
    Column("errors", BigInteger, nullable=False),
    with_rowid=False,
)

# The images that have each row of `strings`.
examples = _of_an_epoch(
    "examples",
    Column("string", BigInteger, primary_key=True),
    Column("image", Name, primary_key=True),
    Column("points", Integer, nullable=False, server_default="1"),
    with_rowid=False,
)

decisions = _of_a_dataset(
    "decisions",
    Column("number", Integer, primary_key=True),
    Column("message", LargeBinary, nullable=False),  # a Decision
)

class_lists = Table(
    "class_lists",
    metadata,
    Column("dataset", Integer, primary_key=True, autoincrement=False),
    Column("message", LargeBinary, nullable=False),  # a ClassList
)

# The latest changes of each class list.
class_list_changes = _of_a_dataset(
    "class_list_changes",
    Column("version", Integer, primary_key=True),
    Column("summary", Text, nullable=False),
    Column("changed_by", Name, nullable=False),
    Column("changed_time", Double, nullable=False),
    Column("earlier", LargeBinary, nullable=False),  # the ClassList before it, or empty for none
)

# The folders whose images the console may show.
image_folders = _of_a_dataset(
    "image_folders",
    Column("digest", Name, primary_key=True),  # a path can be too long for an index
    Column("folder", Text, nullable=False),
)

# The images on offer, with how many annotators each should have and has had.
tasks = _of_a_dataset(
    "tasks",
    Column("image", Name, primary_key=True),
    Column("wanted", Integer, nullable=False),
    Column("taken", Integer, nullable=False),
    Column("document", Text, nullable=False),
    Column("sent", Integer, nullable=False, server_default="0"),  # who marked it without being given it
    Column("counted", BigInteger, nullable=False, server_default="0"),  # the image's position for `sent`
)

assignments = _of_a_dataset(
    "assignments",
    Column("annotator", Name, primary_key=True),
    Column("image", Name, primary_key=True),
    Column("finished", Boolean, nullable=False),
    Column("marks", Text),  # with their ids and versions, deleted ones too
    Column("given_up", Text),  # the cause; such a task does not count as `taken`
    Column("was_marked", Boolean),  # when it was given up
    Index("assignments_by_image", "dataset", "image"),
    _partial_index("assignments_unfinished", "dataset", "image", "annotator", where=IS_UNFINISHED),
)

links = _of_a_dataset(
    "links",
    Column("name", Name, primary_key=True),
    Column("role", Text, nullable=False),
    Column("digest", Name, nullable=False, unique=True),  # of the token
    Column("language", Text, nullable=False, server_default=""),  # empty for the dataset's
)

tokens = Table(
    "tokens",
    metadata,
    Column("digest", Name, primary_key=True),  # of the secret
    Column("dataset", Integer),  # null for all datasets
    Column("name", Name, nullable=False),
    Column("scope", SmallInteger, nullable=False),
    Column("created", BigInteger, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("expires", BigInteger),
    Index("tokens_of_a_dataset", "dataset", "name", unique=True),
    _partial_index("tokens_of_all_datasets", "name", unique=True, where=_IS_OF_ALL),
)

releases = _of_a_dataset(
    "releases",
    Column("name", Name, primary_key=True),
    Column("summary", LargeBinary, nullable=False),  # a ReleaseSummary
    Column("document", LargeBinary, nullable=False),
)

# The platforms' projects that the gateways follow, each with the lease on its reconciliation.
connections = _of_a_dataset(
    "connections",
    Column("name", Name, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),  # with a key that only gateways have
    Column("saved_time", Double, nullable=False),
    Column("synced_time", Double),
    Column("error", Text),
    Column("due_time", Double),  # null when there is nothing to pull
    Column("hinted", Boolean, nullable=False),
    Column("holder", Name),
    Column("busy_until", Double, nullable=False),  # the end of the lease, or of the rest after one
)

# The tables that lose rows when a dataset is deleted, and when an epoch is.
OF_A_DATASET = tuple(
    table for table in metadata.tables.values() if "dataset" in table.c and table is not epochs
)
OF_AN_EPOCH = (results, evidence, vertices, counts, strings, examples)
