"""`backup`, `restore` and `verify`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from natvocab.cli.options.building import files_argument
from natvocab.cli.options.clients import (
    all_datasets_option,
    pass_client,
    pass_server_client,
    timeout_option,
    wait_option,
)
from natvocab.cli.options.kinds import PATH
from natvocab.cli.terminal.backlog import fail_if_parked
from natvocab.cli.terminal.progress import progress_bar
from natvocab.cli.terminal.text import first_of, printable, say
from natvocab.plurals import counted

if TYPE_CHECKING:
    from natvocab.rpc.client import Client


@click.command()
@pass_client
@click.option("--out", type=PATH, required=True, metavar="FILE|DIR",
              help="In a folder, each file is named by its dataset and the time.")  # fmt: skip
@all_datasets_option
@click.option("--overwrite", is_flag=True, help="Replace an earlier backup.")
def backup(client: "Client", out: Path, all_datasets: bool, overwrite: bool) -> None:
    """Save a dataset to one file, while writes go on.

    With --all-datasets, --out is a folder, and gets a file for each.

    \b
    Examples:
      natvocab backup --dataset shops --out shops.jsonl.gz
      natvocab backup --all-datasets --out backups
    """
    from rich.filesize import decimal

    from natvocab.rpc.backup_file import make_folder

    names = [one.name for one in client.list_datasets()] if all_datasets else [client.dataset]
    if all_datasets:
        make_folder(out)
    for name in names:
        path = client.of(name).backup(out, overwrite=overwrite)
        say(f"Backed up {name} to {path} ({decimal(path.stat().st_size)})")


@click.command()
@files_argument
@pass_server_client
@click.option("--dataset", "as_name", envvar="NATVOCAB_DATASET", show_envvar=True, metavar="NAME",
              help="Restore one file under this name, instead of its own.")  # fmt: skip
@click.option("--with-credentials", is_flag=True,
              help="Also tokens, links, connections and image folders, even if revoked since.")  # fmt: skip
@click.option("--keep-settings", is_flag=True,
              help="Keep the empty dataset's settings and ontology, instead of the backup's.")  # fmt: skip
@wait_option(default=True)
@timeout_option
def restore(
    client: "Client", files: tuple[Path, ...], as_name: str | None, wait: bool, timeout: float | None,
    **options: bool,
) -> None:  # fmt: skip
    """Restore backups into datasets that are new or empty.

    Each is restored whole or not at all.

    \b
    Example:
      natvocab restore shops.jsonl.gz --dataset shops-copy
    """
    positions, unpurged = {}, ""
    for name, path in _by_dataset(files, as_name).items():
        restored = client.of(name).restore(path, **options)
        positions[name] = restored.position
        say(f"Restored {name} as it was at {restored.time}: {counted(restored.points, 'point')}")
        unpurged = restored.unpurged or unpurged
        if restored.erased:
            click.echo(f"Left out {counted(restored.erased, 'submission')} by people who were erased since")
        if restored.left_out:
            kinds = (f"{kind.replace('_', ' ')}: {n:,}" for kind, n in sorted(restored.left_out.items()))
            click.echo(f"Left out, as there was no --with-credentials ({', '.join(kinds)}). Make new ones.")
    if unpurged:
        raise click.ClickException(unpurged)
    if not wait:
        click.echo("The vocabulary is being computed. `natvocab export` waits for it.")
        return
    for name, position in positions.items():
        fail_if_parked(client.of(name).wait(position, timeout=timeout).parked)
    click.echo("The vocabulary reflects it.")


def _by_dataset(files: tuple[Path, ...], as_name: str | None) -> dict[str, Path]:
    from natvocab.rpc.backup_file import header_of

    found: dict[str, Path] = {}
    for path in files:
        header = header_of(path)
        if (name := as_name or header.dataset) in found:
            raise click.UsageError(
                printable(f"{found[name]} and {path} would both become {name}. Give one of them.")
            )
        found[name] = path
    return found


@click.command()
@pass_client
@click.option("--repair", is_flag=True, help="On drift, compute every image again, and verify once more.")
@timeout_option
def verify(client: "Client", repair: bool, timeout: float | None) -> None:
    """Compute a dataset again, and report any drift.

    Writes may go on meanwhile. It exits with 1 if anything differs from what the server has stored.

    \b
    Example:
      natvocab verify --dataset shops
    """
    if _is_sound(client, timeout):
        return
    if not repair:
        raise click.ClickException(
            "What is served has drifted from the submissions.\n"
            f"Compute it again with `natvocab verify --dataset {client.dataset} --repair`."
        )
    click.echo("Computing every image again")
    client.recompute()
    if not _is_sound(client, timeout):
        raise click.ClickException("The drift is back.\nCheck that every process runs the same release.")


def _is_sound(client: "Client", timeout: float | None) -> bool:
    with progress_bar() as on_step:
        on_step("Verifying")
        report = client.verify(timeout=timeout)
    for drift in report.drifts:
        click.echo(f"Drift in {drift.kind}: {drift.rows:,}")
        say(*first_of([f"  {example}" for example in drift.examples], drift.rows))
    if not report.drifts:
        click.echo(f"No drift in {counted(report.points, 'point')}.")
    if report.stale_images:
        click.echo(f"Images whose latest writes are not computed yet, nor checked: {report.stale_images:,}")
    return not report.drifts
