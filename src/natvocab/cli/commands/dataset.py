"""`dataset`, which manages a server's datasets."""

from typing import TYPE_CHECKING, Any

import click

from natvocab.cli.options.building import classes_option, encoding_option, method_options
from natvocab.cli.options.clients import pass_server_client
from natvocab.cli.options.kinds import typed_flags
from natvocab.cli.terminal.tables import csv_option, print_rows
from natvocab.languages import AUTO
from natvocab.plurals import counted

if TYPE_CHECKING:
    from natvocab.rpc.client import Client
    from natvocab.rpc.messages.records import Record


@click.group()
def dataset() -> None:
    """Create, configure, list and delete a server's datasets.

    Each has its own annotations, settings, ontology and class list.

    \b
    Example:
      natvocab dataset create shops --ontology shops.csv
    """


@dataset.command()
@click.argument("name")
@pass_server_client
@method_options
@classes_option
@encoding_option
def create(client: "Client", name: str, **options: Any) -> None:
    """Make an empty dataset.

    \b
    Example:
      natvocab dataset create shops --ontology shops.csv
    """
    click.echo(f"Created {_described(client.of(name).create_dataset(**options))}")


@dataset.command()
@click.argument("name")
@pass_server_client
@method_options
@click.option("--builtin-ontology", is_flag=True, help="Drop the dataset's own ontology.")
@classes_option
@encoding_option
@click.option("--drop-classes", is_flag=True, help="Drop the dataset's class list.")
def configure(client: "Client", name: str, **options: Any) -> None:
    """Change what is given, and recompute in the background.

    A class list applies at once, with no recomputing. With no change, it only tries parked images again.

    \b
    Example:
      natvocab dataset configure shops --method paper
    """
    given = {key: value for key, value in options.items() if typed_flags([key])}
    if {"ontology", "builtin_ontology"} <= given.keys():
        raise click.UsageError("Give --ontology or --builtin-ontology, not both.")
    if {"classes", "drop_classes"} <= given.keys():
        raise click.UsageError("Give --classes or --drop-classes, not both.")
    click.echo(f"Configured {_described(client.of(name).configure_dataset(**given))}")


@dataset.command()
@click.argument("name")
@csv_option
@pass_server_client
def classes(client: "Client", name: str, csv: bool) -> None:
    """Show a dataset's class list, with each class's points now.

    \b
    Example:
      natvocab dataset classes shops
    """
    counts, columns = client.of(name).class_counts(), ("number", "name", "entity", "parent", "points")
    print_rows(
        columns,
        [[one[column] if one[column] != "" else None for column in columns] for one in counts.classes],
        csv=csv,
    )
    click.echo(f"No class: {counted(counts.points_without_class, 'point')}", err=csv)


@dataset.command("list")
@csv_option
@pass_server_client
def list_datasets(client: "Client", csv: bool) -> None:
    """Show every dataset and its settings.

    \b
    Example:
      natvocab dataset list
    """
    rows = [
        (one.name, settings.method, settings.tagger, one.recipe.ontology_digest, settings.language)
        for one in client.list_datasets()
        for settings in [one.recipe.settings]
    ]
    print_rows(("name", "method", "tagger", "ontology", "language"), rows, csv=csv)


@dataset.command()
@click.argument("name")
@pass_server_client
@click.option("--yes", is_flag=True, help="Do not ask first.")
def delete(client: "Client", name: str, yes: bool) -> None:
    """Delete a dataset and its annotations, for good.

    \b
    Example:
      natvocab dataset delete shops
    """
    if not yes:
        click.confirm(
            f"Delete {name} and its {counted(client.of(name).status().points, 'point')} for good?", abort=True
        )
    client.of(name).delete_dataset()
    click.echo(f"Deleted {name}")


def _described(one: "Record") -> str:
    settings, digest = one.recipe.settings, one.recipe.ontology_digest
    language = f", language {settings.language}" * (settings.language != AUTO)
    return f"{one.name}: method {settings.method}, tagger {settings.tagger}, ontology {digest}{language}"
