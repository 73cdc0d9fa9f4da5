"""The pages of the class list, Reduce and Releases, in a browser."""

import io
import json
from contextlib import suppress
from zipfile import ZipFile

import polars as pl
import pytest
from playwright.sync_api import expect

from natvocab.rpc.client import Client
from natvocab.rpc.errors import AlreadyExists
from tests.console.drawings import save_scenes
from tests.console.team import activate, keyboard_of, press, release, visit
from tests.console.test_releases import run
from tests.services.rig import said

pytestmark = pytest.mark.console

THINGS = {"dog": 6, "cat": 5, "car": 4, "tree": 3, "poodle": 2, "giraffe": 2, "zorblat": 1, "bat": 1}

_NEVER_ANSWER = """path => {
    const real = fetch;
    window.fetch = (url, options) =>
        url.includes(path) ? new Promise(() => (window.isAsked = true)) : real(url, options);
}"""


@pytest.fixture(scope="module", autouse=True)
def _compiled(suite):
    """In a new installation the first cast by name compiles its kernels, for longer than a test waits."""
    with Client(suite.server, dataset="first-casts") as client:
        with suppress(AlreadyExists):
            client.create_dataset(classes=["dog"])
        client.wait(client.submit([said("ann", "dog bowl")]).position)
        client.class_counts()


@pytest.fixture
def ida(team):
    """A reviewer, on the page of a dataset that has 24 points and no list."""
    team.send(
        *(said("ann", text, image=f"{text}-{n}.jpg") for text, count in THINGS.items() for n in range(count))
    )
    page = team.join("ida", "reviewer")
    visit(page, "#/classes")
    return page


def enter(page, text):
    """Key by key, since Firefox's driver cannot insert text over a selection in every field."""
    keyboard_of(page).type(text)
    page.keyboard.press("Enter")


def shows(page, rows):
    """`rows` has each one's name and points."""
    expect(page.locator(".options li > bdi")).to_have_text(list(rows))
    expect(page.locator(".options .count")).to_have_text([str(points) for points in rows.values()])


def is_at(page, name):
    expect(page.locator("dialog")).to_have_count(0)
    expect(page.locator(".subject bdi").first).to_have_text(name)


def stored(team):
    return [one.name for one in team.client.class_counts().classes]


def push(page, name):
    activate(page.get_by_role("button", name=name, exact=True))


def downloaded(page, choice):
    page.get_by_role("radio", name=choice).check()
    if choice == "COCO":
        page.get_by_label("Image size").fill("640 x 480")
    with page.expect_download() as download:
        push(page, "Download")
    expect(page.get_by_role("alert")).to_contain_text(f"Downloaded {download.value.suggested_filename}")
    return download.value.path().read_bytes()


def test_a_draft_is_edited_and_undone_by_keys_while_a_reader_watches(team, ida):
    reader = team.join("rae", "reader")
    visit(reader, "#/classes")
    ida.get_by_role("button", name="Draft…").click()
    enter(ida, "4")
    shows(ida, {"dog": 8, "cat": 5, "car": 4, "tree": 3})
    expect(ida.locator(".coverage")).to_have_text("83.3%")
    is_at(ida, "dog")
    expect(ida.locator(".detail td > bdi")).to_have_text(["dog", "poodle"])

    press(ida, "r")
    enter(ida, "<b>hound</b>")
    is_at(ida, "<b>hound</b>")
    press(ida, " ", "ArrowDown", " ", "m")
    enter(ida, "pet")
    is_at(ida, "pet")
    expect(ida.locator(".patches")).to_contain_text("cat")
    press(ida, "End", "d", "a")
    enter(ida, "giraffe")
    for page in (ida, reader):
        shows(page, {"pet": 13, "car": 4, "giraffe": 2})
        expect(page.locator(".coverage")).to_have_text("79.2%")
    expect(reader.get_by_role("button", name="Drop")).to_have_count(0)
    is_at(ida, "giraffe")
    press(ida, "Shift+ArrowUp", "k")
    shows(ida, {"car": 4, "giraffe": 2})

    ida.reload()
    is_at(ida, "car")
    press(ida, *"uuuuu")
    shows(ida, {"dog": 8, "cat": 5, "car": 4, "tree": 3})
    assert stored(team) == ["dog", "cat", "car", "tree"]


