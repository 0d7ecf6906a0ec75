"""A real Chromium, as a laptop or a phone."""

import contextlib
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

NAMES = ["chromium", "chromium-browser", "google-chrome"]
SCREENS = {"laptop": (1366, 680), "phone": (360, 640), "phone on its side": (640, 320)}
# On a busy machine a page is at times half a second behind, and its keys are rightly refused.
NEVER_BEHIND = """
performance.now = () => 0;
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (text) {
  send.call(this, JSON.stringify({...JSON.parse(text), seen_s: undefined}));
};"""
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, NAMES)), None)
    if not path and not os.environ.get("CI"):
        pytest.skip("no Chromium on the PATH: the page is untested")
    assert path, "CI must install Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens a job's page. It may raise no error, and ask nothing of any other site."""
    problems = []

    def visit(job, screen="laptop", script="", may_lag=False):
        size, touch = (
            dict(zip(("width", "height"), SCREENS[screen], strict=True)),
            "phone" in screen,
        )
        context = browser.new_context(viewport=size, has_touch=touch, is_mobile=touch)
        page = pages.enter_context(context).new_page()
        page.add_init_script(script if may_lag else NEVER_BEHIND + script)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda r: r.url.startswith((job.url, "data:")) or problems.append(r.url))
        page.goto(job.url)
        expect(page.locator("#next")).not_to_be_empty()
        return page

    with contextlib.ExitStack() as pages:
        yield visit
    assert not problems
