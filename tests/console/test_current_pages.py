"""Open pages follow every change, say what is down, recover, and keep to their own link."""

import os
import signal
from contextlib import contextmanager
from itertools import repeat

import pytest
from playwright.sync_api import expect

from benchmarks.rigs.servers import until
from tests.console.drawings import save_scenes
from tests.console.team import IN_ONE_BROWSER, Team, press, visit
from tests.gateway.harness import TOKEN
from tests.services.rig import said

pytestmark = pytest.mark.console


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def test_open_pages_follow_tasks_people_releases_and_class_lists(team, tmp_path):
    team.send(said("eve", "bat"))
    page = team.join("rae", "reader")
    main = page.locator("main")

    visit(page, "#/status")
    team.run("images", "add", save_scenes(tmp_path / "photos", 1), "--annotators", 1)
    expect(main).to_contain_text("0 of 1 task finished")
    annotator = team.join("ann")
    expect(main.get_by_role("cell", name="ann", exact=True)).to_be_visible()
    press(annotator, "Control+Enter")
    expect(main).to_contain_text("1 of 1 task finished")
    team.run("links", "revoke", "ann")
    expect(main.get_by_role("cell", name="ann", exact=True)).to_have_count(0)

    visit(page, "#/releases")
    team.client.call("CreateRelease", name="v1")
    expect(main.get_by_role("link", name="v1.json")).to_be_visible()

    visit(page, "#/review")
    team.client.set_classes(["animal", "sports gear"])
    expect(main.get_by_role("combobox")).to_contain_text("sports gear")


def test_a_picture_shows_on_an_open_page_once_its_folder_is_added(team, tmp_path):
    team.send(said("eve", "house", image="street-0.png"))
    page = team.join("rae", "reader")
    visit(page, "#/image?name=street-0.png")
    expect(page.get_by_text("The file is in no added folder")).to_be_visible()

    team.run("images", "add", save_scenes(tmp_path / "photos", 1), "--annotators", 0)

    expect(page.get_by_role("img", name="The annotated image")).to_be_visible()
    expect(page.get_by_text("The file is in no added folder")).to_be_hidden()


def test_status_shows_a_connector_fail_and_recover(team, suite, cvat, monkeypatch):
    monkeypatch.setenv("NATVOCAB_PLATFORM_TOKEN", TOKEN)
    page = team.join("rae", "reader")
    visit(page, "#/status")
    cvat.draw(1, ["dog"])
    team.run("connect", "cvat", cvat.url, "--project", 7, "--name", "shelves")
    row = page.get_by_role("row", name="shelves")
    expect(row).to_contain_text("Reconciled")

    cvat.faults["."] = repeat(400)
    team.run("sync", code=1)
    expect(row).to_contain_text("Failing")
    expect(row).to_contain_text("answered 400")
    expect(page.locator("#pulse")).to_contain_text("1 connector failing")

    cvat.faults.clear()
    team.run("sync")
    expect(row).to_contain_text("Reconciled")
    team.run("connect", "remove", "shelves")
    expect(row).to_have_count(0)


@IN_ONE_BROWSER
def test_a_hung_normalizer_and_a_dead_worker_are_named(team, suite):
    page = team.join("rae", "reader")
    visit(page, "#/status")
    header, main = page.locator("#pulse"), page.locator("main")
    expect(header).to_have_text("Up to date")

    with frozen(suite.pids()["normalizer"]):
        team.client.submit([said("ann", "dog")])
        expect(header).to_have_text("The normalizer is down")
        expect(main).to_contain_text("not counted until that is back: 1 image")
        assert "Down     normalizer" in team.run("status")
        with frozen(suite.pids()["worker-1"]):
            expect(header).to_have_text("Every worker is down")

    expect(header).to_have_text("Up to date")


def test_a_backlog_that_has_waited_for_minutes_does_not_look_like_ordinary_load(team):
    page = team.join("rae", "reader")
    pulse = page.evaluate("fetch('/console/api/pulse').then(answer => answer.json())")
    pulse["status"] |= {"stale_images": 2, "oldest_stale_seconds": 200}

    page.route("**/pulse*", lambda route: route.fulfill(json=pulse))

    expect(page.locator("#pulse .state.bad")).to_have_text("2 images waiting, for up to 3 min")


@IN_ONE_BROWSER
def test_without_the_vocab_service_nobody_seems_signed_out_and_pages_come_back(team, suite):
    team.send(said("ann", "dog"))
    status, reloaded = team.join("rae", "reader"), team.join("ida", "reviewer")
    visit(status, "#/status")

    with frozen(suite.process.pid):  # or it would start the service again at once
        os.kill(suite.pids()["vocab"], signal.SIGKILL)
        reloaded.reload()
        expect(status.locator("main")).to_contain_text("the vocab service or its database is down")
        expect(status.locator(".state.good")).to_have_count(0)
        expect(reloaded.get_by_role("heading")).to_have_text("The server is not answering")

    expect(reloaded.get_by_text("1 class from 1 point")).to_be_visible(timeout=120_000)
    expect(status.locator("main")).to_contain_text("Up to date")


def test_with_the_suite_off_status_is_not_green_and_a_page_that_failed_recovers(team):
    team.send(said("ann", "dog"))
    page = team.join("rae", "reader")
    visit(page, "#/status")

    page.route("**/console/api/**", lambda route: route.abort())
    expect(page.locator("main")).to_contain_text("The suite is off")
    expect(page.locator(".state.good")).to_have_count(0)
    visit(page, "#/images")
    expect(page.get_by_text("This page cannot be shown")).to_be_visible()
    page.unroute("**/console/api/**")

    expect(page.get_by_role("link", name="one.jpg")).to_be_visible()
    expect(page.get_by_text("This page cannot be shown")).to_have_count(0)


def test_an_older_tab_never_decides_in_the_dataset_of_a_link_that_was_opened_later(team, suite, browser):
    with Team(suite, browser) as other:
        for each in (team, other):
            each.send(said("ann", "zorblat"))
        link = team.link("ida", "reviewer")
        old = team.open(link)
        visit(old, "#/review")
        held = []
        old.route("**/pulse*", lambda route: held.append(route))  # so that the tab has not noticed
        new = old.context.new_page()
        new.goto(other.link("joe", "reviewer"))
        expect(new.locator("#who")).to_contain_text("joe")

        old.bring_to_front()
        with old.expect_response("**/decisions*") as deciding:
            press(old, "0")
        assert not deciding.value.ok
        assert [each.client.call("ListDecisions").decisions for each in (team, other)] == [[], []]

        old.unroute("**/pulse*")
        old.reload()
        expect(old.get_by_role("heading")).to_have_text("Another link was opened in this browser")
        new.goto(link)
        old.bring_to_front()
        expect(old.locator(".subject bdi")).to_have_text("zorblat")
        press(old, "0")
        until(lambda: team.client.call("ListDecisions").decisions, "the decision", 20)
        assert [one.decided_by for one in team.client.call("ListDecisions").decisions] == ["ida"]
