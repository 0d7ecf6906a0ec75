"""The page's controls, by keyboard, mouse, touch and gamepad, in one rehearsal."""

import re

import pytest
from playwright.sync_api import expect

from harness.job import lines_of
from tests.forking import QuickJob
from tests.pages import Finger, assert_readable, centre, ready, start
from tests.support import REHEARSAL

GAMEPAD = """
window.pad = {axes: [0, 0], buttons: Array.from({length: 10}, (_, i) => ({pressed: i === 0}))};
navigator.getGamepads = () => [window.pad];
"""
THROTTLED = """
for (const name of ["setInterval", "setTimeout"]) {
  const timer = window[name];
  window[name] = (work, _, ...rest) => timer(work, 60_000, ...rest);
}
window.requestAnimationFrame = () => {};
"""
SMALL_TARGETS = """[...document.querySelectorAll("button, input")].filter((each) => {
  const {width, height} = each.getBoundingClientRect();
  return each.checkVisibility() && Math.min(width, height) < 44;
}).map((each) => each.textContent)"""


@pytest.fixture(scope="module")
def rehearsal(tmp_path_factory):
    run = tmp_path_factory.mktemp("page") / "run"
    with QuickJob("--run-dir", run, *REHEARSAL, "--set", "test_every_episodes=999") as job:
        job.run = run
        yield job


@pytest.fixture
def job(rehearsal):
    rehearsal.status(lambda s: s["operator"] is None and not s["episode_steps"])
    return rehearsal


def assert_nothing_started(page, job, episode):
    page.wait_for_timeout(300)
    status = job.status()
    assert (status["mode"], status["episode"], status["robot"]["speed"]) == ("idle", episode, 0)


def test_keys_run_episodes_and_every_page_says_why_each_stopped(visit, job):
    page = visit(job)
    for key, ending in [
        ("Enter", "stop"),
        ("p", "pause"),
        ("h", "handed over"),
        ("Space", "estop"),
    ]:
        start(page, job)
        page.keyboard.press(key)
        expect(page.locator("#rows tr").first).to_contain_text(ending)
    expect(visit(job).locator("#reason")).to_contain_text("Emergency stop, by page")
    for name in ("camera", "overhead", "observation"):
        assert page.locator(f"#{name}").evaluate("image => image.naturalWidth") >= 64
    for name in ("#camera", "#toggle", "#controls", "#chart", "#rows tr:nth-child(4)"):
        expect(page.locator(name)).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollHeight") <= 680
    assert_readable(page)

    page.keyboard.press("Backspace")
    expect(page.locator("#notice")).to_contain_text("Undid episode")
    expect(page.locator("#rows tr").first).to_contain_text("handed over")


def test_only_a_whole_left_click_or_a_plain_enter_starts(visit, job):
    page, episode = visit(job), job.status()["episode"]
    ready(page)
    page.get_by_role("button", name="Checkpoint").focus()
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_have_text("Checkpoint saved.")
    for button in ("right", "middle"):
        page.mouse.click(**centre(page, "#toggle"), button=button)
        page.mouse.click(**centre(page, "[data-hold=KeyW]"), button=button)
    page.mouse.move(**centre(page, "#toggle"))
    page.mouse.down()
    page.mouse.move(5, 300)
    page.mouse.up()
    assert_nothing_started(page, job, episode)

    start(page, job, press=page.locator("#toggle").click)
    page.mouse.down()
    assert job.last_line()["ended_by"] == "stop", "it stops on the press"
    ready(page)
    page.mouse.up()
    assert_nothing_started(page, job, episode + 1)


def test_a_double_click_blames_nobody_and_enter_stops_whatever_has_the_focus(visit, job):
    page, stops = visit(job), job.status()["stops"]
    ready(page)
    page.mouse.dblclick(**centre(page, "#toggle"), delay=100)
    expect(page.locator("#reason")).to_contain_text(re.compile("no blame|was dropped"))
    start(page, job)
    page.keyboard.press("q")
    page.keyboard.press("Enter")
    assert (job.last_line()["ended_by"], job.status()["stops"]) == ("pause", stops)


