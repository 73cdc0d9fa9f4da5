import click

from natvocab.cli.gateway import Gateway, gateway_options
from natvocab.errors import InputError


@click.command()
@click.argument("names", nargs=-1, metavar="[CONNECTION]...")
@click.option(
    "--check", is_flag=True, help="Change nothing: list each difference, and exit 1 if there is one."
)
@gateway_options
def sync(names: tuple[str, ...], check: bool, server: str, gateway: str | None, dataset: str) -> None:
    """Compare a dataset with its connected platforms, and bring it up to date.

    \b
    Example:
      natvocab sync --check
    """
    service = Gateway.at(server, gateway, dataset)
    names = names or tuple(one["name"] for one in service.call("GET") if one["platform"] != "caesar")
    if not names:
        raise InputError(
            f"The dataset {dataset!r} has no platform to pull from.\nAdd one with `natvocab connect`."
        )
    agreeing = [service.sync(name, check=check) for name in names]
    if not all(agreeing):
        raise SystemExit(1)