def test_an_upload_is_refused_in_its_dialog_or_becomes_the_list(team, ida, tmp_path):
    (tmp_path / "bad.csv").write_text("name,parent\na,b\nb,a\n")
    # Larger than a request may be, as real COCO files are.
    coco = {
        "annotations": [{"id": 1, "bbox": [1, 2, 3, 4]}] * 600_000,
        "categories": [{"id": 7, "name": "Mouse"}],
    }
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    team.client.set_classes(["dog"])
    is_at(ida, "dog")
    push(ida, "Upload…")

    ida.get_by_label("File").set_input_files(tmp_path / "bad.csv")
    push(ida, "Upload")
    expect(ida.get_by_role("alert")).to_contain_text("bad.csv, row 3: the parents form a cycle")
    ida.get_by_label("File").set_input_files(tmp_path / "coco.json")
    push(ida, "Upload")

    is_at(ida, "Mouse")
    expect(ida.locator(".subject")).to_contain_text("No. 7")
    press(ida, "s")
    ida.get_by_role("radio", name="a kind of rodent").check()
    push(ida, "Choose")
    expect(ida.locator(".about")).to_contain_text("n02330245")


def test_what_falls_outside_is_added_or_filed_and_can_be_split_off_again(team, ida):
    team.client.set_classes(["dog", "car", "tree"])
    visit(ida, "#/outside")
    shows(ida, {"cat": 5, "giraffe": 2, "bat": 1, "zorblat": 1})

    press(ida, "a", "Enter")
    is_at(ida, "giraffe")
    press(ida, "f")
    enter(ida, "do")
    is_at(ida, "bat")
    press(ida, "ArrowDown", "f")
    ida.keyboard.type("ca")
    press(ida, "ArrowDown", "Enter")

    shows(ida, {"bat": 1})
    visit(ida, "#/classes")
    shows(ida, {"dog": 10, "car": 5, "cat": 5, "tree": 3})
    push(ida, "Split off: giraffe")
    press(ida, "Enter")
    shows(ida, {"dog": 8, "car": 5, "cat": 5, "tree": 3, "giraffe": 2})


def test_doubtful_casts_are_confirmed_changed_and_undone(team, ida):
    team.client.set_classes(["animal", "sports gear", "car"])
    visit(ida, "#/casts")
    press(ida, "/")
    enter(ida, "bat")
    expect(ida.locator(".options")).to_be_focused()
    shows(ida, {"bat": 1})

    def bat():
        return team.client.image("bat-0.jpg").points[0]

    for keys, name in ((["1"], bat().cast_name), (["0"], ""), (["c", *"car", "Enter"], "car")):
        is_at(ida, "bat")
        press(ida, *keys)
        shows(ida, {})
        assert bat().cast_name == name and team.client.list_decisions()[0].class_name == (name or "no class")
        expect(ida.locator("dialog")).to_have_count(0)
        press(ida, "u")
    shows(ida, {"bat": 1})


def test_an_old_tab_or_dialog_never_changes_a_list_that_it_has_not_shown(team, ida):
    team.client.set_classes(["dog", "cat", "car", "tree"])
    joe = team.join("joe", "reviewer")
    visit(joe, "#/classes")
    is_at(ida, "dog")
    press(ida, "End", "d")
    shows(joe, {"dog": 8, "cat": 5, "car": 4})

    ida.get_by_role("button", name="Draft…").click()
    press(joe, "d")
    shows(ida, {"cat": 5, "car": 4})
    ida.get_by_role("button", name="Draft", exact=True).click()
    expect(ida.get_by_role("alert")).to_contain_text("joe changed the class list meanwhile: Dropped dog")
    press(ida, "Escape")
    expect(ida.locator("dialog")).to_have_count(0)
    press(ida, "u")
    expect(ida.locator("#notice")).to_contain_text("no change to undo")

    ida.evaluate(_NEVER_ANSWER, "/api/pulse")
    ida.wait_for_function("() => window.isAsked")
    press(joe, "r")
    enter(joe, "kitty")
    is_at(joe, "kitty")
    press(ida, "End", "d")
    expect(ida.locator("#notice")).to_contain_text(
        "joe changed the class list meanwhile: Renamed cat to kitty"
    )
    shows(ida, {"kitty": 5, "car": 4})
    assert stored(team) == ["kitty", "car"]

    visit(joe, "#/history")
    joe.get_by_role("button", name="Go back to before version 2").click()
    joe.get_by_role("button", name="Go back", exact=True).click()
    expect(joe.get_by_role("link", name="List (4)")).to_be_visible()


