from pathlib import Path
from typing import TYPE_CHECKING

import click

from natvocab.cli.options.building import files_argument
from natvocab.cli.options.clients import server_option, timeout_option, wait_option
from natvocab.cli.options.kinds import setting
from natvocab.cli.terminal.backlog import fail_if_parked, wait_for
from natvocab.cli.terminal.text import printable, say
from natvocab.plurals import counted

if TYPE_CHECKING:
    from natvocab.rpc.backup_file import Header


@click.command()
@files_argument
@server_option
@setting("--dataset", metavar="NAME", help="Restore one file under this name, instead of its own.")
@click.option("--with-credentials", is_flag=True,
              help="Also tokens, links, connections and image folders, even if revoked since.")  # fmt: skip
@click.option("--keep-settings", is_flag=True,
              help="Keep the empty dataset's settings and ontology, instead of the backup's.")  # fmt: skip
@wait_option(default=True)
@timeout_option
def restore(
    files: tuple[Path, ...], server: str, dataset: str | None, wait: bool, timeout: float | None,
    **options: bool,
) -> None:  # fmt: skip
    """Restore backups into datasets that are new or empty.

    Each is restored whole or not at all.

    \b
    Example:
      natvocab restore shops.jsonl.gz --dataset shops-copy
    """
    from natvocab.rpc.client import Client

    positions, unpurged = {}, ""
    with Client(server) as client:
        for name, (path, header) in _by_dataset(files, dataset).items():
            restored = client.of(name).restore(path, **options)
            positions[name] = restored.position
            say(f"Restored {name} as it was at {header.time}: {counted(restored.points, 'point')}")
            unpurged = restored.unpurged or unpurged
            if restored.erased:
                click.echo(
                    f"Left out {counted(restored.erased, 'submission')} by people who were erased since"
                )
            if restored.left_out:
                kinds = (f"{kind.replace('_', ' ')}: {n:,}" for kind, n in sorted(restored.left_out.items()))
                click.echo(
                    f"Left out, as there was no --with-credentials ({', '.join(kinds)}). Make new ones."
                )
        if unpurged:
            raise click.ClickException(unpurged)
        if not wait:
            click.echo("The vocabulary is being computed. `natvocab export` waits for it.")
            return
        for name, position in positions.items():
            fail_if_parked(wait_for(client.of(name), position, timeout))
    click.echo("The vocabulary reflects it.")


def _by_dataset(files: tuple[Path, ...], dataset: str | None) -> dict[str, tuple[Path, "Header"]]:
    from natvocab.rpc.client.backups import header_of

    found: dict[str, tuple[Path, Header]] = {}
    for path in files:
        header = header_of(path)
        if (name := dataset or header.dataset) in found:
            raise click.UsageError(
                printable(f"{found[name][0]} and {path} would both become {name}. Give one of them.")
            )
        found[name] = (path, header)
    return found
