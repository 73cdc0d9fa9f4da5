"""`up`, `serve`, `worker` and `migrate`, which run the services."""

from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import click

from natvocab.cli.options.kinds import PATH, checking_text, setting
from natvocab.cli.options.services import LOG_LEVELS, hung_option
from natvocab.cli.options.vision import images_option
from natvocab.rpc.defaults import DEFAULT_PORT, LOOPBACK
from natvocab.vision import require_extra


@click.command()
@setting("--data", type=PATH, required=True, metavar="DIR", help="The folder for the database.")
@setting("--port", type=click.IntRange(1, 65_000), default=DEFAULT_PORT, metavar="PORT",
         help="The vocab service's port. The other processes take the next ones.")  # fmt: skip
@setting("--host", default=LOOPBACK, metavar="HOST",
         help="For the vocab service and the gateway. Beyond loopback it implies --secure.")  # fmt: skip
@setting("--secure", is_flag=True, help="From now on demand tokens and use TLS, with secrets in DIR/secrets.")
@setting("--database", metavar="URL", help="Use this PostgreSQL database instead of a SQLite file in DIR.")
@setting("--redis", metavar="URL", help="Use this Redis, or these Sentinels, instead of starting one.")
@setting("--workers", type=click.IntRange(1, 64), default=1, metavar="N", help="Worker processes.")
@images_option
@hung_option
@setting("--log-level", type=LOG_LEVELS, default="warning", help="For the services' logs on standard error.")
def up(data: Path, **options: Any) -> None:
    """Run the whole suite on this machine, until Ctrl-C.

    Starts Redis, the services and a worker, and starts again any that exits or hangs. With --images it
    also starts the embedder, which needs the vision extra.

    \b
    Examples:
      natvocab up --data natvocab-data
      natvocab up --data natvocab-data --host 0.0.0.0
    """
    from natvocab.suite.layout import lay_out
    from natvocab.suite.supervisor import supervise

    if options["images"]:
        require_extra()
    if options["redis"]:
        from natvocab.rpc.serving.redis_address import check_redis

        check_redis(options["redis"])
    data = data.absolute()
    supervise(lay_out(data, **options), data, hung_seconds=options["hung_seconds"], say=click.echo)


_GROUP = "natvocab.services"


class _Services(click.Group):
    """Services are separate packages, which the library finds by entry point and never imports."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(entry_points(group=_GROUP).names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return next(
            (checking_text(point.load()) for point in entry_points(group=_GROUP, name=cmd_name)), None
        )


@click.group(cls=_Services)
def serve() -> None:
    """Run one service, until Ctrl-C or SIGTERM.

    \b
    Example:
      natvocab serve normalizer --port 7071
    """


# Short for `natvocab serve worker`.
worker = serve.get_command(click.Context(serve), "worker")


# The vocab service has this command, since nothing else opens the database.
migrate = entry_points(group="natvocab.commands")["migrate"].load()
