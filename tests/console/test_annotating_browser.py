"""What is saved is what the annotator meant, whatever their tabs, devices, hands and input methods do."""

import json
import random
import shutil
import time

import pytest
from playwright.sync_api import expect

from natvocab.v1.common_pb2 import Mark, Submission
from tests.console.drawings import place_of, save_scenes
from tests.console.team import IN_ONE_BROWSER, enter, mark, on_screen, press, saved, visit

pytestmark = pytest.mark.console

HOUSE, CAR, TREE = map(place_of, ("house", "car", "tree"))


def offer(team, tmp_path, images=1, *, boxes=0):
    """Each image goes to one person."""
    options = ["--annotators", 1]
    if boxes:
        rows = (
            f"street-{image}.png,0.{box + 1},0.2,0.9,0.8\n" for image in range(images) for box in range(boxes)
        )
        (tmp_path / "boxes.csv").write_text("image,x_min,y_min,x_max,y_max\n" + "".join(rows))
        options += ["--boxes", tmp_path / "boxes.csv"]
    team.run("images", "add", save_scenes(tmp_path / "photos", images), *options)


def drawn(page):
    page.wait_for_selector(".page:not([aria-busy])")
    return page


def another_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return drawn(tab)


def another_device(team, page):
    context = team.enter_context(team.browser.new_context())
    context.add_cookies(page.context.cookies())
    device = context.new_page()
    device.goto(page.url)
    return drawn(device)


def cut(page):
    page.route("**/api/work*", lambda route: route.abort())


def mend(page):
    page.unroute("**/api/work*")


def control(page, name):
    return page.get_by_role("button", name=name, exact=True)


def rename(page, old, new):
    control(page, f"Edit: {old}").click()
    enter(page, new)


def move(page, name, place):
    control(page, f"Mark: {name}").hover()
    page.mouse.down()
    page.mouse.move(*on_screen(page, *place), steps=2)
    page.mouse.up()


def names(team):
    return [text for text, _, _ in team.marks()]


def answers(team):
    return sorted(
        (one.object, one.text or one.flag) for work in team.client.submissions() for one in work.marks
    )


def finished(team):
    return team.client.call("GetProgress").finished


def near(place, within=0.01):
    return tuple(pytest.approx(value, abs=within) for value in place)


def test_an_old_tab_brings_back_nothing_even_on_a_finished_image(team, tmp_path):
    offer(team, tmp_path)
    old = team.join("ann")
    for place, text in ((HOUSE, "hose"), (CAR, "car"), (TREE, "tree")):
        mark(old, place, text)
    saved(old)
    cut(old)
    new = another_tab(old)
    rename(new, "hose", "house")
    move(new, "car", (0.5, 0.9))
    control(new, "Delete: tree").click()
    press(new, "Control+Enter")
    expect(new.get_by_text("You finished 1 image")).to_be_visible()

    move(old, "hose", (0.1, 0.9))
    move(old, "tree", (0.9, 0.5))
    mend(old)
    saved(old)

    assert team.marks() == [("car", *near((0.5, 0.9))), ("house", *near((0.1, 0.9)))]
    expect(old.locator(".pin")).to_have_text(["house", "car"])
    assert finished(team) == 1


def test_a_device_that_held_changes_loses_to_later_ones_though_its_clock_is_ahead(team, tmp_path):
    offer(team, tmp_path)
    phone = team.join("ann")
    laptop = another_device(team, phone)
    phone.add_init_script("{ const now = Date.now; Date.now = () => now() + 3600e3; }")
    phone.reload()
    drawn(phone)
    mark(phone, HOUSE, "house")
    mark(phone, CAR, "car")
    saved(phone)
    laptop.reload()
    cut(phone)
    rename(phone, "house", "hut")
    mark(phone, TREE, "tree")

    rename(laptop, "house", "cottage")
    control(laptop, "Delete: car").click()
    saved(laptop)
    phone.reload()
    mend(phone)
    saved(phone)

    assert names(team) == ["cottage", "tree"]


