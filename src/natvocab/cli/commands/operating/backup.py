from datetime import UTC, datetime
from pathlib import Path

import click

from natvocab.cli.options.clients import all_datasets_option, client_options
from natvocab.cli.options.kinds import PATH
from natvocab.cli.terminal.text import say


@click.command()
@client_options
@click.option("--out", type=PATH, required=True, metavar="FILE|DIR",
              help="In a folder, each file is named by its dataset and the time.")  # fmt: skip
@all_datasets_option
@click.option("--overwrite", is_flag=True, help="Replace an earlier backup.")
def backup(server: str, dataset: str, out: Path, all_datasets: bool, overwrite: bool) -> None:
    """Save a dataset to one file, while writes go on.

    With --all-datasets, --out is a folder, and gets a file for each.

    \b
    Examples:
      natvocab backup --dataset shops --out shops.jsonl.gz
      natvocab backup --all-datasets --out backups
    """
    from rich.filesize import decimal

    from natvocab.rpc.client import Client
    from natvocab.rpc.client.backups import make_folder

    now = datetime.now(UTC)
    with Client(server) as client:
        names = [one.name for one in client.list_datasets()] if all_datasets else [dataset]
        if all_datasets:
            make_folder(out)
        for name in names:
            path = out / f"{name}-{now:%Y%m%dT%H%M%SZ}.jsonl.gz" if out.is_dir() else out
            client.of(name).backup(path, overwrite=overwrite)
            say(f"Backed up {name} to {path} ({decimal(path.stat().st_size)})")
