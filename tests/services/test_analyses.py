import time
from itertools import count

import polars as pl
import pytest
from click.testing import CliRunner

import natvocab
from natvocab.analysis import ANALYSES
from natvocab.cli import main
from natvocab.errors import InputError
from natvocab.formats import read_marks
from natvocab.report import render_report
from natvocab.rpc.channels import natvocab_errors, open_channel
from natvocab.rpc.errors import NotFound
from natvocab.v1 import vocabulary_pb2 as pb
from natvocab.v1.annotations_pb2 import Deletion
from natvocab.v1.common_pb2 import Table
from natvocab.v1.vocabulary_pb2_grpc import VocabularyServiceStub
from natvocab_vocab.api import vocabulary
from tests.analysis.samples import rich_marks, side_tables
from tests.services.rig import Rig, said

OPTIONS = {
    "by": "country", "where": "country=IN", "names": "entity", "min_count": 1, "std": True, "top": 3,
    "size": 3, "sizes": [2, 4], "alpha": 0.0, "keep": ["book"], "bar": "dog", "k": 1, "max_occluded": 1,
    "max_unclear": 0, "max_plural": 0.5, "min_area": 0.0, "max_area": 0.5, "cap": 2, "seed": 7,
}  # fmt: skip


@pytest.fixture
def stub(rig):
    with open_channel(rig.server) as channel:
        yield VocabularyServiceStub(channel)


@pytest.mark.slow
def test_every_analysis_gives_what_a_build_gives(rig, client):
    client.send(read_marks([rich_marks()]).marks)
    rig.settle()
    built, options = natvocab.build(rich_marks()), OPTIONS | side_tables()

    for name, analysis in ANALYSES.items():
        own = analysis.own(options)
        assert set(own) == set(analysis.options)
        assert client.analyze(name, **own).equals(analysis.run(built, own)), name


def test_an_analysis_follows_the_live_annotations(rig, client):
    assert client.analyze("statistics")["objects"].to_list() == [0]
    client.submit([said("ann", "dog"), said("bob", "puppy")])
    rig.settle()
    assert client.analyze("responses", min_count=1)["name"].to_list() == ["dog", "puppy"]

    client.delete([Deletion(image="one.jpg", annotator="bob")])
    rig.settle()

    assert client.analyze("responses", min_count=1)["name"].to_list() == ["dog"]


def test_a_command_reads_its_files_itself_and_asks_the_server(rig, client, tmp_path):
    client.send(read_marks([rich_marks()]).marks)
    rig.settle()
    (tmp_path / "mine.txt").write_text("dog\n")
    options = ["--against", tmp_path / "mine.txt", "--report", tmp_path / "page.html", "--csv"]

    outcome = CliRunner().invoke(main, ["compare", "--server", rig.server, *map(str, options)])

    built = natvocab.build(rich_marks())
    assert outcome.stdout == ANALYSES["compare"].run(built, {"against": tmp_path / "mine.txt"}).write_csv()
    assert (tmp_path / "page.html").read_bytes().decode() == render_report(
        built, against=tmp_path / "mine.txt"
    )


def test_other_languages_can_list_the_analyses_and_get_csv(rig, client, stub):
    client.submit([said("ann", "=dog"), said("bob", "=dog")])
    rig.settle()

    listed = {one.name: one for one in stub.ListAnalyses(pb.ListAnalysesRequest()).analyses}
    answer = stub.Analyze(iter([pb.AnalyzeRequest(analysis="responses", csv=True)]))

    assert list(listed) == list(ANALYSES) and listed["compare"].required == ["against"]
    assert answer.csv.splitlines()[1] == "one.jpg,o1,'=dog,2,1.0,true"


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"analysis": "tea-leaves"}, InputError, "no analysis 'tea-leaves'"),
        ({"analysis": "funnel", "size": 3}, InputError, "no use for --size"),
        ({"analysis": "compare"}, InputError, "needs --against"),
        ({"analysis": "naming", "min_count": 0}, InputError, "--min-count is 0"),
        ({"analysis": "compare", "against": Table(parts=[b"classes.txt"])}, InputError, "cannot be read"),
        ({"analysis": "funnel", "dataset": "absent"}, NotFound, "no dataset"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(rig, stub, fields, error, message):
    with pytest.raises(error, match=message), natvocab_errors(rig.server):
        stub.Analyze(iter([pb.AnalyzeRequest(**fields)]))


def test_a_table_larger_than_one_message_arrives_whole(rig, client):
    client.submit([said("ann", "dog")])
    rig.settle()
    labels = pl.DataFrame(
        {"image": [*(f"{number:0999}" for number in range(20_000)), "one.jpg"], "name": "dog"}
    )

    assert client.analyze("precision", labels=labels).row(0) == ("labels", "1", 1, 1)


def test_a_dataset_too_large_for_the_server_s_memory_is_refused(tmp_path, stateless):
    with Rig(str(tmp_path / "natvocab.db"), stateless, analysis_points=2) as rig:
        rig.client.submit([said("ann", "dog"), said("bob", "dog")])
        rig.settle()
        assert rig.client.analyze("naming")["objects"][0] == 1

        rig.client.submit([said("eve", "dog")])

        with pytest.raises(InputError, match="has 3 points, and the server analyses at most 2"):
            rig.client.analyze("naming")


@pytest.mark.slow
def test_a_result_in_use_is_kept_and_an_idle_one_is_not(monkeypatch):
    monkeypatch.setattr(vocabulary, "_KEPT_SECONDS", 2.0)
    latest, reads = vocabulary.LatestResult(), count()
    answers = []
    for pause in (0.6, 0.6, 0.6, 0.6, 3.5, 0):
        answers.append(latest.of("pets", lambda: next(reads)))
        time.sleep(pause)

    assert answers == [0, 0, 0, 0, 0, 1]
