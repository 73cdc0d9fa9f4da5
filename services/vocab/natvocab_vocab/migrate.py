"""`natvocab migrate`."""

import logging

import click

from natvocab.cli.options.kinds import setting
from natvocab.cli.options.services import plaintext_option
from natvocab_vocab.command import database_option


@click.command()
@database_option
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
