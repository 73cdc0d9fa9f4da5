import json
import sys

import polars as pl
import pytest
from click.testing import CliRunner

import natvocab
from natvocab.cli import main
from natvocab.formats.writers.folder import RECORD
from natvocab.vision import IMAGE_MODELS
from natvocab.vision.sources import ImageSources
from tests.vision.pictures import needs_extra


@pytest.fixture
def run(tiles, cache, monkeypatch):
    monkeypatch.chdir(tiles)
    monkeypatch.setenv("NATVOCAB_CACHE", str(cache))
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    "line", ["refine marks.csv --out out", "zero-shot evaluate marks.csv", "up --data data --images ."]
)
def test_without_the_extra_the_message_says_how_to_install_it(run, monkeypatch, line):
    monkeypatch.setitem(sys.modules, "torch", None)

    done = run(line)

    assert done.exit_code == 1
    assert "pip install '.[vision]'" in done.output


@needs_extra
@pytest.mark.parametrize("method", ["default", "paper"])
def test_refine_suggests_each_tiles_pattern(run, tiles, method):
    done = run(f"refine marks.csv --out out --ontology ontology.csv --evaluate --method {method}")

    table = pl.read_csv(tiles / "out/refinements.csv", infer_schema=False)
    assert done.exit_code == 0
    assert table.columns == ["id", "entity", "suggested", "confidence", "accepted"]
    assert table.select("id", "entity", "suggested").rows() == [
        (f"{kind}-{number}", "t:tile", f"t:{kind}") for kind in ("dotted", "striped") for number in (12, 13)
    ]
    assert "true" in table["accepted"]
    assert json.loads((tiles / "out/refinement-evaluation.json").read_text())["accuracy"] == 1
    assert (tiles / "out/refinement-evaluation.svg").exists()


@needs_extra
def test_refine_offers_a_listed_class_that_has_no_examples(run, tiles):
    pl.read_csv("marks.csv").filter(text="tile").write_csv("some.csv")
    (tiles / "classes.txt").write_text("Striped tile\nPolka-dot tile\nzebra\n")

    run("refine some.csv --classes classes.txt --out out")

    table = pl.read_csv(tiles / "out/refinements-explained.csv")
    assert table["suggested_name"].to_list() == ["Polka-dot tile"] * 2 + ["Striped tile"] * 2


@needs_extra
def test_predicting_needs_no_training_unless_the_model_cannot_read(run, tiles):
    (tiles / "classes.txt").write_text("Striped tile\nPolka-dot tile\n")
    line = "zero-shot predict marks.csv --top 1 --out out"

    run(f"{line} --classes classes.txt")

    names = pl.read_csv(tiles / "out/predictions.csv")["name"]
    assert names.to_list() == ["Polka-dot tile"] * 14 + ["Striped tile"] * 14
    assert "--class or --classes" in run(line).stderr
    assert "cannot read the classes' names" in run(f"{line} --class dog --method paper").stderr


@needs_extra
def test_a_saved_model_brings_its_own_weights_and_patches_to_the_library(run, tiles, cache):
    from natvocab.vision.embedder import Embedder
    from natvocab.vision.zero_shot import Study
    from natvocab.vision.zero_shot.model import ZeroShotModel

    given = "marks.csv --ontology ontology.csv"
    run(f"zero-shot train {given} --out m.safetensors --image-model {IMAGE_MODELS['paper']} --patch-size 120")
    run(f"zero-shot predict {given} --model m.safetensors --out out")

    with Embedder(ImageSources([tiles]), cache=cache) as embedder:
        study = Study(natvocab.build("marks.csv", ontology="ontology.csv"), embedder)
        assert study.predict(ZeroShotModel.load("m.safetensors")).equals(pl.read_csv("out/predictions.csv"))


@needs_extra
def test_the_library_gives_the_papers_method_its_patches(run, tiles, cache):
    from natvocab.vision.embedder import Embedder
    from natvocab.vision.zero_shot import Study

    result = natvocab.build("marks.csv", ontology="ontology.csv", method="paper")
    with Embedder(ImageSources([tiles]), model=IMAGE_MODELS["paper"], cache=cache) as embedder:
        assert Study(result, embedder).train().card.patch_size == 120


@needs_extra
def test_refine_reports_a_missing_image_and_goes_on(run, tiles):
    (tiles / "dotted-12.png").unlink()

    done = run("refine marks.csv --out out --ontology ontology.csv")

    assert "dotted-12.png: There is no such file." in done.stderr
    assert pl.read_csv(tiles / "out/refinements.csv")["id"].to_list() == [
        "dotted-13",
        "striped-12",
        "striped-13",
    ]
    assert pl.read_csv(tiles / "out/skipped-images.csv")["points"].to_list() == [1]


@needs_extra
def test_images_outside_the_files_folder_must_be_allowed(run, tiles):
    (tiles / "lists").mkdir()
    pl.read_csv("marks.csv").with_columns(image_uri="../" + pl.col("image_uri")).write_csv("lists/marks.csv")
    line = "refine lists/marks.csv --out out --ontology ontology.csv"

    assert "Allow its folder, host or bucket with --images" in run(line).stderr
    assert run(f"{line} --images .").exit_code == 0


@needs_extra
def test_labels_without_kinds_leave_nothing_to_refine(run, tiles):
    pl.read_csv("marks.csv").with_columns(text=pl.lit("dog")).write_csv("dogs.csv")

    assert "nothing to suggest" in run("refine dogs.csv --out out").output
    assert (tiles / "out/refinements.csv").read_text() == "id,entity,suggested,confidence,accepted\n"


