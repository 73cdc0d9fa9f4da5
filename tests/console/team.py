"""People who use the console in a browser, and what they do there."""

from contextlib import ExitStack
from itertools import count

import pytest
from playwright.sync_api import expect

from natvocab.rpc.client import Client
from tests.console.test_releases import run

PATIENCE_MS = 20_000
IN_ONE_BROWSER = pytest.mark.chromium_only("It is slow, and what it adds does not depend on the browser.")
_datasets = count()


class Team(ExitStack):
    """A dataset of its own, and a browser profile for each person. A script's error fails the test."""

    def __init__(self, suite, browser):
        super().__init__()
        self.browser, self.troubles = browser, []
        self.client = self.enter_context(Client(suite.server, dataset=f"team-{next(_datasets)}"))
        self.client.create_dataset()

    def run(self, *arguments, code=0):
        return run(*arguments, "--server", self.client.server, "--dataset", self.client.dataset, code=code)

    def link(self, name, role="annotator"):
        return self.run("links", "add", name, "--role", role).split()[-1]

    def join(self, name, role="annotator", **options):
        return self.open(self.link(name, role), **options)

    def open(self, url, *, width=1280, height=800, **options):
        """In a new profile. `options` are those of Playwright's contexts."""
        viewport = {"width": width, "height": height}
        context = self.enter_context(self.browser.new_context(viewport=viewport, **options))
        context.set_default_timeout(PATIENCE_MS)
        page, origin = context.new_page(), url.partition("#")[0]
        page.on("pageerror", self._note_error)
        page.on("console", self._note_message)
        page.on(
            "request", lambda request: request.url.startswith(origin) or self.troubles.append(request.url)
        )
        page.goto(url)
        page.wait_for_selector(".page:not([aria-busy])")
        return page

    def _note_error(self, error):
        """Firefox also reports the server's refusals, which the page has shown as a notice, and the style
        that Playwright adds for a screenshot.
        """
        if error.name != "ApiError" and "style-src-elem" not in str(error):
            self.troubles.append(str(error))

    def _note_message(self, message):
        if "Content Security" in message.text:
            self.troubles.append(message.text)

    def send(self, *submissions):
        self.client.wait(self.client.submit(submissions).position)

    def marks(self):
        return sorted((mark.text, mark.x, mark.y) for one in self.client.submissions() for mark in one.marks)


def on_screen(page, x, y):
    box = page.locator(".stage img").bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def keyboard_of(page):
    """In a window that is behind another, Firefox reports keys to scripts but does not act on them."""
    if not page.evaluate("document.hasFocus()"):
        page.bring_to_front()
    return page.keyboard


def enter(page, text):
    keyboard_of(page).insert_text(text)
    page.keyboard.press("Enter")


def mark(page, place, text):
    page.mouse.click(*on_screen(page, *place))
    enter(page, text)


def press(page, *keys):
    keyboard = keyboard_of(page)
    for key in keys:
        keyboard.press(key)


def activate(control):
    keyboard_of(control.page)
    control.press("Enter")


def saved(page):
    expect(page.locator("aside .state")).to_have_text("Saved")


def visit(page, route):
    page.evaluate(
        "route => new Promise(done => { onhashchange = () => done(); location.hash = route; })",
        route,
    )
    page.wait_for_selector(".page:not([aria-busy])", state="attached")


def go_back(page):
    """Playwright's own waits for a load, which Firefox does not report within one document."""
    page.evaluate("history.back()")


def points_of(page, entity):
    return page.locator(f'.node[data-entity="{entity}"] .own')


def release(page, name):
    visit(page, "#/releases")
    page.get_by_label("Name", exact=True).focus()
    enter(page, name)
    expect(page.get_by_role("link", name=f"{name}.json")).to_be_visible()