@pytest.mark.chromium_only("Firefox saves a blob without telling its driver.")
def test_a_list_is_released_and_downloaded_as_the_commands_write_it(team, tmp_path):
    team.run("images", "add", save_scenes(tmp_path / "photos", 1), "--annotators", 0)
    marks = {"text": ["poodle", "car", "sky"], "x": [0.2, 0.5, 0.8], "y": 0.5}
    team.client.send(pl.DataFrame({"image": "street-0.png", "annotator": "ann", **marks}))
    team.client.wait()
    team.client.set_classes(["car", "dog"])
    page = team.join("ida", "reviewer")
    visit(page, "#/classes")
    expect(page.locator(".patches img")).to_have_js_property("naturalWidth", 240)

    release(page, "v1")
    push(page, "Download: v1")
    listed, coco, yolo = (downloaded(page, choice) for choice in ("The list", "COCO", "YOLO"))

    team.run("export", "--out", out := tmp_path / "out")
    team.run("release", "get", "v1", "--out", out / "releases")
    run("convert", out, "--release", "v1", "--to", "coco", "--to", "yolo", "--image-size", "640x480")
    assert (listed, coco) == ((out / "used-classes.csv").read_bytes(), (out / "coco-v1.json").read_bytes())
    archive = ZipFile(io.BytesIO(yolo))
    assert "labels/street-0.txt" in archive.namelist()
    assert all(archive.read(name) == (out / name).read_bytes() for name in archive.namelist())


def test_a_thousand_classes_are_reached_by_search_and_by_keys(team, ida):
    names = [f"part {number:04}" for number in range(1_000)]
    team.client.set_classes(pl.DataFrame({"name": names, "entity": "n03892891"}))
    is_at(ida, "part 0000")

    press(ida, "End")
    is_at(ida, "part 0999")
    expect(ida.locator(".options .current")).to_be_in_viewport()
    press(ida, "/")
    enter(ida, "0777")
    press(ida, "d")

    expect(ida.get_by_role("link", name="List (999)")).to_be_visible()
    assert "part 0777" not in stored(team)


def test_reduce_gives_the_size_that_was_just_typed(team, ida):
    def retype(size):
        visit(ida, f"#/reduce?{size}")
        ida.evaluate(_NEVER_ANSWER, f"/api/reduced?size={size}&")
        ida.get_by_role("spinbutton").select_text()
        ida.keyboard.type(str(size))

    retype(2)
    with ida.expect_download() as download:
        ida.get_by_role("link", name="Download CSV").click()
    assert len(pl.read_csv(download.value.path())) == 2

    retype(3)
    ida.get_by_role("link", name="Release…").click()
    ida.get_by_label("Name", exact=True).focus()
    enter(ida, "v1")
    expect(ida.locator("#notice")).to_have_text("Released v1, with 3 classes.")

    retype(1)
    ida.get_by_role("button", name="Edit as the class list…").click()
    ida.get_by_role("button", name="Make the list").click()
    shows(ida, {"cat": 5})


def test_a_release_that_was_made_is_never_reported_as_an_error_and_every_page_lists_it(team, ida):
    reader = team.join("rae", "reader")
    for page in (ida, reader):
        visit(page, "#/releases")
        expect(page.get_by_text("No releases yet")).to_be_visible()
    posts = []
    ida.on("request", lambda request: request.method == "POST" and posts.append(request))

    ida.get_by_label("Name", exact=True).fill("v1")
    ida.get_by_role("button", name="Release", exact=True).dblclick(delay=100)
    expect(reader.get_by_role("link", name="v1.json")).to_be_visible()
    expect(ida.locator("#notice")).to_contain_text("Released v1")
    assert len(posts) == 1

    def lose_the_answer(route):
        if route.request.method != "POST":
            return route.continue_()
        team.client.series.create("v2")
        return route.abort()

    ida.route("**/api/releases*", lose_the_answer)
    ida.get_by_label("Name", exact=True).fill("v2")
    press(ida, "Enter")
    expect(ida.locator("#notice")).to_contain_text("Released v2")
    ida.unroute_all()
    ida.get_by_label("Name", exact=True).fill("v1")
    press(ida, "Enter")
    expect(ida.locator("#notice")).to_contain_text("There already is a release v1")
