"""Services are separate packages, which the library finds by entry point and never imports."""

from importlib.metadata import entry_points

import click

from natvocab.cli.options.kinds import checking_text

_GROUP = "natvocab.services"


class _Services(click.Group):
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
