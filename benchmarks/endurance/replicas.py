"""Restart two replicas of everything in turn, then cut the workers off from Redis, while clients stream.

python -m benchmarks.endurance.replicas [--embedder]
"""

import re
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import click
import numpy as np
from PIL import Image

from benchmarks.endurance.chaos import faults_of, stream
from benchmarks.inputs.traffic import Write, shared_out
from benchmarks.rigs.gateways import Gateways
from benchmarks.rigs.replicated import Cluster
from benchmarks.rigs.servers import scratch_folder, until
from natvocab.rpc.client import Client
from natvocab.rpc.defaults import EMBEDDER, GATEWAY, LOOPBACK
from natvocab.rpc.serving.health import LIVENESS, probe
from natvocab.v1 import tokens_pb2
from natvocab.v1.common_pb2 import Submission

CUT_SECONDS = 30

_IMAGES = 200
_PAUSE_SECONDS = 1.0


@click.command(help=__doc__)
@click.option("--embedder", is_flag=True, help="Run embedders too, which takes the vision extra.")
def main(embedder: bool) -> None:
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        cluster = stack.enter_context(
            Cluster(folder, images=draw_images(folder / "images") if embedder else None)
        )
        for disturb in (restart_in_turn, cut_redis):
            if faults := faults_under(disturb, cluster):
                raise click.ClickException("\n".join([cluster.logs(), *faults]))
        click.echo("No client saw an error, nothing deadlocked, and every export equals its build")


def restart_in_turn(cluster: Cluster) -> None:
    """Of each pair, one is asked to stop and the other is killed."""
    for replica in cluster.replicas:
        number = signal.SIGTERM if replica is cluster.of(replica.component)[0] else signal.SIGKILL
        if (code := replica.stop(number)) and number == signal.SIGTERM:
            raise RuntimeError(f"{replica.component} exited with {code} when asked to stop.")
        replica.start()
        until(replica.is_ready, f"{replica.component} to start again")
    click.echo(f"Restarted {len(cluster.replicas)} processes")


def cut_redis(cluster: Cluster) -> None:
    admin, workers = cluster.client("default"), cluster.of("worker")

    def are_alive() -> bool:
        return all(probe(worker.health_address, LIVENESS, seconds=30) for worker in workers)

    with cluster.proxy.cut():
        admin.submit([Submission(image="cut", annotator=str(time.time()), marks=[{"text": "dog"}])])
        time.sleep(CUT_SECONDS)
        if not admin.status().stale_images:
            raise RuntimeError("The cut held nothing up.")
        if not are_alive():
            raise RuntimeError("A worker took the cut for a hang.")
    mended = time.monotonic()
    admin.wait(timeout=120)
    click.echo(f"Work went on {time.monotonic() - mended:.1f} s after a cut of {CUT_SECONDS} s")
    until(lambda: all(worker.is_ready() for worker in workers) and are_alive(), "both workers to be back", 60)


def faults_under(disturb: Callable[[Cluster], object], cluster: Cluster) -> list[str]:
    """Two new datasets each get three writers, one over HTTP, and a watcher. Their errors are raised."""
    admins = [cluster.client(f"{disturb.__name__}-{number}") for number in range(2)]
    enough = threading.Event()
    with ThreadPoolExecutor(6) as pool:
        try:
            streams = [
                [
                    pool.submit(stream, *writer, enough, pause=_PAUSE_SECONDS)
                    for writer in _writers(cluster, admin, seed)
                ]
                for seed, admin in enumerate(admins)
            ]
            watched = [_watched_counts(admin) for admin in admins]
            until(lambda: all(watched), "the streams to be reflected")
            disturb(cluster)
        finally:
            enough.set()
    faults = []
    for admin, writers, counts in zip(admins, streams, watched, strict=True):
        acknowledged = [write for writer in writers for write in writer.result()]
        click.echo(f"{admin.dataset}: {len(acknowledged):,} acknowledged writes")
        faults += faults_of(admin, acknowledged, cluster.folder / admin.dataset, token=cluster.admin_token)
        _await_followers(cluster, admin, counts)
    conflicts = re.findall(r".*(?:deadlock|could not serialize).*", cluster.postgresql.log())
    # Celery logs the traceback of a message that it cannot send.
    crashes = re.findall(
        r"^(?!.*kombu.exceptions.OperationalError).*Traceback.*", cluster.logs(), re.MULTILINE
    )
    return faults + conflicts + crashes


def draw_images(folder: Path) -> Path:
    folder.mkdir()
    for number, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (2, 64, 64, 3), np.uint8)):
        Image.fromarray(pixels).save(folder / f"image-{number}", "PNG")
    return folder


def _writers(
    cluster: Cluster, admin: Client, seed: int
) -> Iterator[tuple[Client | Gateways, Iterator[Write]]]:
    """With a token for that dataset alone."""
    admin.create_dataset()
    request = tokens_pb2.CreateTokenRequest(name="writer", scope=tokens_pb2.SCOPE_WRITE)
    token = admin.ask(admin.tokens.CreateToken, request).secret
    origins = [f"http://{LOOPBACK}:{gateway.port}" for gateway in cluster.of(GATEWAY)]
    writers = [
        *(cluster.client(admin.dataset, token) for _ in range(2)),
        Gateways(origins, admin.dataset, token),
    ]
    streams = shared_out(len(writers), seed, images=_IMAGES, novelty=0.05)
    return zip(writers, (_pictured(writes, cluster.images) for writes in streams), strict=True)


def _pictured(writes: Iterator[Write], folder: Path | None) -> Iterator[Write]:
    for write in writes:
        if folder and isinstance(write, Submission) and (folder / write.image).exists():
            for mark in write.marks:
                mark.image_uri = str(folder / write.image)
        yield write


def _watched_counts(client: Client) -> dict[str, int]:
    """Kept up to date from the changes alone, until the client is closed."""
    counts: dict[str, int] = {}

    def follow() -> None:
        with suppress(ValueError):  # the closed channel
            for change in client.watch():
                if change.reset:
                    counts.clear()
                counts.update({count.entity: count.points for count in change.counts})

    threading.Thread(target=follow, daemon=True).start()
    return counts


def _await_followers(cluster: Cluster, admin: Client, watched: dict[str, int]) -> None:
    live = {term.entity: term.points for term in admin.vocabulary().terms}
    until(
        lambda: {entity: n for entity, n in watched.copy().items() if n} == live, "the watcher to agree", 60
    )
    if cluster.of(EMBEDDER):
        until(lambda: not admin.suggestion_round().due, "the embedders to catch up")
        if unusable := [one for one in admin.suggestion_round().skipped if one.image_uri]:
            raise RuntimeError(f"The embedders could not use {unusable}.")


if __name__ == "__main__":
    main()
