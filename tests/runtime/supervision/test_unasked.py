"""Any commands, faults and waits, against the real supervisor and controls, on a virtual clock."""

import asyncio
import contextlib
import selectors
import time
from unittest import mock

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hardware.robot import Reading
from runtime.acting.episode_loop import Recorder, Script
from runtime.driving.task import RobotTask
from runtime.errors import RefusedError
from runtime.storage.history import History
from runtime.supervision.activity import Activity
from runtime.supervision.commands import Command
from runtime.supervision.notices import Notices
from runtime.supervision.supervisor import Supervisor
from runtime.supervision.task_group import supervise
from runtime.task import RunMode


class Clock(selectors.DefaultSelector):
    now_s = 100.0

    def select(self, timeout=None):
        self.now_s += (timeout or 0) + 1e-6
        return super().select(0)


class Robot:
    signals = frozenset()
    lifted = turning = False

    def __init__(self):
        self.set_off_s, self._stopped_s = [], 0.0

    async def __aenter__(self):
        return self

    async def __aexit__(self, *exc_info):
        pass

    async def readings(self):
        while True:
            await asyncio.sleep(1 / 15)
            now_s, frame = time.perf_counter(), np.zeros((64, 64), np.uint8)
            yield Reading(frame, now_s, picked_up=self.lifted, received_s=now_s)

    def drive(self, left_mm_s, right_mm_s):
        # A demonstration that is cut at its time limit goes on in the next, under the same keys.
        if not self.turning and time.perf_counter() - self._stopped_s > 1e-3:
            self.set_off_s.append(time.perf_counter())
        self.turning = True

    def stop(self):
        if self.turning:
            self._stopped_s = time.perf_counter() * self.by_hand()
        self.turning = False


class Learning(Activity):
    """It waits after each episode, and does not always say so. Its policy may be slow, too."""

    keeps_a_run = True

    def __init__(self, supervisor, waits):
        self._supervisor, self._waits, self.history = supervisor, waits, History()

    async def run(self, spawn):
        supervisor = self._supervisor
        while True:
            for wait_s, says_so, thought_s in self._waits:
                await supervisor.until(lambda: supervisor.state.driver)

                async def think(observation, thought_s=thought_s):
                    await asyncio.sleep(thought_s)
                    return np.float32([1, 0])

                choose = supervisor.by_hand if supervisor.state.driver == "human" else think
                await supervisor.play(Script(choose, "here", 0, 8), Recorder("train", 1))
                supervisor.hold("learning" if says_so else None)
                await asyncio.sleep(wait_s)
                supervisor.hold(None)


NAMES = ["start", "toggle", "record", "stop", "pause", "brake", "undo", "put_back", "release"]
commands = st.builds(
    dict,
    command=st.sampled_from([*NAMES, "start", "start", "toggle", "drive", "drive", "away"]),
    client=st.sampled_from(["one", "one", "one", "other"]),
    speed=st.sampled_from([0, 0, 0.5, -0.5]),
)
pauses_s = st.sampled_from([0, 0.01, 0.1, 0.25, 0.8, 2])
events = st.lists(st.tuples(pauses_s, commands | st.just("lift"), pauses_s), max_size=14)
waits = st.lists(st.tuples(pauses_s, st.booleans(), pauses_s), min_size=1, max_size=3)
START, PAUSE = {"command": "start", "client": "one"}, {"command": "pause", "client": "one"}


def operate(run_mode, events, waits):
    """Gives the robot, and the time of each command that asked it to move."""
    robot, asked = Robot(), []
    task, notices = RobotTask(robot, run_mode, 1), Notices(lambda text: None)
    supervisor = Supervisor(task, notices.tell)

    robot.by_hand = lambda: supervisor.state.keys != (0, 0)

    def snapshot(controls):
        status = controls.status()
        return supervisor.state, robot.turning, status["operator"], status["last_stop"]

    async def operator(controls):
        for pause_s, event, lag_s in [*events, (3, PAUSE, 0)]:
            for _ in range(round(pause_s / 0.01)):
                await asyncio.sleep(0.01)
                controls.command(Command(command="heartbeat", client="one"))
                assert supervisor.state.moving or not robot.turning
            if event == "lift":
                robot.lifted = not robot.lifted
                continue
            before, now_s = snapshot(controls), time.perf_counter()
            try:
                controls.command(Command(**event, seen_s=now_s - lag_s / 2))
            except RefusedError:
                assert snapshot(controls) == before
            else:
                if supervisor.state.moving and event["command"] in ("start", "toggle", "drive"):
                    asked.append(now_s)
            if supervisor.state.mode == "policy":
                assert before[0].mode == "policy" or event["command"] in ("start", "toggle")
        supervisor.close()

    async def prepare():
        return Learning(supervisor, waits)

    loop = asyncio.SelectorEventLoop(clock := Clock())
    with (
        contextlib.closing(loop),
        mock.patch.object(time, "perf_counter", lambda: clock.now_s),
        mock.patch.object(loop, "time", lambda: clock.now_s),
        mock.patch("sys.setswitchinterval"),
    ):
        loop.run_until_complete(supervise(task, supervisor, notices, operator, [], prepare))
    return robot, asked


@settings(max_examples=150)
@example([(0, START, 0), (0.25, PAUSE, 0), (0.1, START, 0)], [(0.8, False, 0)])
@example([(0, START, 0)], [(0, True, 0.25)])
@given(events, waits)
def test_the_wheels_start_at_once_or_not_at_all(events, waits):
    robot, asked = operate(RunMode.OPERATOR, events, waits)
    for set_off_s in robot.set_off_s:
        since_s = set_off_s - max(each for each in asked if each <= set_off_s)
        assert since_s <= 0.3


@given(events, waits)
def test_hands_free_nothing_moves_unless_it_is_armed(events, waits):
    robot, asked = operate(RunMode.HANDS_FREE, events, waits)
    assert not robot.set_off_s or asked[0] <= robot.set_off_s[0]


def test_a_start_that_is_in_time_does_turn_the_wheels():
    robot, (asked_s,) = operate(RunMode.OPERATOR, [(0, START, 0)], [(0, True, 0.1)])
    assert 0.1 < robot.set_off_s[0] - asked_s < 0.3
