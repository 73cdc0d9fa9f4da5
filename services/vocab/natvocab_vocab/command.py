"""`natvocab serve vocab`."""

from dataclasses import fields
from typing import Any

import click

from natvocab.cli.options.kinds import secret, setting
from natvocab.cli.options.services import listening, redis_option, server_options
from natvocab_vocab.limits import Limits

_COUNT: dict[str, Any] = {"type": click.IntRange(min=1), "metavar": "N"}

database_option = setting(
    "--database", required=True, metavar="URL", help="postgresql://USER@HOST:PORT/NAME, or a SQLite file."
)


@click.command()
@database_option
@redis_option
@setting("--batch-points", **_COUNT, default=Limits.batch_points, help="A batch is full at this many points.")
@setting("--batch-age", type=click.FloatRange(min=0), default=Limits.batch_age, metavar="SECONDS",
         help="How long a batch may wait to fill while another is in flight.")  # fmt: skip
@setting("--batches-in-flight", **_COUNT, default=Limits.batches_in_flight,
         help="For each dataset. Raise it when adding workers.")  # fmt: skip
@setting("--backlog-points", **_COUNT, default=Limits.backlog_points,
         help="Hold back submissions while more points than this wait to be reflected.")  # fmt: skip
@setting("--analysis-points", **_COUNT, default=Limits.analysis_points,
         help="Refuse to analyse a larger dataset. A million points take about 0.9 GB.")  # fmt: skip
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
