import asyncio
import contextlib
from dataclasses import replace

import numpy as np
import pytest

from hardware.cozmo.body import COZMO, tread_speeds
from hardware.emulators.robot import RobotEmulator
from hardware.robot import Reading
from hardware.sim.random_scenes import random_scene
from hardware.sim.robot import SimRobot
from hardware.sim.world import World
from harness import judge
from harness.job import PROBE, dropped, lines_of, sets
from harness.tracking import watched_drive
from runtime import load_policy
from runtime.driving.hands_free import BACKING_STALL_MM, UNSURE_STEPS, HandsFreeTask
from runtime.driving.lane_network import motion_between
from runtime.driving.lane_tracker import GLANCES, SURE, UNREADABLE, LaneTracker
from runtime.driving.stall import Stall
from runtime.driving.trail import Trail
from runtime.storage.history import History
from runtime.storage.reader import STARTER, Run
from runtime.supervision.activity import Activity
from runtime.supervision.controls import Controls
from runtime.supervision.notices import Notices
from runtime.supervision.supervisor import Supervisor
from runtime.task import RunMode
from tests.forking import QuickJob
from tests.support import LIGHT, command, refusal


def test_the_starter_is_small_and_laps_in_scenes_that_it_never_saw():
    assert sum(path.stat().st_size for path in STARTER.rglob("*") if path.is_file()) < 1_000_000
    policy = load_policy("starter")
    worlds = [{"scene": scene, "mats_only": True} for scene in range(3)]
    worlds += [{"home": home} for home in ("planks", "line", "laggy")]
    assert [lap for world in worlds for lap in judge.laps(policy, 1, **world)] == [True] * 6


def test_the_starter_still_laps_when_trained_on_for_another_reward(tmp_path):
    task = ["--home", "planks", "--reward", "distance", "--steps", 300, "--run-dir", tmp_path]
    command("--from", "starter", *task, *sets(test_episodes=2, test_every_steps=300))
    assert lines_of(tmp_path)[-1]["result"]["laps"] == 2
    assert "--from starter" in refusal("resume", "starter")


def test_the_estimate_follows_the_truth_and_notices_leaving():
    policy, world = load_policy("starter"), World(random_scene(0))
    calm, wild = watched_drive(world, policy, 0, 0), watched_drive(world, policy, 0.4, 0)
    assert np.median(calm["errors_mm"]) < 8
    assert (calm["noticed"], wild["left"], wild["noticed"]) == (False, True, True)


def test_the_estimate_is_unsure_of_a_bare_floor():
    tracker, rng = LaneTracker(overrides=True), np.random.default_rng(0)
    for step in range(30):
        odometry = {"x_mm": 8.0 * step, "y_mm": 0.0, "heading_rad": 0.0}
        tracker.look(Reading(rng.integers(100, 120, (64, 64), np.uint8), step, odometry))
    assert tracker.estimate.confidence < SURE


@pytest.mark.parametrize("scene", range(12))
def test_backing_retraces_the_path_and_never_passes_its_start(scene):
    world, trail, rng = World(random_scene(scene)), Trail(COZMO), np.random.default_rng(scene)
    start, path, advance_mm = world.pose, [world.pose.position], 0.0

    def move(action):
        nonlocal advance_mm
        before = world.read().signals
        world.step(*tread_speeds(*action))
        motion = motion_between(before, world.read().signals)
        trail.extend(*motion, good=False)
        advance_mm += motion[0]
        assert advance_mm >= 0

    for action in [*np.repeat(rng.uniform((0.2, -0.6), (1, 0.6), (5, 2)), 4, 0), *[(0, 0)] * 11]:
        move(action)
        path.append(world.pose.position)
    for action in trail.back_to_good_pose():
        move(action)
        assert min(abs(world.pose.position - point) for point in path) < 20
    for _ in range(11):
        move((0, 0))
    assert not trail.stuck
    assert abs(world.pose.position - start.position) < 20
    assert world.pose.heading_rad == pytest.approx(start.heading_rad, abs=0.25)


def test_random_driving_is_recovered_from_again_and_again(here, tmp_path):
    random = sets(warmup_steps=300, test_episodes=0, scene=0)
    command("--robot", PROBE, "--hands-free", "--steps", 300, "--run-dir", "run", *LIGHT, *random)
    lines = lines_of(tmp_path / "run")
    assert sum(line["ended_by"] in ("left_lane", "turned_back") for line in lines) >= 5
    assert sum(line["helped"] for line in lines) <= 1
    episodes = [Run(tmp_path / "run").episode(line["episode"]) for line in lines]
    assert min(episode.actions[:, 0].min() for episode in episodes) >= 0, "backing is not learned"


