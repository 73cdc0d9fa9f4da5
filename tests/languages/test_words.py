"""Strings in a declared language."""

import csv

import polars as pl
import pytest

import natvocab
from natvocab.languages import LANGUAGES, code_of
from natvocab.normalize import normalize
from natvocab.normalize.multilingual.detection import CODES
from natvocab.normalize.multilingual.grammar import rules
from natvocab.ontology import builtin_ontology
from natvocab.settings import Settings
from scripts.language_sources import TRANSLATIONS
from tests.clicks import DOG, answers, objects


def names(language, *texts, column="name"):
    return natvocab.map_names(texts, language=language)[column].to_list()


def test_people_who_type_in_different_languages_meet_in_one_class():
    words = (
        "ar:كلب ca:gos cs:pes de:Hund en:dog es:perro fr:chien hi:कुत्ता id:anjing it:cane ja:犬 ko:개 nl:hond "
        "pl:pies pt:cachorro ru:собака sv:hund tr:Köpek uk:пес vi:chó zh:狗"
    )
    codes, texts = zip(*(pair.split(":") for pair in words.split()), strict=True)

    result = natvocab.build(objects(list(texts)).with_columns(language=pl.Series(codes)))

    assert set(codes) == set(LANGUAGES) == {"en", *CODES} == {"en", *rules()}
    assert result.vocabulary.filter(pl.col("points") > 0).select("entity", "points").rows() == [(DOG, 21)]
    assert result.objects["entity"].to_list() == [DOG]


@pytest.mark.parametrize(
    ("language", "text", "name"),
    [
        ("de", "Boot", "boat"), ("ca", "gat", "cat"), ("tr", "Güneş", "sun"), ("es", "pan", "bread"),
        # Inflection
        ("de", "Bäume", "tree"), ("es", "camiones", "truck"), ("it", "cavalli", "horse"),
        ("ru", "собаки", "dog"), ("tr", "kediler", "cat"), ("sv", "hundarna", "dog"), ("pl", "koty", "cat"),
        ("ar", "الكلب", "dog"), ("hi", "कुत्ते", "dog"), ("ko", "고양이들", "cat"), ("nl", "hondje", "dog"),
        ("es", "lápices", "pencil"), ("pt", "limões", "lemon"), ("hi", "लड़कियाँ", "girl"),
        ("ar", "سيارات", "car"), ("nl", "auto's", "car"),
        # Articles, measure words and other nouns
        ("fr", "l'arbre", "tree"), ("es", "una foto de un gato negro", "cat"),
        ("fr", "une pomme de terre", "potato"),
        ("de", "ein kleiner Hund mit Ball", "dog"), ("zh", "一只猫", "cat"), ("zh", "三辆自行车", "bicycle"),
        ("vi", "một con mèo đen", "cat"), ("id", "seekor kucing hitam", "cat"),
        ("ko", "고양이 한 마리", "cat"),
        ("ru", "большая собака на диване", "dog"), ("tr", "iki siyah kedi", "cat"),
        ("ko", "책상 위의 컵", "cup"), ("vi", "con chó", "dog"), ("es", "rebanada de pizza", "pizza"),
        # Compounds, and scripts without spaces
        ("de", "Lieblingsgiraffe", "giraffe"), ("sv", "favoritzebra", "zebra"), ("ja", "黒い猫", "cat"),
        ("zh", "穿红衣服的女人", "woman"), ("zh", "女人在打网球", "woman"), ("ja", "二匹の犬", "dog"),
        # Other spellings
        ("ja", "ねこ", "cat"), ("ja", "ネコ", "cat"), ("ja", "ﾈｺ", "cat"), ("zh", "長頸鹿", "giraffe"),
        ("de", "Loeffel", "spoon"), ("tr", "KAŞIK", "spoon"), ("tr", "kasik", "spoon"),
        ("ru", "самолет", "airplane"),
        # Labels
        ("es", "Muebles > Sillas", "chair"), ("de", "dog.n.01", "dog"),
        # Typos and loans
        ("de", "Schmeterling", "butterfly"), ("ru", "велосепед", "bicycle"),
        ("cs", "smartwatch", "smartwatch"),
    ],
)  # fmt: skip
def test_a_name_is_found_however_it_is_put(language, text, name):
    assert names(language, text) == [name]


