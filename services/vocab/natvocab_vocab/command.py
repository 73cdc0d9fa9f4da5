"""`natvocab serve vocab` and `natvocab migrate`."""

import logging
from dataclasses import fields
from typing import Any

import click

from natvocab.cli.options.kinds import secret, setting
from natvocab.cli.options.services import listening, plaintext_option, redis_option, server_options
from natvocab_vocab.limits import Limits

_COUNT: dict[str, Any] = {"type": click.IntRange(min=1), "metavar": "N"}

_database_option = setting(
    "--database", required=True, metavar="URL", help="postgresql://USER@HOST:PORT/NAME, or a SQLite file."
)


@click.command()
@_database_option
@redis_option
@setting("--batch-points", **_COUNT, default=Limits.batch_points, help="A batch is full at this many points.")
@setting("--batch-age", type=click.FloatRange(min=0), default=Limits.batch_age, metavar="SECONDS",
         help="How long a batch may wait to fill while another is in flight.")  # fmt: skip
@setting("--batches-in-flight", **_COUNT, default=Limits.batches_in_flight,
         help="For each dataset. Raise it when adding workers.")  # fmt: skip
@setting("--backlog-points", **_COUNT, default=Limits.backlog_points,
         help="Hold back submissions while more points than this wait to be reflected.")  # fmt: skip
@setting("--analysis-points", **_COUNT, default=Limits.analysis_points,
         help="Refuse to analyse a larger dataset. A million points take 0.1 GB in TMPDIR.")  # fmt: skip
@setting("--suggest", is_flag=True, help="Ask an embedder for suggestions as the annotations change.")
@server_options("vocab")
@secret("admin-token", help="The first admin token, for all datasets.")
def vocab(database: str, redis: str, suggest: bool, **options: Any) -> None:
    """Store annotations and serve the live vocabulary.

    \b
    Example:
      natvocab serve vocab --database postgresql://natvocab@localhost/natvocab
    """
    limits = Limits(**{field.name: options.pop(field.name) for field in fields(Limits)})
    listen = listening("vocab", **options)
    from natvocab_vocab.server import serve

    serve(listen, database=database, redis=redis, limits=limits, suggest=suggest)


@click.command()
@_database_option
@setting("--timeout", type=click.FloatRange(min=0), default=300, metavar="SECONDS",
         help="How long to wait for a PostgreSQL server that is still starting.")  # fmt: skip
@plaintext_option
def migrate(database: str, timeout: float, plaintext: bool) -> None:
    """Bring a database's tables up to this release.

    The vocab service does the same when it starts. This lets an upgrade fail before any process is replaced.

    \b
    Example:
      natvocab migrate --database postgresql://natvocab@localhost/natvocab
    """
    import tenacity

    from natvocab.rpc.errors import Unavailable
    from natvocab_vocab.store.sql.database import Database

    logging.getLogger("natvocab").addHandler(logging.NullHandler())  # the errors say it all
    opened = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(Unavailable),
        wait=tenacity.wait_exponential(0.25, max=5),
        stop=tenacity.stop_after_delay(timeout if database.startswith("postgres") else 0),
        before_sleep=lambda state: click.echo(state.outcome and state.outcome.exception(), err=True),
        reraise=True,
    )(Database, database, plaintext=plaintext)
    opened.close()
    click.echo(f"The database {opened.name} is up to date.")