def test_a_replay_is_opened_and_trimmed_by_keyboard_alone(visit, job):
    page = visit(job)
    start(page, job, steps=8)
    page.keyboard.press("Enter")
    number = job.last_line()["episode"]
    expect(page.locator("#rows td").first).to_have_text(str(number))
    while page.evaluate("document.activeElement.textContent") != "Replay":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#replay-step")).to_be_focused()
    for key in ["End", "Home", *["ArrowRight"] * 4]:
        page.keyboard.press(key)
    expect(page.locator("#replay-caption")).to_contain_text("% sure")
    expect(page.locator("#replay-overhead")).to_have_attribute(
        "src", f"/episodes/{number}/overhead/4"
    )
    expect(page.locator("#replay-overhead")).not_to_have_js_property("naturalWidth", 0)
    assert_readable(page)
    page.keyboard.press("f")
    expect(page.locator("#notice")).to_contain_text("now fails at step 4")
    assert lines_of(job.run)[-1]["steps"] == 4
    expect(page.locator("#replay")).to_be_hidden()
    ready(page)
    page.keyboard.press("Enter")
    assert_nothing_started(page, job, number)


def test_a_click_on_replay_outlasts_a_new_row_and_fail_here_waits_its_turn(visit, job):
    page = visit(job)
    start(page, job)
    older = page.locator("#rows td").first.inner_text()
    page.get_by_role("button", name="Replay").first.click()
    page.locator("#replay-step").fill("2")
    expect(page.locator("#replay-trim")).to_be_disabled()
    page.keyboard.press("f")
    assert job.status()["mode"] == "policy"
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Replay").first.hover()
    page.mouse.down()
    job.send("pause")
    job.last_line()
    ready(page)
    page.mouse.up()
    expect(page.locator("#replay")).to_be_visible()
    expect(page.locator("#replay-title")).to_have_text(f"Episode {older}")


def test_a_drive_key_takes_over_and_losing_focus_lets_go(visit, job):
    page = visit(job)
    start(page, job)
    page.keyboard.down("w")
    job.status(lambda s: s["phase"] == "demo" and s["robot"]["speed"] == pytest.approx(0.65))
    page.keyboard.down("Shift")
    page.keyboard.down("a")
    job.status(lambda s: s["robot"]["speed"] == 1 and s["robot"]["steering"] < 0)
    page.evaluate("dispatchEvent(new Event('blur'))")
    job.status(lambda s: s["robot"]["speed"] == 0 and s["mode"] == "idle" and s["operator"])


def test_a_gamepad_drives_and_stops_but_the_press_that_wakes_it_starts_nothing(visit, job):
    page, episode = visit(job, script=GAMEPAD), job.status()["episode"]
    assert_nothing_started(page, job, episode)
    page.evaluate("pad.axes = [0.5, -1]")
    job.status(lambda s: (s["robot"]["speed"], s["robot"]["steering"]) == (1, 0.5))
    page.evaluate("pad.buttons[1].pressed = true")
    job.status(lambda s: s["robot"]["speed"] == 0 and s["operator"])


def test_a_scroll_starts_nothing_and_blames_nobody_but_a_tap_does(visit, job):
    page, episode = visit(job, "phone"), job.status()["episode"]
    finger = Finger(page)
    ready(page)
    finger.press("#toggle")
    finger.slide(-60)
    finger.lift()
    assert_nothing_started(page, job, episode)
    assert page.evaluate("scrollY") > 0

    for slide_px, ending in [(-60, "pause"), (0, "stop")]:
        start(page, job, press=page.locator("#toggle").tap)
        page.evaluate("scrollTo(0, 0)")
        finger.press("#toggle")
        job.status(lambda s: s["robot"]["speed"] == 0 and s["mode"] == "idle")
        finger.slide(slide_px)
        finger.lift()
        assert job.last_line()["ended_by"] == ending


