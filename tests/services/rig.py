"""The four services in this process, on real sockets, with chains run by hand instead of by Celery."""

import time
from contextlib import ExitStack, closing, suppress
from itertools import count

import natvocab
from benchmarks.rigs.servers import differing_files
from natvocab.rpc.client import Client
from natvocab.rpc.errors import Superseded
from natvocab.rpc.serving.queue import STEPS
from natvocab.rpc.serving.server import Listen, running
from natvocab.v1.common_pb2 import Mark, Submission
from natvocab_vocab.dispatcher import due_batches
from natvocab_vocab.limits import Limits
from natvocab_vocab.server import servicers
from natvocab_vocab.state import State
from natvocab_vocab.store.stream.ledger import LONGEST_LEASE_SECONDS
from natvocab_worker.steps import Chain, Services
from tests.databases import opened

_LATER = count(time.time() + 10**6, LONGEST_LEASE_SECONDS)


class Rig(ExitStack):
    def __init__(self, location, stateless, **limits):
        super().__init__()
        self.database = self.enter_context(opened(location))
        self.state = State(self.database, Limits(**limits))
        self.server = self.enter_context(running(servicers(self.state), Listen())).address
        self.callback(self.state.changes.close)
        self.services = self.enter_context(closing(Services({"vocab": self.server, **stateless})))
        self.client = self.connect("default")
        self.outputs = {}  # stands for Redis

    def connect(self, dataset):
        return self.enter_context(Client(self.server, dataset=dataset, patience=0))

    def chains(self):
        """A chain for every batch, new or not, as if each lease had run out. Advancing one runs a step."""
        return [self._chain(*due) for due in due_batches(self.state, next(_LATER)) or ()]

    def settle(self):
        for _ in range(1000):
            if not (chains := self.chains()):
                return
            for chain in chains:
                list(chain)
        raise AssertionError("The ledger does not empty.")

    def counts(self, client=None):
        return {term.name: term.points for term in (client or self.client).vocabulary().terms}

    def _chain(self, dataset, batch):
        chain = Chain(self.services, dataset, batch, lambda step: self.outputs.get((batch, step)))
        with suppress(Superseded):
            for step in STEPS:
                self.outputs[batch, step] = chain.run(step)
                yield step


def said(annotator, *texts, image="one.jpg", **header):
    """A submission whose marks lie along the diagonal, so that the n-th of each annotator coincide."""
    marks = [Mark(text=text, x=(place + 1) / 10, y=(place + 1) / 10) for place, text in enumerate(texts)]
    return Submission(image=image, annotator=annotator, marks=marks, **header)


def assert_exports_what_build_writes(client, marks, folder, **options):
    built = natvocab.build(marks, **options)
    built.write(folder / "built")
    client.snapshot().result().write(folder / "exported")

    assert differing_files(folder / "built", folder / "exported") == []
    return built


def pages_of(client, method, request):
    """Every page of a List call, each fetched when it is wanted."""
    while True:
        yield (page := client.ask(method, request))
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token
