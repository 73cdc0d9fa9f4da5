"""The console in a browser, against `natvocab up`."""

import io

import numpy as np
import polars as pl
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.console.drawings import place_of, save_scenes, save_target
from tests.console.team import (
    IN_ONE_BROWSER,
    activate,
    enter,
    go_back,
    mark,
    on_screen,
    points_of,
    press,
    release,
    saved,
    visit,
)
from tests.console.test_decisions import POODLE
from tests.services.rig import said
from tests.vision.test_stored_suggestions import store_round

pytestmark = pytest.mark.console

ODD_LABELS = [
    "<img src=x onerror=alert(1)>",
    "\"quoted\" & 'single'  spaced",
    "🐕 dog 👩‍👩‍👧",
    "كلب صغير",
    "כלב (2)",
]


def test_the_whole_loop_from_clicks_to_a_release_diff(team, tmp_path):
    team.run("images", "add", save_scenes(tmp_path / "photos", 1), "--annotators", 3)
    watcher, reviewer = team.join("rae", "reader"), team.join("ida", "reviewer")
    expect(watcher.get_by_text("No annotations yet")).to_be_visible()

    for so_far, (name, house) in enumerate([("ann", "house"), ("bob", "cottage"), ("eve", "house")], 1):
        page = team.join(name)
        expect(page.locator(".pin")).to_have_count(0)
        mark(page, place_of("house"), house)
        mark(page, place_of("kite"), "bat")
        expect(watcher.get_by_text(f"from {2 * so_far} points")).to_be_visible(timeout=2_000)
        press(page, "Control+Enter")
        expect(page.get_by_text("You finished 1 image")).to_be_visible()
    expect(team.join("joe").get_by_text("nothing to annotate")).to_be_visible()
    before = next(point.entity for point in team.client.image("street-0.png").points if point.text == "bat")

    release(reviewer, "v1")
    visit(reviewer, f"#/entity?id={before}")
    activate(reviewer.get_by_role("link", name="Review: bat"))
    after = reviewer.locator(".choices button").nth(1).get_attribute("data-entity")
    press(reviewer, "2")
    expect(points_of(watcher, after)).to_have_text("3", timeout=2_000)
    expect(points_of(watcher, before)).to_have_count(0)
    release(reviewer, "v2")
    expect(reviewer.locator("tr:has(.change) td:last-child")).to_have_text(["0 → 3", "3 → 0"])
    expect(reviewer.locator(".change")).to_have_text(["added", "removed"])

    visit(reviewer, "#/decisions")
    activate(reviewer.get_by_role("button", name="Undo: bat"))
    expect(points_of(watcher, before)).to_have_text("3", timeout=2_000)
    expect(points_of(watcher, after)).to_have_count(0)
    expect(reviewer.get_by_text("Undone by ida")).to_be_visible()


@pytest.mark.parametrize("turned", [pytest.param(False, marks=IN_ONE_BROWSER), True])
def test_a_click_lands_on_the_same_pixel_at_any_zoom_and_window_size(team, tmp_path, turned):
    pixel, size = (61, 17), (90, 60)
    save_target(tmp_path / "photos" / "target.jpg", pixel, size=size, turned=turned)
    team.run("images", "add", tmp_path / "photos")
    page = team.join("ann")

    def white_spot():
        """Found in a screenshot, so that it owes nothing to the page's own arithmetic."""
        stage = page.locator(".stage").bounding_box()
        page.locator("h1").click()  # the crosshair shows while the stage has the focus
        grey = np.asarray(Image.open(io.BytesIO(page.screenshot(caret="initial"))).convert("L")).copy()
        left, top, width, height = (round(stage[key]) for key in ("x", "y", "width", "height"))
        inside = grey[top + 2 : top + height - 2, left + 2 : left + width - 2]
        rows, columns = np.nonzero(inside > 0.8 * inside.max())
        return left + 2.5 + columns.mean(), top + 2.5 + rows.mean()

    for (width, height), notches in [
        ((1280, 800), 0),
        ((1280, 800), 4),
        ((900, 500), 2),
        ((390, 760), 0),
        ((390, 760), 3),
    ]:
        page.set_viewport_size({"width": width, "height": height})
        page.get_by_role("button", name="Fit").click()
        fitted = page.locator(".stage img").bounding_box()["width"]
        page.mouse.move(*white_spot())
        for _ in range(notches):
            page.mouse.wheel(0, -100)
        page.wait_for_function(
            "least => document.querySelector('.stage img').width >= least", arg=0.98 * fitted * 1.5**notches
        )
        page.mouse.click(*white_spot())
        enter(page, "spot")
        saved(page)

        [(_, x, y)] = team.marks()
        assert (int(x * size[0]), int(y * size[1])) == pixel
        press(page, "Control+z")
        saved(page)


