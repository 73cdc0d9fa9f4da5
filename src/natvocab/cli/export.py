from pathlib import Path

import click

from natvocab.cli.backlog import fail_if_parked, timeout_option, wait_for
from natvocab.cli.options import output_options, release_option
from natvocab.cli.progress import progress_bar
from natvocab.cli.serving import client_options
from natvocab.cli.suggestions import wait_for_suggestions, write_suggestions


@click.command()
@client_options
@output_options
@release_option
@click.option("--wait/--no-wait", default=True, show_default=True,
              help="First wait for everything sent so far, or write what is computed now.")  # fmt: skip
@click.option("--suggestions", is_flag=True, help="Also wait for the embedder's suggestions.")
@timeout_option
def export(
    server: str, dataset: str, out: Path, sizes: tuple[int, ...], alpha: float, overrides: Path | None,
    release: str | None, wait: bool, suggestions: bool, timeout: float | None,
) -> None:  # fmt: skip
    """Write what `build` would write for a server's live annotations.

    \b
    Example:
      natvocab export --server 127.0.0.1:7070 --out out --size 80
    """
    from natvocab.cli.overview import print_overview
    from natvocab.cli.series import ServerSeries, find_release
    from natvocab.rpc.client import Client

    with Client(server, dataset=dataset) as client:
        position = client.status().position
        frozen = find_release(release, ServerSeries(client))
        if wait:
            wait_for(client, position, timeout)
        if suggestions:
            wait_for_suggestions(client, position, timeout)
        with progress_bar(2) as on_step:
            on_step("Fetching")
            snapshot = client.snapshot()
            on_step("Writing")
            result = snapshot.result(overrides=overrides)
            result.write(out, sizes=sizes, alpha=alpha, keep=[overrides] if overrides else [], release=frozen)
        write_suggestions(client, result, out)
    print_overview(result, out, sizes=sizes, alpha=alpha)
    fail_if_parked(snapshot.parked)
