from pathlib import Path

import click

from natvocab.cli.options.building import output_options, release_option
from natvocab.cli.options.clients import client_options, timeout_option, wait_option
from natvocab.cli.terminal.backlog import fail_if_parked, wait_for
from natvocab.cli.terminal.progress import progress_bar
from natvocab.cli.terminal.suggestions import report_suggestions, wait_for_suggestions
from natvocab.cli.terminal.text import say_removed


@click.command()
@client_options
@output_options
@release_option
@wait_option(default=True)
@click.option("--suggestions", is_flag=True, help="Also wait for the embedder's suggestions.")
@timeout_option
def export(
    server: str, dataset: str, out: Path, sizes: tuple[int, ...], alpha: float, overrides: Path | None,
    release: str | None, wait: bool, suggestions: bool, timeout: float | None,
) -> None:  # fmt: skip
    """Write what `build` would, for a server's live annotations.

    \b
    Example:
      natvocab export --server 127.0.0.1:7070 --out out --size 20
    """
    from natvocab.cli.terminal.overview import print_overview
    from natvocab.output import check_folder
    from natvocab.rpc.client import Client
    from natvocab.rpc.client.series import ServerSeries
    from natvocab.rpc.client.suggestions import fetch_suggestions
    from natvocab.series import find_release

    with Client(server, dataset=dataset) as client:
        position = client.status().position
        frozen = find_release(release, ServerSeries(client))
        inputs = [overrides] if overrides else []
        check_folder(out, sizes=sizes, keep=inputs, release=frozen)
        if wait:
            wait_for(client, position, timeout)
        if suggestions:
            wait_for_suggestions(client, position, timeout)
        with progress_bar(2) as on_step:
            on_step("Fetching")
            snapshot = client.snapshot()
            on_step("Writing")
            result = snapshot.result(overrides=overrides)
            if result.marks.is_empty():
                fail_if_parked(snapshot.parked)  # which is then why it is empty
            suggested = fetch_suggestions(client, result)
            extra = suggested.files if suggested else None
            removed = result.write(out, sizes=sizes, alpha=alpha, keep=inputs, release=frozen, extra=extra)
    say_removed(removed)
    if suggested:
        report_suggestions(suggested, out)
    print_overview(result, out, sizes=sizes, alpha=alpha, release=frozen)
    fail_if_parked(snapshot.parked)