def test_marks_are_made_moved_edited_deleted_and_undone_from_the_keyboard(team, tmp_path):
    team.run("images", "add", save_scenes(tmp_path / "photos", 2))
    page = team.join("ann")

    press(page, "ArrowRight", "ArrowUp", "Enter")
    enter(page, "tre")
    press(page, "Tab", "ArrowRight", "Enter")
    enter(page, "tree")
    saved(page)
    assert team.marks() == [("tree", pytest.approx(0.54), pytest.approx(0.48))]
    press(page, "Tab", "Delete")
    saved(page)
    assert team.marks() == []
    press(page, "Control+z", "Control+Enter")
    expect(page.get_by_text("1 image finished")).to_be_visible()
    assert [text for text, _, _ in team.marks()] == ["tree"]

    activate(page.get_by_role("button", name="Previous image"))
    page.locator(".pin").hover()
    page.mouse.down()
    page.mouse.move(*on_screen(page, 0.25, 0.75), steps=3)
    page.mouse.up()
    saved(page)
    assert team.marks() == [("tree", pytest.approx(0.25, abs=0.003), pytest.approx(0.75, abs=0.003))]


def test_a_dropped_connection_and_a_reload_lose_nothing(team, tmp_path):
    team.run("images", "add", save_scenes(tmp_path / "photos", 1))
    page = team.join("ann")

    page.context.set_offline(True)
    mark(page, place_of("house"), "house")
    expect(page.get_by_text("Offline")).to_be_visible()
    page.context.set_offline(False)
    saved(page)
    assert [text for text, _, _ in team.marks()] == ["house"]

    page.route("**/api/work*", lambda route: route.abort())
    mark(page, place_of("car"), "car")
    page.mouse.click(*on_screen(page, *place_of("tree")))
    page.keyboard.insert_text("half typ")
    page.reload()
    expect(page.locator(".pin")).to_have_count(2)
    page.unroute("**/api/work*")
    enter(page, "ed")
    saved(page)
    assert [text for text, _, _ in team.marks()] == ["car", "half typed", "house"]


def test_a_tab_that_was_left_open_does_not_wipe_the_marks_made_in_another(team, tmp_path):
    team.run("images", "add", save_scenes(tmp_path / "photos", 1))
    forgotten = team.join("ann")
    page = forgotten.context.new_page()
    page.goto(forgotten.url)
    page.wait_for_selector(".page:not([aria-busy])")
    mark(page, place_of("house"), "house")
    saved(page)

    mark(forgotten, place_of("car"), "car")
    press(forgotten, "Control+Enter")

    expect(forgotten.get_by_text("You finished 1 image")).to_be_visible()
    assert [text for text, _, _ in team.marks()] == ["car", "house"]


def test_a_reload_returns_to_unsent_changes_on_the_previous_image(team, tmp_path):
    team.run("images", "add", save_scenes(tmp_path / "photos", 2))
    page = team.join("ann")
    mark(page, place_of("house"), "hose")
    press(page, "Control+Enter")
    activate(page.get_by_role("button", name="Previous image"))
    page.get_by_role("button", name="Delete: hose").wait_for()

    page.route("**/api/work*", lambda route: route.abort())
    activate(page.get_by_role("button", name="Delete: hose"))
    mark(page, place_of("car"), "car")
    page.reload()
    page.unroute("**/api/work*")

    expect(page.locator(".pin")).to_have_text(["car"])
    saved(page)
    assert [text for text, _, _ in team.marks()] == ["car"]


def test_given_boxes_are_named_or_opted_out_of(team, tmp_path):
    boxes = tmp_path / "boxes.csv"
    boxes.write_text(
        "image,x_min,y_min,x_max,y_max\n" + "".join(f"street-0.png,0.{n},0.2,0.9,0.8\n" for n in (1, 2, 3))
    )
    team.run("images", "add", save_scenes(tmp_path / "photos", 1), "--boxes", boxes)
    page = team.join("ann")

    enter(page, "house")
    press(page, "Control+Enter")
    expect(page.get_by_text("still needs a name")).to_be_visible()
    press(page, "Alt+1", "Alt+2")

    expect(page.get_by_text("You finished 1 image")).to_be_visible()
    marks = sorted((mark.object, mark.text, mark.flag) for mark in next(team.client.submissions()).marks)
    assert marks == [("b1", "house", ""), ("b2", "", "occluded"), ("b3", "", "unclear box")]


