import numpy as np
import polars as pl

from natvocab.vision import collection
from natvocab.vision.collection import Collection
from natvocab.vision.features import PROBLEM_SCHEMA, Embeddings, Features


def numbered(count, asked):
    """Points of entity 0, but for ten of entity 1. Features are a point's number, and 7 cannot be used."""

    def embed(marks):
        asked.append(len(marks))
        numbers = marks["id"].cast(int).to_numpy()
        problems = [("7", "Gone.", False) if one == 7 else (None,) * 3 for one in numbers]
        vectors = np.c_[numbers, np.full((len(marks), 3), 100)].astype(np.float16)
        return Embeddings(Features(vectors, (2, 1, 1)), pl.DataFrame(problems, PROBLEM_SCHEMA, orient="row"))

    names = [str(number) for number in range(count)]
    marks = pl.DataFrame({"id": names, "image": names, "image_uri": names})
    return Collection(marks, (np.arange(count) < 10).astype(np.int32), embed)


def test_a_sample_is_bounded_spares_rare_entities_and_mostly_outlasts_new_points():
    before, after = (numbered(count, []).examples(np.ones(count, bool), most=110) for count in (1_000, 1_100))

    assert np.bincount(before.entity).tolist() == [100, 9]
    assert np.isin(before.features.vectors[:, 0], after.features.vectors[:, 0]).mean() > 0.8


def test_the_nearest_are_found_across_chunks_and_a_skipped_point_counts_once(monkeypatch):
    monkeypatch.setattr(collection, "CHUNK", 16)
    points, everything = numbered(100, asked := []), np.ones(100, bool)
    wanted = Features(np.array([[50.2, 100, 0, 0], [7.2, 100, 0, 0]], np.float16), (2, 1, 1))

    for _ in range(2):
        assert points.most_similar(wanted, everything, top=2)[0].tolist() == [[50, 51], [8, 6]]

    assert max(asked) == 16
    assert points.skipped.select("image_uri", "points").rows() == [("7", 1)]
