import click

from natvocab.cli.options.clients import client_options, timeout_option
from natvocab.cli.terminal.backlog import wait_for


@click.command()
@click.argument("annotator")
@client_options
@timeout_option
def erase(annotator: str, server: str, dataset: str, timeout: float | None) -> None:
    """Remove a person's work from a dataset, for good.

    ANNOTATOR is as points.csv has it, or the name that its pseudonym stands for. Earlier versions go too, and
    no later send, webhook or sync brings the work back. If this is interrupted, run it again.

    \b
    Example:
      natvocab erase p-3f2a9c1e5b7d4086
    """
    from natvocab.formats import counted
    from natvocab.rpc.client import Client
    from natvocab.rpc.errors import TimedOut

    with Client(server, dataset=dataset) as client:
        steps = [client.erase(annotator)]
        try:
            while not steps[-1].complete:
                wait_for(client, steps[-1].position, timeout)
                steps.append(client.erase(annotator))
        except TimedOut:
            raise TimedOut(
                "The work is deleted, but its earlier versions stay until the vocabulary catches up.\n"
                "Check that the workers are running, and run this again."
            ) from None
    submissions, versions = sum(step.submissions for step in steps), sum(step.versions for step in steps)
    if versions:
        click.echo(
            f"Erased {counted(submissions, 'submission')}, {counted(versions, 'version')} in all. "
            "The vocabulary reflects it."
        )
    else:
        click.echo("The dataset has no work under that name. Any that arrives will be kept out.")