def test_a_finger_that_slides_drives_as_the_button_under_it(visit, job):
    page = visit(job, "phone")
    finger, gap_px = Finger(page), page.locator("[data-hold=KeyW]").bounding_box()["height"]
    finger.press("[data-hold=KeyW]")
    job.status(lambda s: s["robot"]["speed"] > 0)
    finger.slide(gap_px)
    job.status(lambda s: s["robot"]["speed"] < 0)
    finger.slide(3 * gap_px)
    job.status(lambda s: s["robot"]["speed"] == 0)
    finger.lift()


@pytest.mark.parametrize("screen", ["phone", "phone on its side"])
def test_a_phone_shows_camera_and_stop_together_and_asks_before_quitting(visit, job, screen):
    page = visit(job, screen)
    for name in ("#camera", "#toggle", "#estop", "#next"):
        expect(page.locator(name)).to_be_in_viewport(ratio=1)
    assert "Enter" not in page.locator("body").inner_text()
    page.get_by_role("button", name="Save and quit").tap()
    expect(page.locator("#confirm")).to_be_in_viewport(ratio=1)
    assert page.evaluate(SMALL_TARGETS) == []
    assert_readable(page)
    page.get_by_role("button", name="Keep going").tap()
    assert job.status()["mode"] == "idle"


def test_a_page_that_is_behind_says_so_and_can_only_stop(visit, job):
    lagging = """
    const native = Object.getOwnPropertyDescriptor(WebSocket.prototype, "onmessage").set;
    Object.defineProperty(WebSocket.prototype, "onmessage", {set(handle) {
      native.call(this, (event) => setTimeout(handle, window.lagMs ?? 0, event));
    }});"""
    page, episode = visit(job, script=lagging, may_lag=True), job.status()["episode"]
    ready(page)
    page.evaluate("lagMs = 2000")
    expect(page.locator("#phase")).to_have_text("behind")
    expect(page.locator("#frozen")).to_contain_text("Not live")
    assert_readable(page)
    page.keyboard.press("Enter")
    page.keyboard.down("w")
    assert_nothing_started(page, job, episode)
    with job.present():
        job.drive(1)
        page.keyboard.press("Enter")
        assert job.last_line()["ended_by"] == "pause"
    job.send("release")


def test_throttled_timers_lose_nothing_but_a_hidden_page_is_no_operator(visit, job):
    page = visit(job, script=THROTTLED, may_lag=True)
    start(page, job, steps=25)
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    page.evaluate("document.dispatchEvent(new Event('visibilitychange', {bubbles: true}))")
    assert job.last_line()["ended_by"] == "operator_lost"
    expect(page.locator("#reason")).to_contain_text("went out of sight")


def test_a_clients_name_stays_text(visit, job):
    page = visit(job)
    job.send("estop", client="<img src=x>{who}")
    expect(page.locator("#reason")).to_have_text("Emergency stop, by <img src=x>{who}.")


def test_closing_the_tab_stops_the_robot(visit, job):
    page = visit(job)
    start(page, job)
    page.close()
    assert job.last_line()["ended_by"] == "operator_lost"


def test_undoing_a_tests_last_episode_reopens_the_test(visit, job):
    page = visit(job)
    page.keyboard.press("t")
    for number in (1, 2, 3):
        expect(page.locator("#progress")).to_have_text(f"Test: episode {number} of 3")
        start(page, job)
        page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text("Test at step")
    page.keyboard.press("Backspace")
    expect(page.locator("#notice")).to_contain_text("The test goes on, after 2 of its 3 episodes")
    expect(page.locator("#progress")).to_have_text("Test: episode 3 of 3")
    start(page, job)
    page.keyboard.press("Enter")
    assert job.last_line()["result"]["episodes"] == 3


def test_t_begins_a_test_and_q_saves_and_quits(visit, job):
    page = visit(job)
    page.keyboard.press("t")
    expect(page.locator("#progress")).to_have_text("Test: episode 1 of 3")
    for key in ("q", "Tab", "Enter"):
        page.keyboard.press(key)
    assert job.wait() == 0
    expect(page.locator("#phase")).to_have_text("Saved")
    expect(page.locator("#outcome")).to_contain_text("A test has had 0 of its 3 episodes")
