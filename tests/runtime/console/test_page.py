"""The console, driven in a real Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.job import Job, lines_of
from tests.support import REHEARSAL

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(
    not BROWSER and not os.environ.get("CI"), reason="no Chromium on the PATH: the page is untested"
)
expect.set_options(timeout=30_000)
FAKE_GAMEPAD = """
window.pad = {axes: [0, 0], buttons: Array.from({length: 10}, () => ({pressed: false}))};
navigator.getGamepads = () => [window.pad];
"""


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    run = tmp_path_factory.mktemp("page") / "run"
    with Job("--run-dir", run, *REHEARSAL) as job:
        job.run = run
        yield job


@pytest.fixture(scope="module")
def browser():
    assert BROWSER, "CI must install Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def page(browser, job):
    problems = []
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda r: r.url.startswith((job.url, "data:")) or problems.append(r.url))
        job.status(lambda s: s["operator"] is None)
        page.goto(job.url)
        expect(page.locator("#phase")).to_have_text("waiting")
        yield page
    assert not problems


def start(page, job, steps=3):
    expect(page.locator("#toggle")).to_contain_text("Start")
    page.wait_for_timeout(800)  # an Enter right after an episode counts as a late stop
    page.keyboard.press("Enter")
    job.status(lambda s: s["episode_steps"] >= steps)


def test_keys_run_episodes_and_the_page_shows_them(page, job):
    for key, ending in [("Enter", "stop"), ("p", "pause"), ("Space", "estop")]:
        start(page, job)
        page.keyboard.press(key)
        expect(page.locator("#rows tr").first).to_contain_text(ending)
    for name in ("camera", "overhead", "observation"):
        assert page.locator(f"#{name}").evaluate("image => image.naturalWidth") >= 64

    page.keyboard.press("Backspace")
    expect(page.locator("#notice")).to_contain_text("Undid episode")
    expect(page.locator("#rows tr").first).to_contain_text("pause")
    page.keyboard.press("c")
    expect(page.locator("#notice")).to_have_text("Checkpoint saved.")


def test_a_replay_can_be_trimmed(page, job):
    start(page, job, steps=8)
    page.locator("#toggle").click()
    expect(page.locator("#rows td").first).to_have_text(str(job.last_line()["episode"]))
    page.get_by_role("button", name="Replay").first.click()
    page.locator("#replay-step").fill("4")
    page.get_by_role("button", name="Fail here").click()
    expect(page.locator("#notice")).to_contain_text("now fails at step 4")
    assert lines_of(job.run)[-1]["steps"] == 4


def test_a_drive_key_takes_over_and_losing_focus_lets_go(page, job):
    start(page, job)
    page.keyboard.down("w")
    job.status(lambda s: s["phase"] == "demo" and s["robot"]["speed"] == pytest.approx(0.65))
    page.keyboard.down("Shift")
    page.keyboard.down("a")
    job.status(lambda s: s["robot"]["speed"] == 1 and s["robot"]["steering"] < 0)
    page.evaluate("dispatchEvent(new Event('blur'))")
    job.status(lambda s: s["robot"]["speed"] == 0 and s["mode"] == "idle" and s["operator"])


def test_a_gamepad_drives_and_stops(page, job):
    page.evaluate(FAKE_GAMEPAD)
    page.wait_for_timeout(200)
    page.evaluate("pad.axes = [0.5, -1]")
    job.status(lambda s: (s["robot"]["speed"], s["robot"]["steering"]) == (1, 0.5))
    page.evaluate("pad.buttons[1].pressed = true")
    job.status(lambda s: s["robot"]["speed"] == 0 and s["operator"])


def test_on_a_phone_it_fits_and_its_buttons_drive(page, job):
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.locator("[data-hold=KeyS]").hover()
    page.mouse.down()
    job.status(lambda s: s["robot"]["speed"] < 0)
    expect(page.locator("#estop")).to_be_in_viewport()
    page.mouse.up()
    job.status(lambda s: s["robot"]["speed"] == 0)


def test_a_clients_name_stays_text(page, job):
    job.send("put_back", client="<img src=x>")
    expect(page.locator("#figures")).to_contain_text("<img src=x>")


def test_closing_the_tab_stops_the_robot(page, job):
    start(page, job)
    page.close()
    assert job.last_line()["ended_by"] == "operator_lost"


def test_t_begins_a_test_and_then_save_and_quit(page, job):
    page.keyboard.press("t")
    expect(page.locator("#phase")).to_have_text("test")
    page.get_by_role("button", name="Save and quit").click()
    assert job.wait() == 0
    expect(page.locator("#phase")).to_have_text("offline")
