"""Undo, trimming and driving by hand, in a rehearsal on the simulator."""

import shutil

import numpy as np
import pytest

from harness.job import lines_of, sets, until
from runtime.storage.reader import Run
from tests.forking import QuickJob
from tests.support import REHEARSAL


def settled_state(job, run):
    """The learner's whole state, and the run's lines."""
    job.status(lambda s: s["phase"] == "waiting" and not s["updates_due"])
    job.send("checkpoint")
    return Run(run).newest_state(), (run / "episodes.jsonl").read_bytes()


def play(job, steps):
    job.drive(steps)
    job.send("stop")
    return job.last_line()


def test_undo_is_exact_five_deep_and_across_a_restart(tmp_path):
    run, states = tmp_path / "run", []
    settings = sets(priority_exponent=0.6, updates_per_step=4)
    with QuickJob("--run-dir", run, *REHEARSAL, *settings) as job, job.present():
        play(job, 6)
        for _ in range(5):
            states.append(settled_state(job, run))
            play(job, 2)
        last = settled_state(job, run)
        assert len({state for state, _ in [*states, last]}) == 6

        job.drive(11)
        job.status(lambda s: s["updates"] > 4 * (s["steps"] - s["episode_steps"]))
        job.send("undo")
        assert settled_state(job, run) == last, "a running episode, which it was learning from"
        for _ in range(2):
            job.send("undo")
            assert settled_state(job, run) == states.pop()

    with QuickJob("resume", run) as job:
        while states:
            job.send("undo")
            assert settled_state(job, run) == states.pop()
        assert job.status()["steps"] == lines_of(run)[0]["steps"]
        assert [path.name for path in (run / "episodes").iterdir()] == ["000001.npz"]


@pytest.fixture(scope="module")
def rehearsal(tmp_path_factory):
    run = tmp_path_factory.mktemp("rehearsal") / "run"
    with QuickJob("--run-dir", run, *REHEARSAL) as job, job.present():
        job.run = run
        yield job
    shutil.rmtree(run)


def test_trimming_moves_the_failure_and_relearns(rehearsal):
    before = rehearsal.status()["steps"]
    number = play(rehearsal, 12)["episode"]
    whole = Run(rehearsal.run).episode(number)
    assert "from 1 to" in rehearsal.send("trim", 409, episode=number, steps=999)["error"]
    assert "is for episode" in rehearsal.send("trim", 409, episode=number + 1, steps=3)["error"]

    status = rehearsal.send("trim", episode=number, steps=6)
    trimmed = Run(rehearsal.run).episode(number)
    assert (len(trimmed), trimmed.failed, status["steps"]) == (6, True, before + 6)
    assert np.array_equal(trimmed.frames["image"], whole.frames["image"][:7])
    distances_mm = 150 * whole.actions[:, 0] * whole.durations_s
    assert lines_of(rehearsal.run)[-1]["return"] == pytest.approx(distances_mm[:5].sum())
    assert rehearsal.status(lambda s: not s["updates_due"])["updates"] == (before + 6) // 2


def test_a_takeover_fails_the_policy_and_is_kept_as_a_demonstration(rehearsal):
    rehearsal.drive(3)
    status = rehearsal.send("drive", speed=0.5, steering=-0.25)
    assert (status["robot"]["speed"], status["robot"]["steering"]) == (0.5, -0.25)
    rehearsal.status(lambda s: s["phase"] == "demo" and s["episode_steps"] >= 4)
    rehearsal.send("drive")
    demo = rehearsal.last_line()
    policy = rehearsal.get("/episodes")["episodes"][-2]
    assert (policy["ended_by"], demo["kind"], demo["ended_by"]) == ("takeover", "demo", "demo_done")
    assert np.unique(rehearsal.get(f"/episodes/{demo['episode']}")["actions"], axis=0).tolist() == [
        [0.5, -0.25]
    ]
    status = rehearsal.status(lambda s: not s["updates_due"])
    assert status["recent_returns"][-1] == policy["return"], "a person's driving is not scored"
    assert status["updates"] == (status["steps"] + status["demo_steps"]) // 2


