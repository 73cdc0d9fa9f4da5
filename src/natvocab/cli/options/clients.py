"""Options of the commands that call a server."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from click.core import ParameterSource

from natvocab.cli.options.kinds import Command, setting, together, typed_flags
from natvocab.rpc.defaults import DEFAULT_DATASET, default_address

server_option = setting(
    "--server", default=default_address("vocab"), metavar="HOST:PORT",
    help="The vocab service. If it is secured, set NATVOCAB_TOKEN, and NATVOCAB_TLS_CA to trust it.",
)  # fmt: skip

# Eager, so that --all-datasets can see it wherever it stands.
dataset_option = setting(
    "--dataset",
    is_eager=True,
    default=DEFAULT_DATASET,
    metavar="NAME",
    help="The dataset. Only `default` exists without being created.",
)

client_options = together(server_option, dataset_option)
_gateway_option = setting(
    "--gateway", variable="gateway-address", metavar="HOST:PORT|URL",
    help="The gateway, if it is not where `up` puts it beside the server.",
)  # fmt: skip


def _passing_client(*options: Callable[[Any], Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds the options to a command, and gives it the `Client` that they describe as its first argument."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(server: str, dataset: str = DEFAULT_DATASET, gateway: str | None = None, **rest: Any) -> None:
            from natvocab.rpc.client import Client  # here, so that --help loads no gRPC

            with Client(server, dataset=dataset, gateway=gateway) as client:
                command(client, **rest)

        return together(*options)(run)

    return decorate


pass_client = _passing_client(client_options)
pass_server_client = _passing_client(server_option)  # for what is about no one dataset
pass_gateway_client = _passing_client(server_option, _gateway_option, dataset_option)

timeout_option = setting(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="Give up waiting after this long.",
)


def _without_dataset(context: click.Context, option: click.Parameter, is_given: bool) -> bool:
    if is_given and context.get_parameter_source("dataset") is ParameterSource.COMMANDLINE:
        raise click.UsageError("Give --dataset or --all-datasets, not both.")
    return is_given


all_datasets_option = click.option(
    "--all-datasets", is_flag=True, callback=_without_dataset, help="Every dataset, instead of one."
)


def wait_option(*, default: bool) -> Callable[[Command], Command]:
    return click.option(
        "--wait/--no-wait", default=default, show_default=True,
        help="Wait until the vocabulary reflects everything sent so far.",
    )  # fmt: skip


def refuse_server_flags() -> None:
    """For a command that was given files or a folder, and would ask a server only without them."""
    if flags := typed_flags(("server", "dataset")):
        raise click.UsageError(f"{flags[0]} is for a server. Leave it out, or give no file or folder.")
