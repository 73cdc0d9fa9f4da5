import polars as pl
import pytest

from natvocab import analysis
from natvocab.errors import InputError
from tests.analysis.samples import answers, built, work


def flagged(image, flag, times):
    return [
        {**row, "annotator": f"f{row['annotator']}"} for row in answers(image, "," * (times - 1), flag=flag)
    ]


def box(side):
    return {"x_min": 0.0, "y_min": 0.0, "x_max": side, "y_max": 1.0}


def test_each_of_the_four_rules_drops_an_object_and_says_so():
    result = built(
        answers("fine", "dog,dog,dog,dog,animal,dogs", reference="puppy"),
        flagged("fine", "bbox", 2),
        answers("hidden", "dog", reference="dog"),
        flagged("hidden", "occlusion", 1),
        answers("vague", "dog", reference="dog"),
        flagged("vague", "Box is unclear", 3),
        answers("pack", "dog,dog,dog,dog,black dogs", reference="dog"),
        answers("wearer", "person,person,men", reference="jacket"),
        answers("tie", "man,shirt", reference="jacket"),
    )

    table = analysis.prune(result)

    assert table["image", "keep", "reason"].rows() == [
        ("hidden", False, "occluded"),
        ("pack", False, "plural"),
        ("vague", False, "unclear"),
        ("wearer", False, "plural, domain"),
        ("fine", True, None),
        ("tie", True, None),
    ]


def test_domains_can_come_from_a_file(tmp_path):
    result = built(answers("a", "cat,cat", reference="dog"))
    (tmp_path / "domains.csv").write_text("domain,name\ncanine,dog\nfeline,cat\n")
    (tmp_path / "bad.csv").write_text("domain,name\ncanine,dog\nodd,qzxv\n")

    assert analysis.prune(result)["keep"][0]
    assert analysis.prune(result, domains=tmp_path / "domains.csv")["reason"][0] == "domain"
    with pytest.raises(InputError, match="row 3: 'qzxv' is no entity"):
        analysis.prune(result, domains=tmp_path / "bad.csv")


def test_the_nearest_seed_gives_the_domain():
    domains = pl.DataFrame({"domain": ["wild", "pets", "again"], "name": ["animal", "dog", "dog"]})
    result = built(answers("a", "poodle", **box(0.5)), answers("b", "zebra", **box(0.5)))

    assert dict(analysis.sample(result, domains=domains)["name", "domain"].rows()) == {
        "poodle": "pets",
        "zebra": "wild",
    }


def test_only_large_boxes_with_a_singular_one_word_name_under_a_seed_are_sampled():
    cases = [("beagle", 0.5), ("dogs", 0.5), ("pink bird", 0.5), ("sky", 0.5), ("cat", 0.1), ("horse", 0.95)]

    table = analysis.sample(built(*(answers(name, name, **box(side)) for name, side in cases)))

    assert table["name", "domain", "area"].rows() == [("beagle", "animals_plants", 0.5)]


def test_a_name_is_capped_a_common_one_at_twice_that_and_an_image_gives_one_object():
    result = built(
        *(work(f"dog{image}", "ann", "dog,dog", **box(0.5)) for image in range(20)),
        *(work(f"cat{image}", "ann", "cat", **box(0.5)) for image in range(8)),
    )

    first, again, other = (analysis.sample(result, cap=5, seed=seed) for seed in (0, 0, 1))

    assert dict(first.group_by("name").agg(pl.n_unique("image")).rows()) == {"dog": 10, "cat": 5}
    assert len(first) == 15 and first.equals(again) and not first.equals(other)


def test_sampling_without_boxes_is_refused():
    with pytest.raises(InputError, match="with boxes"):
        analysis.sample(built(answers("a", "dog")))