@contextlib.asynccontextmanager
async def flat_out(home):
    task = HandsFreeTask(SimRobot(SimRobot.Settings(home=home)), RunMode.FLAT_OUT, 2)
    capture = asyncio.create_task(task.link.capture(lambda: None))
    await task.link.next()
    try:
        yield task
    finally:
        capture.cancel()


async def test_backing_to_one_place_over_and_over_does_not_drift_off_the_lane():
    rng = np.random.default_rng(1)
    async with flat_out("line") as task:
        for episode in range(18):
            await task.reset("train", 1000 + episode)
            assert abs(task.robot.world.read().signals["lane_offset_mm"]) < 22
            for step in range(100):
                steering = np.clip((-0.5 if step > 3 else 0.3) + 0.2 * rng.normal(), -1, 1)
                if (await task.step(np.float32([1, steering]))).ended_by:
                    break
    assert not task.notices


async def test_the_simulator_says_why_it_was_called():
    async with flat_out("paper") as task:
        await task.reset("train", 0)
        scene = task.robot.world.scene
        task.robot.world = World(replace(scene, surface=replace(scene.surface, taped=False)))
        task.tracker.forget()
        moments = [await task.step(np.float32([0, 0])) for _ in range(UNSURE_STEPS)]
        assert moments[-1].ended_by == "needs_help"
        await task.reset("train", 1)
    assert task.notices == ["The simulator answered a call for help: it cannot make out the lane."]


def test_on_a_real_link_it_waits_to_be_armed_and_stop_wins_while_it_backs(tmp_path):
    with RobotEmulator() as emulator:
        link = ["--robot", "pycozmo", "--address", emulator.address, "--port", 0]
        options = ["--hands-free", "--reward", "lane", *LIGHT, *sets(warmup_steps=999)]
        with QuickJob(*link, *options, cwd=tmp_path) as job, job.present():
            assert job.status()["robot"]["lane"]["confidence"] > 0
            assert all(command.is_stop for command in emulator.wheel_commands)
            assert "drives on and on" in job.status()["next"]
            for _ in range(5):  # on a busy machine, a late frame may disarm it
                job.drive(1)
                backing = job.status(
                    lambda s: (
                        s["mode"] == "idle" or (s["kept_episodes"] >= 2 and s["robot"]["speed"] < 0)
                    )
                )
                if backing["mode"] != "idle" or not dropped(backing):
                    break
                emulator.put_back()
            assert backing["phase"] == "backing"
            assert backing["controls"]["toggle"]["command"] == "pause"
            job.send("estop", client="an onlooker")
            job.status(lambda _: emulator.wheel_commands[-1].is_stop)
            assert job.status()["mode"] == "idle"

            emulator.put_back()
            job.drive(1)
            job.status(lambda s: s["robot"]["speed"] < 0)
            emulator.faults.jammed, before = True, len(emulator.wheel_commands)
            status = job.status(lambda s: s["mode"] == "idle")
            assert "its treads do not turn" in status["last_stop"]["text"]
            assert len(emulator.wheel_commands) - before < 25
            assert status["stops"] == 1

            emulator.faults.jammed = False
            emulator.put_back()
            assert job.drive(2)["stops"] == 1
            job.send("pause")
            assert job.last_line()["helped"] and job.status()["stops"] == 1


class Idle(Activity):
    history = History()

    async def run(self, spawn): ...


async def test_it_refuses_to_arm_until_it_can_read_the_floor():
    task = HandsFreeTask(robot := SimRobot(SimRobot.Settings(home="paper")), RunMode.HANDS_FREE, 2)
    controls = Controls(Supervisor(task, print), Idle(), task, Notices(print))
    scene = robot.world.scene
    for taped in (False, True):
        world = World(replace(scene, surface=replace(scene.surface, taped=taped)))
        for _ in range(GLANCES):
            task.observe(world.read())
        assert controls.offers()["start"].refusal == (None if taped else UNREADABLE)


def test_a_jammed_robot_never_counts_as_having_backed_up():
    trail, stall = Trail(COZMO), Stall(COZMO)
    trail.extend(35, 0, good=False)
    assert any(stall.after(action, BACKING_STALL_MM) for action in trail.back_to_good_pose())