def test_odd_labels_show_as_typed_and_one_becomes_a_new_entity_by_keys(team, tmp_path):
    team.run("images", "add", save_scenes(tmp_path / "photos", 1))
    page = team.join("<i>ann</i>")
    for place, text in enumerate(ODD_LABELS, 1):
        mark(page, (0.2, place / 7), text)
    saved(page)
    assert page.locator(".pin").all_inner_texts() == ODD_LABELS
    team.client.wait()

    page = team.join("ida", "reviewer")
    visit(page, "#/image?name=street-0.png")
    assert sorted(page.locator(".objects ul a").all_inner_texts()) == sorted(ODD_LABELS)
    assert page.locator("main img, main i").count() == 1
    activate(page.get_by_role("link", name=ODD_LABELS[0]))
    expect(page.locator(".subject bdi")).to_have_text(ODD_LABELS[0])
    press(page, "n")
    enter(page, "toy")
    expect(page.locator("dialog .choices button").first).to_be_focused()
    press(page, "1")
    expect(page.locator(".now")).to_have_text("1 point now")
    visit(page, "#/vocabulary")
    page.get_by_label("Search the classes").fill("<IMG")
    expect(page.locator(".node a")).to_have_text(ODD_LABELS[:1])


def test_one_key_decides_a_doubt_or_a_refinement_and_one_undoes_it(team):
    team.send(
        *(said("ann", "zorblat", "dog", image=f"{number}.jpg") for number in range(2)), said("ann", "quuxle")
    )
    page = team.join("ida", "reviewer")

    visit(page, "#/review")
    expect(page.locator(".subject bdi")).to_have_text("zorblat")
    press(page, "0")
    expect(page.locator(".subject bdi")).not_to_have_text("zorblat")
    expect(page.locator(".queue")).not_to_contain_text("zorblat")
    press(page, "u")
    expect(page.locator(".subject bdi")).to_have_text("zorblat")

    store_round(team.client, accepted=pl.col("entity").is_not_null())
    visit(page, "#/refinements")
    press(page, "1")
    expect(page.locator(".patches")).to_contain_text("1.jpg")
    press(page, "0")
    expect(page.get_by_text("No suggestions are open")).to_be_visible()
    assert {term.entity: term.points for term in team.client.vocabulary().terms}[POODLE] == 1


def test_a_reviewer_chooses_a_doubtful_strings_class(team):
    team.client.set_classes(["animal", "sports gear"])
    team.send(said("ann", "bat"))
    page = team.join("ida", "reviewer")
    visit(page, "#/review")

    page.get_by_role("combobox").select_option("sports gear")
    page.get_by_role("button", name="Cast to it").click()

    expect(page.get_by_text("Nothing is doubtful")).to_be_visible()
    assert [one.points for one in team.client.class_counts().classes] == [0, 1]
    visit(page, "#/decisions")
    expect(page.get_by_text("Class: sports gear")).to_be_visible()

    team.send(said("ann", "animal", image="two.jpg"))
    visit(page, "#/review?text=animal")
    expect(page.get_by_role("combobox")).to_have_value("animal")


def test_the_size_and_alpha_move_along_the_frontier_and_download_the_result(team):
    team.send(said("ann", "dog", "poodle", "poodle", "beagle", "beagle", "cat", "cat", "cat"))
    page = team.join("rae", "reader")
    visit(page, "#/reduce")

    page.get_by_label("Classes").focus()
    press(page, "Control+a", "1", "Tab", "Home")
    expect(page.locator(".chips li")).to_have_text(["cat3"])
    press(page, "End")
    expect(page.locator(".chips li")).to_have_text(["dog5"])
    expect(page.locator(".scores dd")).to_have_text(["62.5%", "20.0%"])
    with page.expect_download() as download:
        activate(page.get_by_role("link", name="Download CSV"))
    assert download.value.path().read_text().splitlines()[1].startswith("n02084071,dog,")

    page.locator(".chips a").click()
    expect(page.get_by_role("heading", name="dog")).to_be_visible()
    go_back(page)
    expect(page.locator(".chips li")).to_have_text(["dog5"])


_UNLABELLED = """[...document.querySelectorAll("a, button, input, select")]
    .filter(one => !(one.ariaLabel || one.labels?.[0]?.innerText || one.innerText))
    .map(one => one.outerHTML)"""


def test_on_every_page_controls_are_labelled_focus_is_visible_and_nothing_overflows(team):
    page = team.join("ida", "reviewer", width=390)
    routes = ["images", "review", "refinements", "decisions", "reduce", "releases", "status", "vocabulary"]
    routes += ["classes", "outside", "casts", "history"]
    for route in routes:
        visit(page, f"#/{route}")
        expect(page.locator(".empty p").first).not_to_be_empty()
    team.send(said("ann", "dog", "poodle", "zorblat", "x" * 300))
    team.client.set_classes(["dog", "y" * 300])

    for route in [*routes, "entity?id=n02084071", "image?name=one.jpg"]:
        visit(page, f"#/{route}")
        assert page.evaluate(_UNLABELLED) == [], route
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, route
        press(page, "Shift+Tab")
        assert page.evaluate("getComputedStyle(document.activeElement).outlineWidth") == "3px", route


def test_a_revoked_link_ends_an_open_page(team):
    page = team.join("rae", "reader")
    assert "token" not in page.url

    team.run("links", "revoke", "rae")

    expect(page.get_by_role("heading", name="Open your link")).to_be_visible()
