"""Names and limits that clients and servers agree on. Light to import."""

LOOPBACK = "127.0.0.1"
DEFAULT_DATASET = "default"

# `natvocab up` starts these on consecutive ports, in this order.
SERVICES = ("vocab", "normalizer", "clusterer", "disambiguator")
GATEWAY = "gateway"  # next in that order
EMBEDDER = "embedder"  # optional, and last
DEFAULT_HUNG_SECONDS = 60
DEFAULT_PORT = 7070
DEFAULT_REDIS = f"redis://{LOOPBACK}:6379"

MAX_REQUEST_BYTES = 16 * 2**20
PAGE_BYTES = 2 * 2**20  # of an answer, since clients in other languages take 4 MB by default
DEFAULT_RATE_LIMIT = 1_000  # calls a second for each token, in each process

# What a link to the console allows: only annotating, only reading, or reading, deciding and releasing.
ANNOTATOR, READER, REVIEWER = ROLES = ("annotator", "reader", "reviewer")
DEFAULT_ANNOTATORS = 3  # for each image in the console

DEFAULT_PROJECT_TITLE = "Click & Type"
DEFAULT_SYNC_SECONDS = 300
CONNECTION_NAME = "[A-Za-z0-9_-]{1,64}"


def default_port(service: str) -> int:
    return DEFAULT_PORT + (*SERVICES, GATEWAY, EMBEDDER).index(service)


def joined_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def default_address(service: str) -> str:
    return f"{LOOPBACK}:{default_port(service)}"