def test_undo_leaves_what_another_tab_has_changed_since(team, tmp_path):
    offer(team, tmp_path)
    first = team.join("ann")
    mark(first, HOUSE, "hose")
    rename(first, "hose", "house")
    saved(first)
    cut(first)
    second = another_device(team, first)
    rename(second, "house", "cottage")
    saved(second)
    mend(first)
    expect(first.locator(".pin")).to_have_text(["cottage"])

    press(first, "Control+z")

    saved(first)
    assert names(team) == ["cottage"]


def test_a_double_click_or_a_held_key_finishes_one_image(team, tmp_path):
    offer(team, tmp_path, 5)
    page = team.join("ann")
    press(page, "Control+Enter")
    expect(page.get_by_text("1 image finished")).to_be_visible()
    page.wait_for_timeout(400)
    box = control(page, "Finish image").bounding_box()

    page.mouse.move(box["x"] + 20, box["y"] + 10)
    # Firefox's driver never counts clicks, so there only a quick second one is a double click.
    gap = 450 if team.browser.browser_type.name == "chromium" else 0
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        page.wait_for_timeout(gap * (count == 1))
    expect(page.get_by_text("2 images finished")).to_be_visible()
    page.wait_for_timeout(600)
    assert finished(team) == 2

    page.keyboard.down("Control")
    for _ in range(3):
        page.keyboard.down("Enter")
        page.wait_for_timeout(300)
    expect(page.get_by_text("3 images finished")).to_be_visible()
    assert finished(team) == 3


@pytest.mark.chromium_only("Firefox's driver never counts clicks.")
def test_clicking_on_at_a_steady_pace_counts_after_the_double_click(team, tmp_path):
    offer(team, tmp_path, boxes=5)
    page = team.join("ann")
    control(page, "The box is unclear").hover()

    for count in (1, 2, 3, 4):
        page.wait_for_timeout(410 * (count > 2))
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)

    expect(page.get_by_text("Box 4 of 5")).to_be_visible()


def test_a_double_click_or_a_held_key_flags_one_box(team, tmp_path):
    offer(team, tmp_path, boxes=5)
    page = team.join("ann")
    enter(page, "house")

    control(page, "The box is unclear").dblclick()
    expect(page.get_by_text("Box 3 of 5")).to_be_visible()
    page.wait_for_timeout(600)
    page.keyboard.down("Alt")
    for _ in range(3):
        page.keyboard.down("1")

    saved(page)
    assert answers(team) == [("b1", "house"), ("b2", "unclear box"), ("b3", "occluded")]


@pytest.mark.parametrize("half", ["cott", ""])
def test_a_reload_keeps_a_name_that_is_being_retyped_out_of_the_answer(team, tmp_path, half):
    offer(team, tmp_path)
    page = team.join("ann")
    mark(page, HOUSE, "house")
    control(page, "Edit: house").click()
    press(page, "Backspace", *half)

    page.reload()

    expect(page.get_by_label("Name of the object")).to_have_value(half)
    page.wait_for_timeout(300)
    assert names(team) == ["house"]
    control(page, "Finish image").click()
    expect(page.get_by_text("You finished 1 image")).to_be_visible()
    assert names(team) == ["house"]


@pytest.mark.parametrize("boxes", [0, 2])
def test_a_half_typed_name_can_be_typed_to_its_end_after_a_reload(team, tmp_path, boxes):
    offer(team, tmp_path, boxes=boxes)
    page = team.join("ann")
    if not boxes:
        page.mouse.click(*on_screen(page, *HOUSE))
    page.keyboard.type("cott")

    page.reload()
    drawn(page).wait_for_timeout(300)
    assert names(team) == []
    enter(page, "age")

    saved(page)
    assert names(team) == ["cottage"]


def test_after_a_click_on_undo_typing_names_the_box_that_it_opened(team, tmp_path):
    offer(team, tmp_path, boxes=3)
    page = team.join("ann")
    enter(page, "house")
    enter(page, "cra")

    control(page, "Undo").click()
    page.keyboard.type("car")
    press(page, "Enter")

    saved(page)
    assert answers(team) == [("b1", "house"), ("b2", "car")]


