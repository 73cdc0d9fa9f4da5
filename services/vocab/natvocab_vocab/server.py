"""The service, wired together."""

from contextlib import closing, nullcontext

import polars as pl
from prometheus_client import REGISTRY

from natvocab.disambiguate import MEANING_SCHEMA, VERDICT_SCHEMA
from natvocab.errors import InputError
from natvocab.marks import MARK_SCHEMA
from natvocab.ontology import builtin_ontology
from natvocab.result import Tables
from natvocab.rpc.security.authentication import FindToken
from natvocab.rpc.security.policy import SERVICE
from natvocab.rpc.serving.redis_address import check_redis
from natvocab.rpc.serving.server import Listen, running, wait_for_signal, warm_up
from natvocab.settings import Settings
from natvocab.vocabulary import natural_vocabulary, reduce_vocabulary
from natvocab_vocab.api.annotations import Annotations
from natvocab_vocab.api.annotators import Annotators
from natvocab_vocab.api.backups import Backups
from natvocab_vocab.api.browse import Browse
from natvocab_vocab.api.classes import Classes
from natvocab_vocab.api.connections import Connections
from natvocab_vocab.api.datasets import Datasets
from natvocab_vocab.api.pipeline import Pipeline
from natvocab_vocab.api.releases import Releases
from natvocab_vocab.api.review import Review
from natvocab_vocab.api.suggestions import Suggestions
from natvocab_vocab.api.tasks import Tasks
from natvocab_vocab.api.tokens import Tokens, token_finder
from natvocab_vocab.api.vocabulary import Vocabulary
from natvocab_vocab.dispatcher import dispatching, requesting_suggestions
from natvocab_vocab.limits import Limits
from natvocab_vocab.metrics import LedgerCollector
from natvocab_vocab.state import State
from natvocab_vocab.store.access import tokens
from natvocab_vocab.store.sql.database import Database


def servicers(state: State, find_token: FindToken | None = None) -> list[object]:
    vocabulary = Vocabulary(state)
    return [
        Annotations(state),
        vocabulary,
        Datasets(state),
        Pipeline(state),
        Suggestions(state),
        Annotators(state),
        Browse(state),
        Review(state),
        Classes(state, vocabulary.result),
        Tasks(state),
        Releases(state),
        Connections(state),
        Backups(state),
        Tokens(state, find_token or token_finder(state)),
    ]


def serve(listen: Listen, *, database: str, redis: str, limits: Limits, suggest: bool = False) -> None:
    check_redis(redis)
    with closing(Database(database, plaintext=listen.security.tls.plaintext)) as opened:
        if not listen.security.authenticates:
            _check_never_secured(opened)
        state = State(opened, limits)
        REGISTRY.register(LedgerCollector(opened, limits))
        warm_up(warm)
        find_token = token_finder(state, listen.security.admin_tokens)
        with (
            running(servicers(state, find_token), listen, find_token=find_token) as server,
            dispatching(state, redis),
            requesting_suggestions(state, redis) if suggest else nullcontext(),
            state.changes.listening(),
        ):
            wait_for_signal()
            server.drain()  # before the calls that wait for changes are ended


def _check_never_secured(database: Database) -> None:
    """Without authentication every caller counts as the service. So any other maker of a token shows that
    the database has been served with it.
    """
    with database.reading() as connection:
        makers = tokens.makers(connection)
    if makers - {SERVICE.name}:
        raise InputError(
            f"The database {database.name} has run secured, and would now answer everybody.\n"
            "Set NATVOCAB_SERVICE_TOKEN, or pass --secure to `natvocab up`."
        )


def warm() -> None:
    ontology = builtin_ontology()
    counts = ontology.entities.head(20).select("entity", points=pl.int_range(1, 21))
    reduce_vocabulary(natural_vocabulary(counts, ontology), size=3)
    nothing = (schema.to_frame() for schema in (MARK_SCHEMA, VERDICT_SCHEMA, MEANING_SCHEMA))
    _ = Tables(*nothing, ontology=ontology, settings=Settings()).objects
