"""How long each page of the console takes in Chromium, from following a link until it is drawn.

python -m benchmarks.console CORPUS
"""

import random
import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlencode

import click
import numpy as np
import polars as pl
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.rigs.servers import Suite, natvocab, scratch_folder
from natvocab.formats import ReadOptions, read_marks
from natvocab.rpc.client import Client
from natvocab.rpc.client.gateway import Gateway
from natvocab.rpc.messages.suggestions import ROUND_SCHEMA
from natvocab.v1 import browse_pb2, releases_pb2, review_pb2, tasks_pb2
from natvocab.v1.common_pb2 import Mark, Point, Submission
from natvocab.vision.features import SKIPPED_SCHEMA

TARGET_MS = 300
_DECISIONS, _CLASSES = 50, 80
_POINTS_A_FINDING, _POINTS_A_REFINEMENT = 50, 10
_WITH_A_LIST = ("classes", "outside", "casts", "history", "review")
_OPEN = """route => new Promise((done) => {
    const [main, started] = [document.querySelector("main"), performance.now()];
    const observer = new MutationObserver(() => {
        if (main.querySelector(".page[aria-busy]")) return;
        observer.disconnect();
        const failed = main.textContent.includes("This page cannot be shown");
        requestAnimationFrame(() => setTimeout(async () => {
            const drawn = performance.now() - started;
            await Promise.all([...document.images].map((one) => one.decode().catch(() => null)));
            done(failed ? null : [drawn, performance.now() - started]);
        }));
    });
    observer.observe(main, { attributeFilter: ["aria-busy"], subtree: true });
    location.hash = route;
})"""

# From the key that drops a class until the new counts are drawn, and until the next class's patches are too.
_DROP = """() => new Promise((done) => {
    const tab = () => document.querySelector(".tabs a").textContent;
    const [before, started] = [tab(), performance.now()];
    const frame = () => new Promise((next) => requestAnimationFrame(() => setTimeout(next)));
    document.querySelector("[aria-keyshortcuts=D]").click();
    (async () => {
        while (tab() === before) await frame();
        const drawn = performance.now() - started;
        while (document.querySelector(".detail [inert]")) await frame();
        await Promise.all([...document.images].map((one) => one.decode().catch(() => null)));
        done([drawn, performance.now() - started]);
    })();
})"""
_DRAFTED, _PAUSE_MS = 1_000, 700


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--visits", default=40, show_default=True, help="To each page.")
@click.option(
    "--data", type=click.Path(path_type=Path), help="Keep the loaded database here, and use it again."
)
@click.option(
    "--changing", is_flag=True, help="Add a point before each visit, as when annotations stream in."
)
def main(corpus: Path, visits: int, data: Path | None, changing: bool) -> None:
    chance = random.Random(0)
    with ExitStack() as stack:
        suite = stack.enter_context(Suite(data or stack.enter_context(scratch_folder()) / "data"))
        client = stack.enter_context(Client(suite.server))
        if not client.status().points:
            natvocab("send", corpus, "--server", suite.server, "--wait")
        client.call("SetClasses")  # none, whatever an earlier run left
        client.wait()
        if not client.list_decisions():
            _review_and_release(client, random.Random(0))
        _offer_pictures(client, corpus, stack.enter_context(scratch_folder()))
        _suggest(client)
        terms = client.vocabulary().terms
        click.echo(
            f"{client.status().points:,} points, {len(terms):,} classes, {2 * _DECISIONS} decisions, "
            f"{client.call('ListFindings', page_size=1).total:,} findings"
        )

        # Entities are drawn by their points, so that the largest pages are the commonest.
        entities = chance.choices([term.entity for term in terms], [term.points for term in terms], k=visits)
        examples = [_examples(client, entity)[0] for entity in entities]
        routes: dict[str, list[dict[str, str]]] = {name: [{}] * visits for name in _pages()}
        routes["entity"] = [{"id": entity} for entity in entities]
        routes["image"] = [{"name": point.image} for point in examples]
        change = partial(_add_a_point, client) if changing else lambda: None
        with _signed_in(client, suite, "annotator") as page:
            times = {"annotate": _visit(page, "annotate", [{}] * visits, change)}
        with _signed_in(client, suite, "reviewer") as page:
            times |= {name: _visit(page, name, queries, change) for name, queries in routes.items()}
            strings = [{"text": point.text} for point in examples]
            times["correct a string"] = _visit(page, "review", strings, change)
            client.set_classes([term.name for term in client.reduce(_CLASSES).terms])
            for name in _WITH_A_LIST:
                times[f"{name}, listed"] = _visit(page, name, routes[name], change)
            times |= _class_list_times(client, page, visits, change)
        deciding = [_decide_and_count(client, point.text) for point in examples]

    click.echo(f"{'ms':<20}{'median':>8}{'p95':>8}{'p95 with its pictures':>24}")
    for name, taken in times.items():
        drawn, pictured = np.percentile(taken, 95, axis=0)
        click.echo(f"{name:<20}{np.median(taken[:, 0]):>8.0f}{drawn:>8.0f}{pictured:>24.0f}")
    click.echo(
        f"From a decision to the new counts: {np.percentile(deciding, 95):.0f} ms at the 95th percentile"
    )
    if slow := [name for name, taken in times.items() if np.percentile(taken[:, 0], 95) > TARGET_MS]:
        raise click.ClickException(f"Over {TARGET_MS} ms at the 95th percentile: {', '.join(slow)}")


def _pages() -> list[str]:
    """From the console's own table, so that a new page is not left out."""
    script = files("natvocab_gateway.console").joinpath("static/app.js").read_text(encoding="utf-8")
    tables = re.findall(r"const (?:PAGES|OF_CLASSES) = \{(.*?)\}", script, re.DOTALL)
    return [entry.partition(":")[0].strip() for entry in ",".join(tables).split(",") if entry.strip()]


