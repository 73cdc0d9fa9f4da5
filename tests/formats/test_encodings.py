# ruff: noqa: RUF001  (Turkish)

import json
from collections import Counter
from contextlib import chdir

import click
import pytest
from click.testing import CliRunner

import natvocab
from benchmarks.code_pages import files, outcome
from natvocab.cli import COMMANDS, main
from natvocab.formats import decoded

POLISH = "image,annotator,text\na.jpg,Michał,żółw\n"


@pytest.mark.slow
def test_no_file_is_misread_and_unicode_is_never_asked_about():
    outcomes = Counter((name.startswith("utf"), outcome(text, name)) for name, text in files(3, (2, 40)))

    assert set(outcomes) == {(True, "right"), (False, "right"), (False, "asked")}


def test_damaged_utf8_is_not_taken_for_a_code_page():
    for text in ("狗和猫和汽车\n" * 99, "большая собака\n" * 99, "crème brûlée\n" * 99):
        with pytest.raises(natvocab.InputError, match="line 100: the text is not UTF-8"):
            decoded(text.encode() + b"\xff\n" + text.encode(), "a.txt")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1250"])
def test_one_letter_at_the_end_of_a_large_file_counts(encoding):
    text = "a.jpg,ann,dog\n" * 50_000 + "żółw"

    assert outcome(text, encoding) == ("right" if encoding == "utf-8" else "asked")


def test_the_question_shows_what_an_answer_would_give(refusal):
    message = refusal("image;annotator;text\na.jpg;José;café table\n".encode("cp1252"))

    assert "line 2" in message and "With --encoding cp1252 it reads 'a.jpg;José;café table'" in message


LABELS = {
    "cp1250": "żółw książka łódź mężczyzna krzesło stół drzewo samochód ręka wąż gęś słońce piłka łóżko "
        "księżyc ciężarówka pociąg światło dziewczynka chłopiec człowiek część ściana "
        "koń ogród łyżka nóż widelec ręcznik poduszka świeca jabłko pomarańcza książę płot góra śnieg",
    "cp1251": "собака кошка дерево машина дом мужчина женщина велосипед стул стол окно яблоко Мяч",
    "cp1253": "σκύλος γάτα δέντρο αυτοκίνητο σπίτι άνδρας γυναίκα ποδήλατο καρέκλα τραπέζι παράθυρο",
    "cp1254": "köpek ağaç kadın çocuk kuş güneş çiçek ayakkabı gözlük şişe bıçak kaşık kapı yıldız dağ "
        "balık uçak köprü ışık öğrenci yağmur çanta gömlek",
    "cp932": "犬 猫 おもちゃ 大きな木 自転車 テーブル 椅子 男の人 女の人 窓 りんご バス",
}  # fmt: skip
FORMS = {
    "a.csv": ("image,text,x,y\n", "{0}.jpg,{1},0.{0},0.5\n", ""),
    "a.jsonl": ("", '{{"image": "{0}.jpg", "text": "{1}"}}\n', ""),
    "a.xml": ("<annotations>", '<image name="{0}" width="9" height="9"><points label="{1}" points="1,1"/>'
        "</image>", "</annotations>"),
}  # fmt: skip


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("encoding", LABELS)
def test_ordinary_labels_are_read_and_the_guess_is_named(load, encoding, name):
    (start, row, end), labels = FORMS[name], LABELS[encoding].split() * 20
    content = start + "".join(row.format(*one) for one in enumerate(labels)) + end

    read = load(content.encode(encoding), name)

    assert read.marks["text"].to_list() == labels
    assert "If letters look wrong, pass --encoding" in read.notes[-1]


def test_code_pages_that_differ_in_one_letter_are_not_confused():
    czech = "kočka dům žena člověk stůl židle auto pták květina řeka město dítě kůň měsíc večeře příbor"
    for encoding in ("cp1250", "iso8859_2"):
        for last in ("koš", "myš", "šál", "loď", "ťuhýk"):
            assert outcome(f"{czech} {last}".replace("ž", "z"), encoding) != "misread"
    for words in ("виїзд боєць воєнний ґава собака будинок", "собака кошка дерево машина стол окно Яблоко"):
        assert outcome(words, "cp1251") != "misread"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", POLISH),
        ("a.txt", "żółw\n"),
        ("a.jsonl", '{"image": "a", "text": "żółw"}\n'),
        ("a.json", json.dumps({
            "images": [{"id": 1, "width": 9, "height": 9}], "categories": [{"id": 1, "name": "żółw"}],
            "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 4, 4]}]}, ensure_ascii=False)),
        ("a.xml", '<annotations><image name="a" width="9" height="9"><points label="żółw" points="1,1"/>'
            "</image></annotations>"),
    ],
)  # fmt: skip
def test_every_kind_of_input_asks_and_takes_the_answer(load, refusal, name, content):
    assert "--encoding" in refusal(content.encode("cp1250"), name)
    assert load(content.encode("cp1250"), name, encoding="cp1250").marks["text"].to_list() == ["żółw"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "żółw\n"),
        ("a.csv", "name,parent\nżółw,\n"),
        ("a.yaml", "names: [żółw]\n"),
        ("a.json", '["żółw"]'),
        ("a.rdf", '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" '
            'xmlns:s="http://www.w3.org/2004/02/skos/core#"><s:Concept rdf:about="urn:a">'
            "<s:prefLabel>żółw</s:prefLabel></s:Concept></rdf:RDF>"),
    ],
)  # fmt: skip
def test_so_does_every_kind_of_class_list(save, name, content):
    path = save(content.encode("cp1250"), name)

    with pytest.raises(natvocab.InputError, match='encoding="NAME"'):
        natvocab.read_classes(path)
    assert natvocab.read_classes(path, encoding="cp1250").classes["name"].to_list() == ["żółw"]
    if name == "a.rdf":
        path = save(f'<?xml version="1.0" encoding="ISO-8859-2"?>{content}'.encode("iso8859_2"), name)
        assert natvocab.read_classes(path).classes["name"].to_list() == ["żółw"]


@pytest.mark.slow
def test_the_option_holds_for_every_file_of_a_command_but_those_in_unicode(save, tmp_path):
    save(POLISH.encode("cp1250"), "marks.csv")
    save("entity,name,parent\nmy:turtle,żółw błotny,n01662784\n".encode("cp1250"), "ontology.csv")
    save("text,entity\nżółw,my:turtle\n", "overrides.csv")
    command = "build marks.csv --ontology ontology.csv --overrides overrides.csv --out out --encoding cp1250"

    with chdir(tmp_path):
        result = CliRunner().invoke(main, command.split())

    assert result.exit_code == 0, result.output
    points = natvocab.load(tmp_path / "out").points
    assert points.select("annotator", "entity", "name").rows() == [("Michał", "my:turtle", "żółw błotny")]
    with pytest.raises(natvocab.InputError, match="not UTF-8"):  # the option ended with its command
        decoded(POLISH.encode("cp1250"), "a.csv")


@pytest.mark.parametrize("name", ["klingon", "base64", ""])
def test_an_unknown_encoding_is_refused(refusal, name):
    assert "There is no encoding" in refusal(POLISH, encoding=name)


def test_every_command_that_reads_peoples_files_has_the_option():
    reading = {"files", "file", "sources", "classes", "overrides", "ontology", "boxes"}
    commands = [main.get_command(click.Context(main), name) for name in COMMANDS if name != "restore"]
    for command in commands:
        commands += getattr(command, "commands", {}).values()
        paths = {one.name for one in command.params if isinstance(one.type, click.Path)}
        assert not paths & reading or "encoding" in {one.name for one in command.params}, command.name