def test_after_a_click_on_undo_enter_undoes_nothing_and_ctrl_shift_z_redoes(team, tmp_path):
    offer(team, tmp_path)
    page = team.join("ann")
    mark(page, HOUSE, "house")
    mark(page, CAR, "car")

    control(page, "Undo").click()
    press(page, "Enter", "Escape")
    expect(page.locator(".pin")).to_have_text(["house"])
    press(page, "Control+Shift+Z")

    saved(page)
    assert names(team) == ["car", "house"]


def test_the_first_press_on_a_control_counts_while_a_name_is_open(team, tmp_path):
    offer(team, tmp_path)
    page = team.join("ann")
    mark(page, HOUSE, "house")

    def start(place, text):
        page.mouse.click(*on_screen(page, *place))
        page.keyboard.type(text)

    start(CAR, "car")
    control(page, "Delete: house").click(delay=50)
    expect(page.locator(".pin")).to_have_text(["car"])
    start(TREE, "tre")
    control(page, "Zoom in").click()
    control(page, "Fit").click()
    page.keyboard.type("e")
    move(page, "car", (0.2, 0.9))

    saved(page)
    assert team.marks() == [("car", *near((0.2, 0.9))), ("tree", *near(TREE))]


_POINTER = """([type, pointerId, clientX, clientY]) => {
    const fields = {bubbles: true, pointerType: "touch", isPrimary: !pointerId, pointerId, clientX, clientY};
    document.elementFromPoint(clientX, clientY).dispatchEvent(new PointerEvent(type, fields));
}"""


class Fingers:
    """On a line across the screen. Firefox cannot be sent touches, so it gets the events that they cause."""

    def __init__(self, page, y):
        self.page, self.y, self.places = page, y, {}
        is_chromium = page.context.browser.browser_type.name == "chromium"
        self.screen = is_chromium and page.context.new_cdp_session(page)

    def put(self, finger, x):
        kinds = ("touchMove", "pointermove") if finger in self.places else ("touchStart", "pointerdown")
        self.places[finger] = x
        self._send(*kinds, finger, self.places)

    def lift(self, finger):
        self._send("touchEnd", "pointerup", finger, {finger: self.places[finger]})

    def _send(self, touch, pointer, finger, places):
        if self.screen:
            points = [{"id": one, "x": x, "y": self.y} for one, x in places.items()]
            self.screen.send("Input.dispatchTouchEvent", {"type": touch, "touchPoints": points})
        else:
            self.page.evaluate(_POINTER, [pointer, finger, places[finger], self.y])


def test_a_pinch_zooms_and_moves_no_mark(team, tmp_path):
    offer(team, tmp_path)
    page = team.join("ann", width=390, height=760)
    mark(page, (0.5, 0.5), "house")
    (x, y), fitted = on_screen(page, 0.5, 0.5), page.locator(".stage img").bounding_box()["width"]
    fingers = Fingers(page, y)

    for finger, across in [(0, 0), (0, -20), (1, 30), (0, -45), (1, 55), (0, -70), (1, 80)]:
        fingers.put(finger, x + across)
    for finger in (0, 1):
        fingers.lift(finger)

    saved(page)
    assert page.locator(".stage img").bounding_box()["width"] == pytest.approx(3 * fitted, rel=0.02)
    assert team.marks() == [("house", *near((0.5, 0.5)))]
    expect(page.get_by_label("Name of the object")).to_be_hidden()


# Safari ends the composition first, and then sends the key with nothing but its code of 229 to tell by.
_COMPOSE = """([text, key, isSafari]) => {
    const field = document.activeElement;
    const send = (Kind, type, fields) =>
        field.dispatchEvent(new Kind(type, { bubbles: true, cancelable: true, ...fields }));
    const end = () => send(CompositionEvent, "compositionend", { data: text });
    send(CompositionEvent, "compositionstart");
    field.value += text;
    send(InputEvent, "input", { isComposing: true, data: text });
    if (isSafari) end();
    send(KeyboardEvent, "keydown", { key, code: key, keyCode: 229, isComposing: !isSafari });
    if (!isSafari) end();
}"""


