"""What the page shows of a wait, a fault and a run's end."""

import re
import sys

from playwright.sync_api import expect

from hardware.emulators.app import AppEmulator
from harness.job import Job, lines_of, sets
from tests.forking import QuickJob
from tests.pages import assert_readable, ready, start
from tests.support import LIGHT, REHEARSAL

EARS = """
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (...when) {
  window.heard = this.context.state;
  start.apply(this, when);
};"""
OUTSIDE_LIBRARY = """
import gymnasium, sys
env = gymnasium.make("runtime:CozmoDriver-v0", robot="cozmo", address=sys.argv[1], port=0)
try:
    while True:
        env.reset()
        while not any(env.step([0.1, 0])[2:4]):
            pass
finally:
    print("the model is saved")
"""


def test_an_envs_run_is_watched_to_its_end(visit, tmp_path):
    run = ["--env", "CartPole-v1", "--plugin", "dqn", "--realtime", "--steps", 200, "--port", 0]
    with QuickJob(*run, "--run-dir", tmp_path, *LIGHT, *sets(test_episodes=2)) as job:
        page = visit(job)
        expect(page.locator("#progress")).to_contain_text("of 200")
        expect(page.locator("#values")).to_contain_text(re.compile(r"observation\[3\].*reward"))
        assert job.wait() == 0
    last = lines_of(tmp_path)[-1]
    page.wait_for_timeout(700)  # it would call itself offline by now
    expect(page.locator("#phase")).to_have_text("Finished")
    expect(page.locator("#rows td").first).to_have_text(str(last["episode"]))
    expect(page.locator("#outcome")).to_contain_text(f"mean return {last['result']['mean']:.1f}")
    expect(page.locator("#commands")).to_contain_text("python -m runtime report")
    assert_readable(page)


def test_a_start_during_learning_is_refused_and_the_wait_shows_its_progress(visit, tmp_path):
    long_wait = sets(learn="between_episodes", updates_per_episode=10**6)
    with QuickJob(*REHEARSAL, *long_wait, cwd=tmp_path) as job:
        page = visit(job)
        start(page, job, steps=6)
        page.keyboard.press("Enter")
        expect(page.locator("#progress")).to_contain_text(re.compile("Learning: [1-9].* updates"))
        expect(page.locator("#toggle")).to_contain_text("Start")
        expect(page.locator("#toggle")).to_be_disabled()
        page.keyboard.press("Enter")
        expect(page.locator("#notice")).to_contain_text("It is learning")
        expect(page.get_by_role("button", name="Undo #1")).to_be_enabled()
        page.keyboard.press("Backspace")
        ready(page)
        assert (job.status()["mode"], job.status()["kept_episodes"]) == ("idle", 0)
    expect(page.locator("#phase")).to_have_text("offline")


def test_an_outside_librarys_page_counts_offers_only_what_works_and_ends_the_script(visit):
    script = [sys.executable, "-c", OUTSIDE_LIBRARY]
    with AppEmulator() as emulator, Job(emulator.address, program=script) as job:
        page = visit(job)
        start(page, job)
        page.keyboard.press("Enter")
        expect(page.locator("#figures")).to_contain_text(re.compile("Steps[1-9].*Stops1"))
        expect(page.locator("#rows tr").first).to_contain_text("stop")
        expect(page.get_by_role("button", name=re.compile("Undo|Demonstrate"))).to_have_count(0)
        assert_readable(page)
        page.get_by_role("button", name="End the script").click()
        assert job.wait() == 0
        assert "the model is saved" in job.output and "Traceback" not in job.output
        expect(page.locator("#outcome")).to_contain_text("Episodes driven: 1")


def test_a_call_for_help_and_a_lost_link(visit, tmp_path):
    with AppEmulator() as emulator:
        link = ["--robot", "cozmo", "--address", emulator.address, "--port", 0, "--run-dir", "run"]
        with QuickJob(*link, "--hands-free", *LIGHT, cwd=tmp_path) as job:
            page, emulator.faults.jammed = visit(job, script=EARS), True
            expect(page.locator("#toggle")).to_contain_text("Start hands-free")
            start(page, job, steps=1, until_stoppable=False)
            expect(page.locator("#reason")).to_contain_text("needs help: its treads do not turn")
            expect(page.locator("#figures")).to_contain_text("Stops1")
            assert page.evaluate("window.heard") == "running"
            page.reload()
            expect(page.locator("#reason")).to_contain_text("needs help")

            emulator.faults.disconnected = True
            expect(page.locator("#next")).to_contain_text("Enable SDK")
            expect(page.locator("#frozen")).to_contain_text("Not live")
            expect(page.locator("#figures")).to_contain_text("V (old)")
            assert_readable(page)
            emulator.faults.disconnected = False
            expect(page.locator("#frozen")).to_be_hidden()
            assert "Enable SDK" in job.output
            assert "Enable SDK" in (tmp_path / "run" / "log.jsonl").read_text()


def test_what_a_robot_senses_is_shown_beside_its_command(visit, tmp_path):
    with QuickJob(*REHEARSAL, "--body", "vector", "--run-dir", tmp_path) as job:
        expect(visit(job).locator("#values")).to_have_text("Speed0Steering0nearness0")
        assert job.status()["robot"]["sensed"] == {"nearness": 0}
