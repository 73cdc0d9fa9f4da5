"""Reviewing the embedder's findings and refinements, in a browser."""

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.console.team import enter, press, visit
from tests.services.rig import said
from tests.vision.test_stored_suggestions import store_findings, store_round

pytestmark = pytest.mark.console


def counts(team):
    return {term.name: term.points for term in team.client.vocabulary().terms if term.points}


def shows(page, image):
    expect(page.locator(".patches")).to_contain_text(image)


@pytest.mark.parametrize(
    ("route", "store", "name"), [("findings", store_findings, "cat"), ("refinements", store_round, "poodle")]
)
def test_a_suggestion_is_accepted_declined_and_undone(team, route, store, name):
    team.send(*(said("ann", "dog", image=f"{image}.jpg") for image in "abc"))
    page = team.join("ida", "reviewer")
    visit(page, f"#/{route}")
    store(team.client)
    shows(page, "a.jpg")
    assert counts(team) == {"dog": 3}

    press(page, "1")
    shows(page, "b.jpg")
    press(page, "0")
    shows(page, "c.jpg")
    assert counts(team) == {"dog": 2, name: 1}

    press(page, "u")
    shows(page, "b.jpg")
    press(page, "u")
    shows(page, "a.jpg")
    assert counts(team) == {"dog": 3}
    expect(page.locator(".queue li")).to_have_count(3)


def test_a_finding_that_a_colleague_took_stays_on_screen_and_takes_no_key(team):
    team.send(*(said("ann", "dog", image=f"{image}.jpg") for image in "ab"))
    store_findings(team.client, suggested=pl.lit(None, pl.String))
    page = team.join("ida", "reviewer")
    visit(page, "#/findings")

    team.client.decide("", by="max", point=team.client.image("a.jpg").points[0].id, image="a.jpg")
    expect(page.get_by_text("This has left the queue")).to_be_visible()
    press(page, "0", "s")
    shows(page, "b.jpg")
    press(page, "f")
    enter(page, "teapot")
    page.get_by_role("dialog").get_by_role("button", name="teapot").first.click()

    expect(page.get_by_text("No findings are open")).to_be_visible()
    assert counts(team) == {"dog": 1, "teapot": 1}


def test_skipping_reaches_findings_past_the_first_page(team):
    team.send(*(said("ann", "dog", image=f"{image:02}.jpg") for image in range(32)))
    store_findings(team.client)
    page = team.join("rae", "reader")
    visit(page, "#/findings")
    expect(page.get_by_text("32 findings")).to_be_visible()

    page.locator(".queue button").nth(29).click()
    for image in ("29.jpg", "30.jpg", "31.jpg"):
        shows(page, image)
        press(page, "s")
    shows(page, "00.jpg")