@pytest.mark.parametrize("boxes", [0, 2])
def test_the_key_that_ends_a_composition_leaves_the_name_open(team, tmp_path, boxes):
    offer(team, tmp_path, boxes=boxes)
    page = team.join("ann")
    if not boxes:
        page.mouse.click(*on_screen(page, *HOUSE))

    for text, key, is_safari in [("赤", "Enter", False), ("い", "Escape", True), ("家", "Enter", True)]:
        page.evaluate(_COMPOSE, [text, key, is_safari])
    expect(page.locator("input:focus")).to_have_value("赤い家")
    assert names(team) == []
    press(page, "Enter")

    saved(page)
    assert names(team) == ["赤い家"]


def test_a_revoked_links_page_stops_and_its_unfinished_image_goes_to_someone(team, tmp_path):
    offer(team, tmp_path, boxes=3)
    ann, lead = team.join("ann"), team.join("ida", "reviewer")
    visit(lead, "#/status")
    enter(ann, "house")
    saved(ann)

    team.run("links", "revoke", "ann")

    expect(ann.locator(".stage")).to_have_count(0, timeout=4_000)
    assert finished(team) == 0
    row = lead.locator(".stranded tbody tr")
    for part in ("street-0.png", "revoked", "1 of 3 boxes", "Nobody"):
        expect(row).to_contain_text(part)
    bob = team.join("bob")
    expect(row).to_contain_text("With bob")
    for text in ("house", "car", "tree"):
        enter(bob, text)
    expect(row).to_have_count(0)
    assert finished(team) == 1


def test_a_skipped_picture_is_not_finished_and_comes_back_once_it_is_repaired(team, tmp_path):
    offer(team, tmp_path)
    shutil.rmtree(tmp_path / "photos")
    ann, lead = team.join("ann"), team.join("ida", "reviewer")
    visit(lead, "#/status")

    control(ann, "Skip it").click()

    expect(ann.get_by_text("No image is waiting")).to_be_visible()
    assert finished(team) == 0
    expect(lead.locator(".stranded tbody tr")).to_contain_text("could not be shown")
    offer(team, tmp_path)
    expect(ann.locator(".stage")).to_be_visible()


@pytest.mark.chromium_only("Firefox cannot be driven through an input method.")
@pytest.mark.parametrize(("parts", "text"), [(["q", "qi'che"], "汽车"), (["س", "سيار"], "سيارة (2)")])
def test_an_input_methods_text_is_saved_as_composed_and_shown_in_its_direction(team, tmp_path, parts, text):
    offer(team, tmp_path)
    page = team.join("ann")
    keyboard = page.context.new_cdp_session(page)
    page.mouse.click(*on_screen(page, *CAR))

    for part in parts:
        keyboard.send("Input.imeSetComposition", {"text": part, "selectionStart": 0, "selectionEnd": 0})
    enter_key = {"type": "rawKeyDown", "key": "Enter", "code": "Enter", "timestamp": time.time()}
    keyboard.send("Input.dispatchKeyEvent", enter_key | {"windowsVirtualKeyCode": 229})
    keyboard.send("Input.insertText", {"text": text})
    keyboard.send("Input.dispatchKeyEvent", enter_key | {"windowsVirtualKeyCode": 13})  # the same press again

    direction = "rtl" if text.startswith("س") else "ltr"
    expect(page.locator("input:focus")).to_have_css("direction", direction)
    press(page, "Enter")
    saved(page)
    assert names(team) == [text]
    expect(page.locator(".pin bdi")).to_have_css("direction", direction)


