import click

from natvocab.cli.options.clients import gateway_at, gateway_options
from natvocab.cli.terminal.reconciliation import print_reconciliation
from natvocab.errors import InputError


@click.command()
@click.argument("names", nargs=-1, metavar="[CONNECTION]...")
@click.option(
    "--check", is_flag=True, help="Change nothing: list each difference, and exit 1 if there is one."
)
@gateway_options
def sync(names: tuple[str, ...], check: bool, server: str, gateway: str | None, dataset: str) -> None:
    """Bring a dataset up to date with its platforms.

    \b
    Example:
      natvocab sync --check
    """
    service = gateway_at(server, gateway, dataset)
    names = names or tuple(one["name"] for one in service.call("GET") if one["platform"] != "caesar")
    if not names:
        raise InputError(
            f"The dataset {dataset!r} has no platform to pull from.\nAdd one with `natvocab connect`."
        )
    agreeing = [print_reconciliation(name, service.sync(name, check=check), check=check) for name in names]
    if not all(agreeing):
        raise SystemExit(1)