def test_repositioning_is_not_learned_from(rehearsal):
    before = rehearsal.status()
    assert rehearsal.send("drive", speed=0.5)["robot"]["speed"] == 0.5
    rehearsal.send("drive", speed=-0.5)
    rehearsal.send("drive")
    after = rehearsal.send("put_back")
    assert after["robot"]["speed"] == 0
    assert (after["episode"], after["demo_steps"]) == (before["episode"], before["demo_steps"])


def test_a_demonstration_can_be_recorded_whole(rehearsal):
    rehearsal.send("record")
    rehearsal.send("drive", speed=1)
    rehearsal.status(lambda s: s["episode_steps"] >= 3)
    rehearsal.send("stop")
    rehearsal.send("drive")
    line = rehearsal.last_line()
    assert (line["kind"], line["ended_by"]) == ("demo", "demo_done")


def test_a_test_is_three_episodes_and_a_pause_is_not_one_of_them(rehearsal):
    steps = rehearsal.status()["steps"]
    rehearsal.send("test")
    rehearsal.drive(1)
    rehearsal.send("pause")
    returns = [play(rehearsal, 2)["return"] for _ in range(3)]
    rehearsal.status(lambda s: s["last_test"] and s["phase"] == "waiting")
    status = rehearsal.send("undo")
    assert "The test goes on, after 2 of its 3" in status["notice"]["text"]
    assert (status["last_test"], status["progress"]["label"]) == (None, "Test: episode 3 of 3")
    returns[-1] = play(rehearsal, 2)["return"]
    status = rehearsal.status(lambda s: s["last_test"] and s["phase"] == "waiting")
    assert status["steps"] == steps
    assert status["last_test"]["episodes"] == 3
    assert status["last_test"]["mean"] == pytest.approx(np.mean(returns))
    until(lambda: lines_of(rehearsal.run, "log.jsonl")[-1]["event"] == "checkpoint")


def test_a_refused_command_changes_nothing(rehearsal):
    last = play(rehearsal, 3)["episode"]
    rehearsal.drive(1)
    assert "Stop it first" in rehearsal.send("trim", 409, episode=last, steps=1)["error"]
    assert "is for episode" in rehearsal.send("undo", 409, episode=last)["error"]
    rehearsal.send("put_back", 409)
    assert rehearsal.status()["mode"] == "policy"
    status = rehearsal.send("release")
    assert status["last_stop"]["text"] == "Stopped: api handed over control."
    assert rehearsal.last_line()["ended_by"] == "handed_over"
    rehearsal.send("trim", 409, episode=last + 1, steps=999)
    rehearsal.send("start", 409, seen_s=status["clock_s"] - 1)
    assert rehearsal.status()["operator"] is None


def test_keys_from_a_page_that_is_behind_stop_the_robot(rehearsal):
    seen_s = rehearsal.send("drive", speed=0.5, steering=0.5)["clock_s"] - 1
    assert rehearsal.send("drive", steering=0.5, seen_s=seen_s)["robot"]["speed"] == 0
    rehearsal.send("drive")


def test_an_episode_can_be_trimmed_as_soon_as_it_is_stopped(rehearsal):
    number = rehearsal.drive(3)["episode"]
    rehearsal.send("stop")
    assert "fails at step 2" in rehearsal.send("trim", episode=number, steps=2)["notice"]["text"]


def test_put_back_works_between_demonstrations(rehearsal):
    rehearsal.send("record")
    assert rehearsal.send("put_back")["mode"] == "recording"
    rehearsal.send("stop")


def test_a_test_that_was_quit_goes_on_after_a_resume(tmp_path):
    with QuickJob("--run-dir", tmp_path, *REHEARSAL) as job, job.present():
        assert job.send("undo", 409)["error"] == "There is no episode to undo yet."
        job.send("test")
        play(job, 2)
        job.send("quit")
        job.wait()
        assert "A test has had 1 of its 3 episodes" in job.output
    with QuickJob("resume", tmp_path) as job, job.present():
        assert job.status(lambda s: s["progress"])["progress"]["label"] == "Test: episode 2 of 3"
        assert "begins again" in job.send("undo")["notice"]["text"]
        job.status(lambda s: s["progress"] and s["progress"]["label"] == "Test: episode 1 of 3")
        for _ in range(3):
            job.drive(1)
            job.send("stop")
        job.send("quit")
        job.wait()
        assert "Test at step 0" in job.output and "has had" not in job.output
