"""A server's dataset is exported, analysed and verified in parts too."""

import polars as pl

import natvocab
from benchmarks.rigs.servers import differing_files
from natvocab.analysis import ANALYSES
from natvocab_vocab.store.stream import snapshots
from tests.clicks import EXAMPLE


def test_small_parts_give_what_a_build_in_one_does(rig, client, tmp_path, monkeypatch):
    clicks = pl.read_csv(EXAMPLE)
    # The database orders these names in another way, and only some pages have the attribute.
    marks = pl.concat(
        clicks.with_columns(pl.col("id", "image") + end, note=pl.lit(note, pl.String))
        for end, note in (("", None), (" b", "late"), ("!", None))
    )
    built = natvocab.build(marks)
    built.write(tmp_path / "built")
    client.send(marks)
    rig.settle()

    monkeypatch.setenv("NATVOCAB_PART_POINTS", "70")
    monkeypatch.setattr(snapshots, "_PAGE_BYTES", 2_000)
    exported = client.snapshot().result()
    exported.write(tmp_path / "exported")

    assert exported.part_count > 3
    assert differing_files(tmp_path / "built", tmp_path / "exported") == []
    assert client.analyze("annotators").equals(ANALYSES["annotators"].run(built, {}))
    assert not client.verify().drifts
