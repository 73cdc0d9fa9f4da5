from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from natvocab.cli.options.building import method_options
from natvocab.cli.options.clients import server_option
from natvocab.cli.options.kinds import typed_flags
from natvocab.cli.terminal.tables import csv_option, print_rows
from natvocab.plurals import counted

if TYPE_CHECKING:
    from natvocab.v1.common_pb2 import Ontology
    from natvocab.v1.datasets_pb2 import Dataset


@click.group()
def dataset() -> None:
    """Create, configure, list and delete a server's datasets.

    Each has its own annotations, settings and ontology.

    \b
    Example:
      natvocab dataset create shops --ontology shops.csv
    """


@dataset.command()
@click.argument("name")
@server_option
@method_options
def create(name: str, server: str, ontology: Path | None, **settings: Any) -> None:
    """Make an empty dataset.

    \b
    Example:
      natvocab dataset create shops --ontology shops.csv
    """
    from natvocab.rpc.client import Client
    from natvocab.v1.common_pb2 import Settings

    with Client(server, dataset=name) as client:
        created = client.create_dataset(settings=Settings(**settings), ontology=_read(ontology))
    click.echo(f"Created {_described(created)}")


@dataset.command()
@click.argument("name")
@server_option
@method_options
@click.option("--builtin-ontology", is_flag=True, help="Drop the dataset's own ontology.")
def configure(name: str, server: str, ontology: Path | None, builtin_ontology: bool, **settings: Any) -> None:
    """Change what is given, and recompute in the background.

    With no change, it only tries parked images again.

    \b
    Example:
      natvocab dataset configure shops --method paper
    """
    from natvocab.rpc.client import Client
    from natvocab.v1.common_pb2 import Ontology, Settings

    if ontology and builtin_ontology:
        raise click.UsageError("Give --ontology or --builtin-ontology, not both.")
    given = {key: value for key, value in settings.items() if typed_flags([key])}
    entries = Ontology() if builtin_ontology else _read(ontology)
    with Client(server, dataset=name) as client:
        click.echo(
            f"Configured {_described(client.configure_dataset(settings=Settings(**given), ontology=entries))}"
        )


@dataset.command("list")
@csv_option
@server_option
def list_datasets(csv: bool, server: str) -> None:
    """Show every dataset and its settings.

    \b
    Example:
      natvocab dataset list
    """
    from natvocab.rpc.client import Client

    with Client(server) as client:
        rows = [
            (one.name, one.recipe.settings.method, one.recipe.settings.tagger, one.recipe.ontology_digest)
            for one in client.list_datasets()
        ]
    print_rows(("name", "method", "tagger", "ontology"), rows, csv=csv)


@dataset.command()
@click.argument("name")
@server_option
@click.option("--yes", is_flag=True, help="Do not ask first.")
def delete(name: str, server: str, yes: bool) -> None:
    """Delete a dataset and its annotations, for good.

    \b
    Example:
      natvocab dataset delete shops
    """
    from natvocab.rpc.client import Client

    with Client(server, dataset=name) as client:
        if not yes:
            click.confirm(
                f"Delete {name} and its {counted(client.status().points, 'point')} for good?", abort=True
            )
        client.delete_dataset()
    click.echo(f"Deleted {name}")


def _read(path: Path | None) -> "Ontology | None":
    """Checked here, where a message can name the file and the row."""
    from natvocab.embedded import load_ontology
    from natvocab.rpc.messages.recipes import encode_ontology

    return encode_ontology(load_ontology(path)) if path else None


def _described(one: "Dataset") -> str:
    settings, digest = one.recipe.settings, one.recipe.ontology_digest
    return f"{one.name}: method {settings.method}, tagger {settings.tagger}, ontology {digest}"