def test_what_the_first_release_left_in_a_browser_is_offered_and_not_saved_unasked(team, tmp_path):
    offer(team, tmp_path)
    page = team.join("ann")
    house = {"text": "house", "x": 0.25, "y": 0.5}
    team.send(Submission(image="street-0.png", annotator="ann", marks=[Mark(**house)]))
    held = {"clicks": [house, {"text": "car", "x": 0.6, "y": 0.8}], "namings": [], "shown": []}
    key = f'["natvocab","{team.client.dataset}","ann"] street-0.png'
    page.evaluate("([key, held]) => localStorage.setItem(key, held)", [key, json.dumps(held)])

    page.reload()

    expect(page.locator("input:focus")).to_have_value("car")
    assert names(team) == ["house"]
    press(page, "Enter")
    rename(page, "house", "cottage")
    saved(page)
    assert team.marks() == [("car", 0.6, 0.8), ("cottage", 0.25, 0.5)]


# In one step, since a change from the other tab can take a mark away at any time. Gives the mark's place.
_ACT_ON = """([stem, action]) => {
    const named = (verb) => document.querySelector(`[aria-label^="${verb}: ${stem} "]`);
    if (!named("Mark")) return null;
    if (action === "rename" || action === "retype") named("Edit").click();
    else if (action === "delete") named("Delete").click();
    else named("Mark").dispatchEvent(new KeyboardEvent("keydown", { key: action }));
    const { left, top } = named("Mark")?.style ?? { left: "0", top: "0" };
    return [parseFloat(left) / 100, parseFloat(top) / 100];
}"""
_WEIGHTS = {
    "add": 3,
    "rename": 4,
    "ArrowUp": 2,
    "ArrowLeft": 2,
    "delete": 1,
    "retype": 1,
    "line": 3,
    "reload": 1,
}


def lose_answers(page):
    """The server gets the next three saves, and the page never learns of it."""
    page.evaluate(
        """() => {
        const real = fetch;
        let left = 3;
        window.fetch = (url, options) => real(url, options).then((answer) =>
            options.method === "PUT" && left-- > 0 ? Promise.reject(new TypeError()) : answer);
    }"""
    )


@pytest.mark.parametrize(
    ("seed", "is_one_browser"), [(1, True), pytest.param(2, False, marks=IN_ONE_BROWSER)]
)
def test_after_two_tabs_with_cuts_and_reloads_the_server_has_what_was_last_done_to_each_mark(
    team, tmp_path, seed, is_one_browser
):
    """A mark's last name and its last place count, and only Undo would end a deletion."""
    offer(team, tmp_path)
    chance, first = random.Random(seed), team.join("ann")
    tabs = [first, another_tab(first) if is_one_browser else another_device(team, first)]
    free = [(x / 6, y / 5) for x in range(1, 6) for y in range(1, 5)]
    texts, places, deleted = {}, {}, set()

    for step, action in enumerate(
        ["add"] * 3 + chance.choices(list(_WEIGHTS), list(_WEIGHTS.values()), k=60)
    ):
        page, stem = chance.choice(tabs), chance.choice([*texts] or [""])
        page.bring_to_front()
        if action == "line":
            mend(page)
            chance.choice([cut, cut, lose_answers, lambda page: None])(page)
        elif action == "reload":
            page.reload()
            drawn(page)
        elif action == "add":
            stem = f"m{step}"
            texts[stem], places[stem] = f"{stem} new", free.pop(chance.randrange(len(free)))
            mark(page, places[stem], texts[stem])
        elif (place := page.evaluate(_ACT_ON, [stem, action])) is None:
            continue
        elif action == "rename":
            texts[stem] = f"{stem} step {step}"
            enter(page, texts[stem])
        elif action == "retype":
            page.keyboard.insert_text("half")
            page.reload()
            press(drawn(page), "Escape")
        elif action == "delete":
            deleted.add(stem)
        else:
            places[stem] = place

    for page in tabs:
        page.bring_to_front()
        mend(page)
        saved(page)
    expected = sorted((texts[stem], *near(places[stem], 0.003)) for stem in texts.keys() - deleted)
    assert deleted and team.marks() == expected
    for page in tabs:
        page.bring_to_front()
        expect(page.locator(".pin")).to_have_count(len(expected))