def test_accents_tell_words_apart():
    assert names("vi", "dừa", "dưa", "dứa") == ["coconut", "melon", "pineapple"]


def test_a_word_in_brackets_chooses_among_words_that_sound_alike():
    assert names("ja", "ハナ（鼻）", "ハナ（花）") == ["nose", "flower"]  # noqa: RUF001


def test_what_names_nothing_gets_no_entity():
    statuses = names("de", "weiß nicht", "idk", "123", "schnell", "Xqzwrtl", column="status")

    assert statuses == ["no-answer", "no-answer", "code", *["unrecognized"] * 2]


def test_the_other_names_of_an_object_choose_a_sense_across_languages():
    table = objects(["Schloss", "castle", "fortress"], ["Schloss", "padlock", "lock"])
    table = table.with_columns(language=pl.when(text="Schloss").then(pl.lit("de")))

    assert answers(table, "name")[::3] == ["castle", "lock"]


def test_a_guess_is_less_sure_than_a_listed_word():
    listed, compound, typo = names("de", "Giraffe", "Lieblingsgiraffe", "Girafe", column="confidence")

    assert listed > max(compound, typo)


def test_the_users_own_names_hold_in_every_language():
    own = pl.DataFrame({"entity": ["sku:1"], "name": ["Boot"]})

    assert natvocab.map_names(["Boot"], language="de", ontology=own)["entity"].to_list() == ["sku:1"]


def test_a_word_is_cast_by_its_meaning_and_not_by_the_english_that_it_looks_like():
    casts = natvocab.map_names(["pan", "perro", "sartén"], ["pan", "bread", "dog"], language="es")

    assert casts["cast_name"].to_list() == ["bread", "dog", "pan"]


def test_a_list_in_the_same_language_takes_the_words_that_spell_it():
    casts = natvocab.map_names(["Boot", "Hund"], ["Hund", "Boot"], language="de")

    assert casts["cast_name"].to_list() == ["Boot", "Hund"]


def test_review_offers_the_senses_that_a_word_has_in_its_language():
    review = natvocab.build(objects(["Schloss"]), language="de").review

    assert "castle" in review["candidates"].item()


@pytest.mark.parametrize("language", rules())
def test_long_and_odd_text_is_read(language):
    texts = ["", "(", "ab " * 333, "猫" * 1000, "x" * 1000, "\0", "\N{DOG}", "a/b,c(d)", "de", "的", "İ"]

    assert len(normalize(texts, builtin_ontology(), Settings(language=language)).phrase) == len(texts)


@pytest.mark.parametrize("language", rules())
@pytest.mark.slow
def test_the_packed_lexicon_has_the_curated_translations(language):
    with TRANSLATIONS.open(encoding="utf-8") as file:
        pairs = [(word, row["entity"]) for row in csv.DictReader(file) for word in row[language].split("|")]
    ontology = builtin_ontology()

    found = normalize([word for word, _ in pairs], ontology, Settings(language=language)).candidates

    # A word's rarest senses are dropped, as is one that also says "don't know".
    offered = [
        ontology.row(entity) in found.entity[found.starts[row] : found.starts[row + 1]]
        for row, (_, entity) in enumerate(pairs)
    ]
    assert sum(offered) > 0.99 * len(pairs), "Run `make languages`."


@pytest.mark.parametrize("written", ["de", "DE", " de-DE ", "de_AT.UTF-8", "deu", "German", "Deutsch"])
def test_a_code_is_taken_as_people_write_it(written):
    assert code_of(written) == "de"
