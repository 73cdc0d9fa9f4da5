import shutil
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import natvocab
from natvocab.analysis import ANALYSES
from natvocab.report import render_report
from tests.analysis.samples import answers, built, rich_marks, side_tables

pytestmark = pytest.mark.browser

MARKUP = "</script><script>window.ran=1</script><img src=x onerror=window.ran=1><!--{{ data }}"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "Chromium is not on PATH. Run .ci/browser, which installs it."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def full_report():
    return render_report(natvocab.build(rich_marks()), **side_tables())


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page offline, and fails the test if it logs anything or asks for any other file."""
    context, troubles, path = browser.new_context(offline=True), [], tmp_path / "report.html"

    def open_page(html, width=1280):
        path.write_bytes(html.encode())
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(str(error)))
        page.on(
            "request",
            lambda request: request.url.startswith((path.as_uri(), "blob:")) or troubles.append(request.url),
        )
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert troubles == []


@pytest.mark.parametrize("width", [1280, 375])
def test_every_plot_is_drawn_within_the_window(visit, full_report, width):
    page = visit(full_report, width)

    for name in (name for name, each in ANALYSES.items() if each.has_plot):
        expect(page.locator(f"#{name} svg .role-mark > *").first).to_be_attached()
        assert width / 2 < page.locator(f"#{name} svg").bounding_box()["width"] < width
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_the_hierarchy_opens_closes_and_is_searched(visit, full_report):
    tree = visit(full_report).locator("#hierarchy")
    dog = tree.get_by_text("dog", exact=True)

    expect(dog).to_have_count(0)
    tree.get_by_text("animal", exact=True).click()
    expect(dog).to_be_visible()
    tree.get_by_text("animal", exact=True).click()
    expect(dog).to_be_hidden()
    tree.get_by_role("searchbox").fill("PUP")
    expect(tree.locator(".name")).to_have_text(["animal", "dog", "puppy"])


def test_the_slider_changes_the_vocabulary(visit, full_report):
    section = visit(full_report).locator("#reduce")

    section.get_by_role("slider").fill("1")

    best = natvocab.build(rich_marks()).reduce(2)
    expect(section.locator("output")).to_have_text(
        ["2 classes", f"{best.coverage:.1%}", f"{best.specificity:.1%}"]
    )
    expect(section.locator("li")).to_have_count(2)
    expect(section.locator("code")).to_have_text("natvocab reduce DIR --size 2")


@pytest.mark.parametrize(("button", "start"), [("SVG", b"<svg"), ("PNG", b"\x89PNG")])
def test_a_plot_is_saved_from_the_page(visit, full_report, button, start):
    page = visit(full_report)

    with page.expect_download() as download:
        page.locator("#frequency").get_by_role("button", name=button).click()

    assert Path(download.value.path()).read_bytes().startswith(start)


def test_markup_typed_anywhere_is_shown_as_text(visit):
    ontology = pl.DataFrame({"entity": ["my:x"], "name": ["<script>zorb</script>"]})
    result = built(
        answers(MARKUP, f"{MARKUP},{MARKUP},<script>zorb</script>,dog", domain=MARKUP),
        answers("b", "__proto__,__proto__,dog,dog", domain="__proto__"),
        answers("c", "constructor,constructor,cat", domain="constructor"),
        ontology=ontology,
    )

    page = visit(render_report(result))

    expect(page.locator("#responses td").first).to_have_text(MARKUP)
    expect(page.locator("#hierarchy")).to_contain_text("<script>zorb</script>")
    expect(page.locator("#naming svg")).to_contain_text("</script>")
    assert page.evaluate("window.ran") is None and page.locator("img").count() == 0
