"""What a request unpacks to, and what piles up in a server over many requests."""

import resource
import subprocess
import sys
from contextlib import ExitStack

import polars as pl
import pytest

from benchmarks.rigs.servers import until
from natvocab.errors import InputError
from natvocab.rpc.channels import natvocab_errors, open_channel
from natvocab.rpc.errors import Busy
from natvocab.rpc.messages.tables import decode_table
from natvocab.rpc.security.credentials import Credentials
from natvocab.v1.annotations_pb2 import SubmitTableRequest
from natvocab.v1.annotations_pb2_grpc import AnnotationsServiceStub
from natvocab.v1.common_pb2 import Mark, Submission, Table
from tests.services.rig import Rig, said
from tests.services.test_crowding import held

LONG = pl.Series(["x" * 1_000_000])
SMALL_BUT_HUGE = {
    "compressed": lambda: (pl.select(a=pl.zeros(40_000_000, pl.Int64)), "zstd"),
    "compressed text": lambda: (pl.DataFrame({"a": ["x" * 300_000_000]}), "lz4"),
    "of the null type": lambda: (pl.select(a=pl.repeat(None, 500_000_000)), None),
    "views of one text": lambda: (pl.DataFrame({"a": LONG.gather([0] * 5_000)}), None),
    "a dictionary": lambda: (pl.DataFrame({"a": LONG.cast(pl.Categorical).gather([0] * 5_000)}), None),
}


def as_table(frame, compression):
    return Table(parts=[frame.write_ipc_stream(None, compression=compression).getvalue()])


@pytest.mark.parametrize("kind", SMALL_BUT_HUGE)
@pytest.mark.slow
def test_a_small_table_that_unpacks_hugely_is_refused(kind):
    table = as_table(*SMALL_BUT_HUGE[kind]())

    with pytest.raises(InputError, match="unpacks"):
        decode_table(table)


@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
def test_an_ordinary_table_is_read_however_it_is_packed_and_a_damaged_one_is_refused(compression):
    frame = pl.DataFrame({"a": ["dog", None] * 500, "b": None, "c": 0.5}).with_columns(
        d=pl.col("a").cast(pl.Categorical)
    )
    (data,) = as_table(frame, compression).parts

    assert decode_table(Table(parts=[data])).equals(frame)
    for damaged in (b"", b"no table", data[:50], data[:-30], data[:8] + b"\xff" * 500):
        with pytest.raises(InputError, match="cannot be read"):
            decode_table(Table(parts=[damaged]))


@pytest.mark.slow
def test_the_requests_under_way_hold_so_many_bytes_and_small_ones_and_other_datasets_pass(
    tmp_path, stateless
):
    part = SubmitTableRequest(marks=Table(parts=[bytes(10 * 2**20)]))
    large = [
        Submission(image="a", annotator="a", marks=[Mark(text="dog", attributes={"note": "x" * 12 * 2**20})])
    ]
    with Rig(str(tmp_path / "natvocab.db"), stateless) as rig:
        rig.connect("other").create_dataset()
        stub = AnnotationsServiceStub(rig.enter_context(open_channel(rig.server, Credentials())))
        with ExitStack() as stack:
            uploads = [stub.SubmitTable.future(held(stack, *[part] * 20)) for _ in range(2)]
            until(lambda: any(one.done() for one in uploads), "an upload to be refused", 30)

            with pytest.raises(Busy, match="bytes of requests"), natvocab_errors(rig.server):
                next(one for one in uploads if one.done()).result()
            assert rig.client.submit([said("ann", "dog")]).counts == {"new": 1}
            assert rig.connect("other").submit(large).counts == {"new": 1}
        until(lambda: all(one.done() for one in uploads), "the uploads to end", 30)
        with ExitStack() as stack:
            upload = stub.SubmitTable.future(held(stack, *[part] * 20))
        with pytest.raises(InputError, match="cannot be read"), natvocab_errors(rig.server):
            upload.result()


PRELUDE = """
import polars as pl
from natvocab.ontology import builtin_ontology
from natvocab.v1 import common_pb2 as pb
from natvocab.vocabulary import frontier, natural_vocabulary, reduce_vocabulary
from natvocab_disambiguator.service import Disambiguator, pb as disambiguator
from natvocab_normalizer.service import Normalizer, pb as normalizer

def normalize(texts=(), **ontology):
    recipe = pb.Recipe(ontology=ontology)
    Normalizer().Normalize(normalizer.NormalizeRequest(texts=texts, recipe=recipe), None)

def flat(classes):
    return pl.select(entity=pl.int_range(classes).cast(str), parent=None, points=1)
"""
# Each fits in one request of 16 MB.
COSTLY = {
    "texts": ("normalize(['dog'] * 3_000_000)", "250,000 texts"),
    "entities": ("normalize(entries=[{'entity': f'{n:x}'} for n in range(1_600_000)])", "500,000 entities"),
    "synonyms": (
        "normalize(entries=[{'entity': 'x', 'synonyms': '|'.join(f'{n:x}' for n in range(2_300_000))}])",
        "1,000,000 synonyms",
    ),
    "a frontier": ("frontier(flat(30_000), 15_000)", "--top"),
    "a reduction": ("reduce_vocabulary(flat(500_000), size=250_000)", "at most 20,000"),
}


@pytest.mark.parametrize("kind", COSTLY)
@pytest.mark.slow
def test_a_request_that_would_take_gigabytes_or_hours_is_refused_within_a_cap(kind):
    call, cause = COSTLY[kind]

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    command = [sys.executable, "-c", PRELUDE + call]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, timeout=120, check=False)

    assert cause in done.stderr.partition("InputError: ")[2], done.stderr[-500:]