@needs_extra
@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_saved_zero_shot_model_predicts_and_is_evaluated(run, tiles, method):
    (tiles / "unseen.txt").write_text("tile\n")
    given = "marks.csv --ontology ontology.csv"

    trained = run(f"zero-shot train {given} --unseen unseen.txt --out m.safetensors --method {method}")
    run(f"zero-shot predict {given} --model m.safetensors --top 1 --out out")
    evaluated = run(f"zero-shot evaluate {given} --model m.safetensors --csv")

    assert "Learned 2 classes" in trained.output
    predictions = pl.read_csv(tiles / "out/predictions.csv")
    assert predictions["class"].to_list() == ["t:dotted"] * 14 + ["t:striped"] * 14
    assert pl.read_csv(evaluated.stdout.encode()).select("classes", "points").rows() == [(1, 4), (3, 4)]
    assert (
        "other weights or patches"
        in run(f"zero-shot evaluate {given} --model m.safetensors --patch-size 60").stderr
    )


@needs_extra
@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("refine --evaluate --out out", "out/refinements.csv"),
        ("zero-shot train --out out/m.safetensors", "out/m.safetensors"),
        ("zero-shot predict --model m.safetensors --out out", "out/predictions.csv"),
    ],
)
def test_a_command_replaces_only_its_own_unchanged_files(run, tiles, command, name):
    given = "marks.csv --ontology ontology.csv"
    (tiles / "dotted-12.png").unlink()
    run(f"zero-shot train {given} --out m.safetensors")
    run(f"build {given} --out out")
    assert run(f"{command} {given}").exit_code == 0
    (tiles / "out" / RECORD).unlink()  # as the first release left it
    assert [run(f"{command} {given}").exit_code for _ in range(2)] == [0, 0]

    written = (tiles / name).read_bytes()
    (tiles / name).write_bytes(written + b"mine")
    assert f"{name}: changed since" in run(f"{command} {given}").stderr
    assert (tiles / name).read_bytes() == written + b"mine"

    (tiles / name).write_bytes(written)
    run("build marks.csv --out out")
    assert (tiles / name).exists() == name.endswith("safetensors")


@needs_extra
def test_zero_shot_loses_no_skipped_image(run, tiles):
    given = "marks.csv --ontology ontology.csv"
    for number in range(7):
        (tiles / f"dotted-{number}.png").unlink()

    trained = run(f"zero-shot train {given} --out m.safetensors")
    predicted = run(f"zero-shot predict {given} --model m.safetensors --out out")

    assert trained.stderr.count("There is no such file") == 7
    assert "predictions-skipped.csv lists them all" in predicted.stderr
    assert len(pl.read_csv(tiles / "out/predictions-skipped.csv")) == 7


@needs_extra
def test_a_class_that_was_learned_under_a_broader_one_is_not_unseen(run, tiles):
    names = {"striped tile": "poodle", "dotted tile": "cat", "tile": "horse"}
    pl.read_csv("marks.csv").with_columns(pl.col("text").replace(names)).write_csv("animals.csv")
    (tiles / "vocabulary.txt").write_text("dog\ncat\n")

    run("zero-shot train animals.csv --vocabulary vocabulary.txt --out m.safetensors")
    evaluated = run("zero-shot evaluate animals.csv --model m.safetensors --csv")

    assert pl.read_csv(evaluated.stdout.encode()).select("classes", "points").rows() == [(1, 4), (3, 4)]


@needs_extra
@pytest.mark.parametrize("command", ["evaluate", "predict --out out"])
def test_a_models_own_classes_need_the_ontology_that_it_was_trained_with(run, command):
    run("zero-shot train marks.csv --ontology ontology.csv --out m.safetensors")

    assert "Give the --ontology" in run(f"zero-shot {command} marks.csv --model m.safetensors").stderr


@needs_extra
def test_a_file_that_is_no_model_is_refused(run):
    assert "not a zero-shot model" in run("zero-shot predict marks.csv --model marks.csv --out out").stderr


@needs_extra
def test_audit_finds_the_mislabelled_tile_and_build_takes_the_correction(run, tiles):
    marks = pl.read_csv("marks.csv")
    texts = pl.when(id="dotted-0").then(pl.lit("striped tile")).otherwise("text")
    marks.with_columns(text=texts, id=pl.col("id").replace("dotted-0", "<b>")).write_csv("marks.csv")

    done = run("audit marks.csv --out out --ontology ontology.csv")
    built = run("build marks.csv --out out --ontology ontology.csv --overrides out/audit-overrides.csv")

    table = pl.read_csv("out/audit.csv")
    assert table.columns == ["id", "entity", "finding", "suggested", "confidence"]
    assert table.drop("confidence").rows() == [("<b>", "t:striped", "mismatch", "t:dotted")]
    assert "striped tile → dotted tile: 1" in done.output
    page = (tiles / "out/audit.html").read_text(encoding="utf-8")
    assert "base64,/9j/" in page
    assert "&lt;b&gt;" in page
    assert built.exit_code == 0
    assert pl.read_csv("out/points.csv").filter(id="<b>")["entity"].item() == "t:dotted"


@needs_extra
def test_audit_refuses_a_model_that_cannot_read(run):
    done = run("audit marks.csv --out out --image-model facebook/dinov2-small")

    assert done.exit_code == 1
    assert "needs an image-text model" in done.output