def _add_a_point(client: Client) -> None:
    mark = Mark(text="dog", x=0.5, y=0.5)
    added = Submission(image=f"{time.time_ns()}.jpg", annotator="benchmark", marks=[mark])
    client.wait(client.submit([added]).position)


def _class_list_times(
    client: Client, page: Page, visits: int, change: Callable[[], None]
) -> dict[str, np.ndarray]:
    """A draft's rows name their entities. A list of bare names takes longer, being cast by the scorer."""
    draft = client.call("DraftClasses", size=_DRAFTED).classes
    client.call("SetClasses", classes=draft)
    times = {
        f"{name}, drafted": _visit(page, name, [{}] * visits, change)
        for name in ("outside", "casts", "classes")
    }
    times["edit a draft"] = _drops(page, visits)
    client.set_classes(list(dict.fromkeys(row.name for row in draft.rows)))
    _visit(page, "classes", [{}], change)
    times["edit bare names"] = _drops(page, visits)
    client.set_classes(None)
    return times


def _drops(page: Page, count: int) -> np.ndarray:
    times = []
    for _ in range(count):
        page.wait_for_timeout(_PAUSE_MS)  # as a person would, while the page's own refresh passes
        times.append(page.evaluate(_DROP))
    return np.array(times)


def _offer_pictures(client: Client, corpus: Path, folder: Path) -> None:
    """The corpus has no files, so one noisy picture of Open Images' size stands for every image."""
    Image.effect_noise((1024, 768), 20).convert("RGB").save(file := folder / "picture.jpg", quality=90)
    names = read_marks([corpus], ReadOptions()).marks["image"].unique()
    tasks = [tasks_pb2.Task(image=name, image_uri=str(file)) for name in names]
    request = tasks_pb2.AddImagesRequest(folder=str(folder), tasks=tasks, annotators=1, moved=True)
    client.ask(client.tasks.AddImages, request)


def _suggest(client: Client) -> None:
    """A made-up round of the embedder: a row for every point, and findings for some."""
    basis, snapshot = client.suggestion_round().now, client.snapshot()
    place = pl.int_range(pl.len())
    is_accepted = place % _POINTS_A_REFINEMENT == 0
    rows = snapshot.result().points.with_columns(
        snapshot.verdicts.whole().select(pl.when("follows").then("vertex")).to_series(),
        suggested=pl.col("entity").drop_nulls().first(),
        confidence=(place % 997 / 997).round(3),
        accepted=is_accepted,
        pinned=False,
        reason=pl.when(is_accepted).then(pl.lit("accepted")).otherwise(pl.lit("unsure")),
    )
    findings = rows.gather_every(_POINTS_A_FINDING, 1).with_columns(reason=pl.lit("mismatch"), accepted=True)
    rows = pl.concat([rows, findings]).select(ROUND_SCHEMA.names())
    client.call("StoreRound", basis=basis, suggestions=rows, skipped=SKIPPED_SCHEMA.to_frame())


def _examples(client: Client, entity: str) -> Sequence[Point]:
    return client.ask(client.browse.GetEntity, browse_pb2.GetEntityRequest(entity=entity)).examples


def _decide(client: Client, **fields: str) -> review_pb2.Decision:
    decision = review_pb2.Decision(decided_by="benchmark", entity="none", **fields)
    return client.ask(client.review.Decide, review_pb2.DecideRequest(decision=decision)).decision


def _review_and_release(client: Client, chance: random.Random) -> None:
    """Decisions on strings and on points, between two full releases."""
    client.ask(client.releases.CreateRelease, releases_pb2.CreateReleaseRequest(name="before"))
    for doubt in client.ask(client.review.ListDoubts, review_pb2.ListDoubtsRequest()).doubts[:_DECISIONS]:
        _decide(client, text=doubt.text)
    for term in chance.sample(list(client.vocabulary().terms), _DECISIONS):
        point = _examples(client, term.entity)[0]
        _decide(client, point=point.id, image=point.image)
    client.ask(client.releases.CreateRelease, releases_pb2.CreateReleaseRequest(name="after"))


def _decide_and_count(client: Client, text: str) -> float:
    started = time.perf_counter()
    decision = _decide(client, text=text)
    client.vocabulary()
    taken = 1000 * (time.perf_counter() - started)
    client.ask(client.review.Undo, review_pb2.UndoRequest(number=decision.number, undone_by="benchmark"))
    return taken


@contextmanager
def _signed_in(client: Client, suite: Suite, role: str) -> Iterator[Page]:
    link = tasks_pb2.CreateLinkRequest(name=role, role=role)
    token = client.ask(client.tasks.CreateLink, link).token
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{Gateway.at(suite.server, None).url}/#/join?token={token}")
        page.wait_for_selector(".page:not([aria-busy])")
        yield page


def _visit(
    page: Page, name: str, queries: Sequence[dict[str, str]], before: Callable[[], None]
) -> np.ndarray:
    """A row a visit: when the page was drawn, and when its pictures were too. Nothing is cached."""
    browser = page.context.new_cdp_session(page)
    browser.send("Network.enable")
    browser.send("Network.setCacheDisabled", {"cacheDisabled": True})
    times = []
    for number, query in enumerate(queries):
        before()
        taken = page.evaluate(_OPEN, f"#/{name}?{urlencode(query | {'visit': number})}")
        if taken is None:
            raise click.ClickException(f"The page {name} failed: {page.inner_text('main')}")
        times.append(taken)
    return np.array(times)


if __name__ == "__main__":
    main()
