import click

from natvocab.cli.options.clients import client_options
from natvocab.cli.terminal.backlog import parked_lines
from natvocab.plurals import counted


@click.command()
@client_options
@click.option("--json", "as_json", is_flag=True, help="Print the server's answer as a line of JSON.")
def status(server: str, dataset: str, as_json: bool) -> None:
    """Show a server's backlog and parked images.

    It exits with 0 whenever the server answers.

    \b
    Example:
      natvocab status --server 127.0.0.1:7070
    """
    from natvocab.rpc.client import Client
    from natvocab.rpc.messages.printing import as_json_line

    with Client(server, dataset=dataset) as client:
        now = client.status()
    if as_json:
        click.echo(as_json_line(now))
        return
    backlog = f"{counted(now.stale_images, 'image')}, the oldest for {now.oldest_stale_seconds:.1f} s"
    click.echo(f"Dataset  {dataset} on {server}")
    click.echo(f"Stored   {counted(now.points, 'point')} on {counted(now.images, 'image')}")
    click.echo(f"Backlog  {backlog if now.stale_images else 'none'}")
    if now.recomputing:
        click.echo("         Recomputing. Until that is done, the earlier result is served.")
    click.echo("\n".join([f"Parked   {now.parked.count or 'none'}", *parked_lines(now.parked)]))
