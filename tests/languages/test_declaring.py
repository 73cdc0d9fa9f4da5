"""Where a mark's language comes from, and what happens without one."""

import subprocess
import sys

import polars as pl
import pytest
from click.testing import CliRunner

import natvocab
from natvocab.cli import main
from tests.clicks import answers, images, meant, objects
from tests.docs.pages import ROOT

GERMAN = ["Hund", "Katze", "Fahrrad", "Löffel", "Boot", "Rock", "Hut"]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_a_row_declares_its_own_language_and_the_option_that_of_the_rest(tmp_path):
    (tmp_path / "in.csv").write_text("image,text,Language\na,Boot,en-GB\nb,Boot,\nc,Boot,DE\n")

    assert run("build", tmp_path / "in.csv", "--language", "de_DE", "--out", tmp_path / "out").exit_code == 0

    points = natvocab.load(tmp_path / "out").points
    assert points.select("name", "language").rows() == [
        ("boot", "en-GB"),
        ("Boot (boat)", "de"),
        ("Boot (boat)", "DE"),
    ]
    assert "German" in run("explain", "--point", points["id"][1], tmp_path / "out").output


def test_a_list_of_names_may_have_a_language_under_any_header():
    table = pl.DataFrame({"text": ["gat", "Boot"], "lang": ["ca", "de"]})

    assert meant(natvocab.build(table, columns={"language": "lang"}))["name"].to_list() == ["cat", "boat"]


def test_an_unknown_code_gets_the_known_ones(tmp_path):
    (tmp_path / "in.csv").write_text("image,text,language\na,dog,en\nb,koira,fi\n")

    in_a_row = run("build", tmp_path / "in.csv", "--out", tmp_path / "out")
    as_an_option = run("explain", "--language", "fi", "koira")

    for done in (in_a_row, as_an_option):
        assert done.exit_code
        assert "'fi'" in done.output
        assert "ar, ca, cs, de, en" in " ".join(done.output.split())
    assert len(natvocab.build(tmp_path / "in.csv", skip_bad=True).points) == 1


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ("pan tomate sal", "bread tomato salt"),
        ("main pied bras dent", "hand foot arm tooth"),
        ("Hund Baum Boot", "dog tree boat"),
        ("Güneş", "sun"),
        ("собака", "dog"),
        ("ねこ 自転車", "cat bicycle"),
        ("猫 自行车", "cat bicycle"),
    ],
)
def test_a_submission_gives_its_language_away(words, names):
    assert answers(images([[word] for word in words.split()]), "name") == names.split()


def test_the_others_on_an_image_show_the_language_of_a_single_word():
    assert answers(objects(["gat", "gat", "gata"]), "name") == ["cat"] * 3
    assert answers(objects(["Boot", "Segelboot", "Schiff"]), "name")[0] == "boat"


def test_a_detected_language_is_a_guess_and_goes_to_review():
    table = images([["Hund"], ["Katze"]])

    assert set(natvocab.build(table).review["text"]) == {"hund", "katze"}
    assert natvocab.build(table, language="de").review.is_empty()


def test_an_english_submission_stays_english_beside_a_spanish_one():
    table = images([["pan", "pan"], ["perro", "stove"], ["silla", "chair"]])

    assert answers(table, "name") == ["bread", "pan", "dog", "stove", "chair", "chair"]


def test_a_typo_that_is_a_foreign_word_stays_a_typo_among_english_names():
    assert answers(objects(["sopa", "sofa", "sofa", "couch"]), "name")[0] == "couch"


def test_many_people_do_not_make_an_english_word_foreign():
    assert set(answers(objects(["pan"] * 30), "name")) == {"pan"}


def test_words_that_their_images_leave_open_stop_the_build_and_name_the_language():
    with pytest.raises(natvocab.InputError, match=r"(?s)looks like German.*'Boot'.*language.? de"):
        natvocab.map_names(GERMAN)

    assert natvocab.map_names(GERMAN, language="de")["name"].to_list()[-3:] == ["boat", "skirt", "hat"]
    assert natvocab.map_names(GERMAN, language="en")["name"].to_list()[-3:] == ["boot", "rock", "hut"]


def test_a_few_such_words_in_a_large_english_collection_get_a_note():
    texts = [*GERMAN, *["chair", "window", "tree"] * 400]
    table = pl.DataFrame({"text": texts, "annotator": ["uwe"] * len(GERMAN) + ["ann"] * 1200})

    notes = natvocab.build(table.with_row_index("image")).notes

    assert any("looks like German" in note for note in notes)
    assert not any("\n" in note for note in notes)  # which a terminal would show spelled out


def test_an_english_build_opens_no_other_lexicon():
    program = (
        "import sys, natvocab; from natvocab.normalize.multilingual.lexicon import lexicon_of\n"
        f"natvocab.build({str(ROOT / 'examples/clicks.csv')!r}).review\n"
        "print(lexicon_of.cache_info().currsize, {'rapidfuzz', 'snowballstemmer'} & set(sys.modules))\n"
        "natvocab.map_names(['Hund'], language='de'); print(lexicon_of.cache_info().currsize)"
    )

    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)

    assert done.stdout.splitlines() == ["0 set()", "1"]


def test_a_class_list_is_read_in_its_own_language():
    classes = ["Hammer", "Zange", "Säge", "Leiter", "Eimer", "Nagel", "Schraube", "Handschuh"]

    german = natvocab.map_names(
        ["Engel", "Strauch", "Salbei", "rote Zangen", "Nägel"], classes, language="de"
    )

    assert german["cast_name"].to_list() == [None, None, None, "Zange", "Nagel"]
    assert natvocab.map_names(["pail", "angel"], classes)["cast_name"].to_list() == ["Eimer", None]


def test_a_word_that_spells_a_class_only_without_its_accents_is_not_that_class():
    mapped = natvocab.map_names(["Bär", "Säge"], ["sage", "bar", "boot"], language="de")

    assert mapped["cast_name"].to_list() == [None, None]
