"""Deciding, searching and going back, in a browser."""

from itertools import product

import pytest
from playwright.sync_api import expect

from tests.console.team import activate, go_back, press, visit
from tests.console.test_decisions import DOG
from tests.services.rig import said

pytestmark = pytest.mark.console


def decided(team):
    return [(one.text, one.decided_by) for one in team.client.call("ListDecisions").decisions]


def options(page):
    return page.locator(".choices button").evaluate_all("all => all.map(one => one.dataset.entity)")


def test_a_double_click_or_a_held_key_decides_one_string(team):
    team.send(said("ann", "zorblat", "quuxle", "vrindle", "xoblit"))
    page = team.join("ida", "reviewer")
    visit(page, "#/review")
    none, title = page.get_by_role("button", name="None"), page.locator(".queue").locator("..").locator("h2")
    expect(page.locator(".absent")).to_have_count(1)

    none.hover()
    page.evaluate("addEventListener('click', (event) => (window.first = event), { once: true })")
    page.mouse.down()
    page.mouse.up()
    expect(title).to_have_text("3 doubtful strings")
    # The browser counts this as the second of two clicks, however long the page took in between.
    none.evaluate(
        """button => {
            const at = { clientX: first.clientX, clientY: first.clientY };
            const second = { bubbles: true, cancelable: true, detail: 2, ...at };
            button.dispatchEvent(new MouseEvent("click", second));
        }"""
    )
    none.focus()
    page.keyboard.down("Enter")
    expect(title).to_have_text("2 doubtful strings")
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")

    visit(page, "#/decisions")
    assert len(decided(team)) == 2


def test_a_colleagues_decision_shows_keeps_the_options_in_place_and_is_only_overruled_on_purpose(team):
    team.send(said("ann", "bat"))
    ida, joe = team.join("ida", "reviewer"), team.join("joe", "reviewer")
    for page in (ida, joe):
        visit(page, "#/review?text=bat")
    before = options(ida)

    press(joe, "2")
    expect(ida.locator(".choices button").filter(has_text="1 point now")).to_have_attribute(
        "data-entity", before[1]
    )
    assert options(ida) == options(joe) == before
    expect(ida.locator(".verdicts")).to_contain_text("joe decided")
    press(ida, "1", "0")
    expect(ida.locator(".choices button").first).to_be_disabled()
    assert decided(team) == [("bat", "joe")]

    held = []
    joe.route("**/pulse*", lambda route: held.append(route))  # so that he has not seen what comes
    joe.wait_for_event("request", lambda request: "pulse" in request.url)
    press(ida, "o", "1")
    expect(ida.locator(".verdicts")).to_contain_text("You decided")
    press(joe, "0")
    expect(joe.locator("#notice")).to_contain_text("ida has just decided")
    expect(joe.locator(".verdicts")).to_contain_text("ida decided")
    assert decided(team) == [("bat", "ida"), ("bat", "joe")]


def test_review_reaches_every_doubt(team):
    words = ["{}or{}la{}ixt".format(*letters) for letters in product("bdfgk", repeat=3)]
    team.send(*(said("ann", word, image=f"{word}.jpg") for word in words))
    words = [doubt.text for doubt in team.client.call("ListDoubts", page_size=200).doubts]
    assert len(words) > 110
    page = team.join("ida", "reviewer")
    visit(page, "#/review")
    subject = page.locator(".subject bdi")

    page.locator(".queue").get_by_role("button", name=words[99]).click()
    expect(subject).to_have_text(words[99])
    press(page, "s")
    expect(subject).to_have_text(words[100])
    expect(page.locator(".queue li")).to_have_count(len(words))

    page.get_by_label("Search").fill(words[-1].upper())
    expect(page.locator(".queue li bdi")).to_have_text(words[-1:])


def test_search_finds_what_was_typed_and_back_returns_to_it(team):
    team.send(
        said("ann", "couch", "chair", "television", "zorblat"), said("li", "自行车", "猫", image="zh.jpg")
    )
    page = team.join("rae", "reader")
    search, hits = page.get_by_label("Search the classes"), page.locator(".node a")

    for text, name in {"sofa": "couch", "chairs": "chair", "bike": "自行车", "tv": "television"}.items():
        search.fill(text)
        expect(hits).to_have_text([name])
    hits.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("television")
    go_back(page)

    expect(search).to_have_value("tv")
    expect(hits).to_have_text(["television"])
    search.fill("zorb")
    activate(page.get_by_role("link", name="zorblat"))
    expect(page.locator(".subject bdi")).to_have_text("zorblat")


def test_an_entitys_page_has_its_total_its_kinds_and_all_its_images_and_back_keeps_the_place(team):
    team.send(*(said("ann", "dog", image=f"{number:03}.jpg") for number in range(120)), said("ann", "poodle"))
    page = team.join("rae", "reader", height=500)
    visit(page, f"#/entity?id={DOG}")
    expect(page.locator(".heading")).to_contain_text("121 points with its kinds, 120 of its own")
    expect(page.get_by_role("row", name="poodle")).to_be_visible()
    for first in ("050.jpg", "100.jpg"):
        activate(page.get_by_role("button", name="Next"))
        expect(page.get_by_role("cell", name=first)).to_be_visible()
    expect(page.get_by_role("cell", name="one.jpg")).to_be_visible()

    visit(page, "#/images")
    activate(page.get_by_role("button", name="Next"))
    wanted = page.get_by_role("link", name="090.jpg")
    wanted.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("090.jpg")
    go_back(page)
    expect(wanted).to_be_in_viewport()
    expect(wanted).to_be_focused()
    page.reload()
    expect(wanted).to_be_in_viewport()


def test_back_returns_to_the_string_that_was_under_review(team):
    team.send(said("ann", "quuxle", "zorblat"))
    page = team.join("ida", "reviewer")
    visit(page, "#/review")
    press(page, "s")
    expect(page.locator(".subject bdi")).to_have_text("zorblat")

    page.locator(".patches a").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("one.jpg")
    go_back(page)

    expect(page.locator(".subject bdi")).to_have_text("zorblat")
