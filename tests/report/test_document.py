import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import polars as pl
import pytest

import natvocab
from natvocab.analysis import ANALYSES
from natvocab.report import CHAPTERS, plot, render_report
from natvocab.report.charts import CHARTS
from tests.analysis.samples import answers, built, rich_marks, side_tables, work


@pytest.fixture(scope="module")
def result():
    return natvocab.build(rich_marks())


def sections(page):
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    return {section["name"]: section for chapter in data["chapters"] for section in chapter["sections"]}


def test_every_analysis_but_the_long_casts_has_a_section(result):
    found = sections(render_report(result, **side_tables()))

    assert set(found) == set(ANALYSES) - {"points", "objects", "scores"}
    assert list(found) == [name for names in CHAPTERS.values() for name in names]
    assert found["word-choice"]["command"].endswith("--by country")
    assert found["naming"]["command"].endswith("--by domain --std")


def test_sections_that_the_data_cannot_support_are_left_out():
    alone = sections(render_report(built(work("a", "ann", "dog,chair"))))
    blank = sections(render_report(built(answers("a", ""))))

    assert set(alone) - {"doubtful"} == {"reduce", "hierarchy", "frequency", "funnel"}
    assert set(blank) == {"funnel"}


def test_the_slider_has_the_exact_vocabularies_and_starts_at_the_size_asked_for(result):
    slider = sections(render_report(result, sizes=[4], alpha=0.9))["reduce"]["slider"]

    assert slider["stops"][slider["start"]]["size"] == 4
    for stop in slider["stops"]:
        best = result.reduce(stop["size"], 0.9)
        assert sorted(stop["name"]) == sorted(best.table["name"])
        assert stop["coverage"] == round(best.coverage, 5)


def test_the_page_is_the_same_from_any_order_of_rows_and_from_a_folder(result, tmp_path):
    result.write(tmp_path)
    shuffled = natvocab.build(rich_marks().sample(fraction=1, shuffle=True, seed=0))

    page = (tmp_path / "report.html").read_bytes().decode()

    assert page == render_report(shuffled) == render_report(natvocab.load(tmp_path))


def test_a_commands_options_leave_other_commands_sections_alone(result):
    found = sections(render_report(result, include=["top-names"], top=1, names="entity"))

    assert found["top-names"]["command"].endswith("--names entity --top 1")
    assert "--names entity" in found["naming"]["command"] and "--top" not in found["specialists"]["command"]


def test_typed_text_cannot_end_the_data_or_pass_for_a_slot():
    typed = "</script><!--{{ page/report.js }}"

    page = render_report(built(answers("a", f"{typed},{typed},{typed}")))

    assert typed not in page
    assert sections(page)["responses"]["table"]["rows"][0][2] == typed


def test_a_columns_name_is_one_word_of_the_command_shown():
    found = sections(render_report(natvocab.build(rich_marks().rename({"country": "home; rm"}))))

    assert found["word-choice"]["command"].endswith("--by 'home; rm'")


def test_the_slider_keeps_and_bars_at_every_stop(result):
    slider = sections(render_report(result, keep=["dog", "dogs"], bar=["bed"]))["reduce"]["slider"]

    assert [stop["size"] for stop in slider["stops"]] == list(range(1, len(result.vocabulary)))
    assert all("dog" in stop["name"] and "bed" not in stop["name"] for stop in slider["stops"])


def test_no_path_enters_the_page(result, tmp_path):
    side_tables()["against"].write_csv(tmp_path / "mine.csv")

    assert tmp_path.name not in render_report(result, against=tmp_path / "mine.csv")


@pytest.mark.parametrize("name", [name for name, each in ANALYSES.items() if each.has_plot])
def test_each_plot_is_drawn_as_svg(result, name):
    each = ANALYSES[name]

    picture = ElementTree.fromstring(plot(name, each.run(result, each.own(side_tables()))))

    marks = [group for group in picture.iter() if "role-mark" in group.get("class", "")]
    assert each.title in picture.itertext() and any(len(group) for group in marks)


def test_the_catalog_knows_which_tables_have_plots():
    assert set(CHARTS) == {name for name, each in ANALYSES.items() if each.has_plot}


def test_markup_and_control_characters_stay_text_in_a_plot():
    table = pl.DataFrame({"group": ["<b>&\x07"], "top_share": [0.5]})

    assert "<b>&\ufffd" in ElementTree.fromstring(plot("naming", table)).itertext()


@pytest.mark.slow
def test_writing_the_report_loads_no_plotting_library(tmp_path):
    rich_marks().write_csv(tmp_path / "marks.csv")
    code = "import sys, natvocab; natvocab.build('marks.csv').write('out')"
    code += "; sys.exit(bool({'vl_convert', 'networkx'} & set(sys.modules)))"

    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0
