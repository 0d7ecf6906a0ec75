import pytest

from hardware.cozmo.body import COZMO
from runtime.api import AlgorithmSettings
from runtime.driving.terms import goal_of
from runtime.settings import config
from runtime.settings.run import RunSettings
from runtime.storage.history import History
from runtime.task import Goal, RunMode
from runtime.training import tests
from runtime.training.plan import make_plan
from runtime.training.schedule import Schedule
from tests.support import line_of

SIM = RunSettings(
    robot="sim", operator="auto", episode_steps=100, test_episodes=10, budget_steps=9000
)


def history(*lengths):
    return History(line_of(episode=n, steps=steps) for n, steps in enumerate(lengths, 1))


def result_of(lines):
    return tests.Tests(History(), 10, confirms=True).result(lines, Goal(450, advance_mm=3000))


def test_the_thesis_preset_learns_by_its_equation():
    plan = make_plan(config.from_preset("thesis-sac-cozmo"))
    schedule = Schedule(plan.settings, plan.algorithm_settings, RunMode.FLAT_OUT)
    assert schedule.allowance(history(70, 37), 25) - schedule.allowance(history(70)) == 3 * 10 + 10


def test_tests_come_every_150_steps_and_then_every_500():
    schedule, past, tested = Schedule(SIM, AlgorithmSettings(), RunMode.FLAT_OUT), history(), []
    while past.steps < 2500:
        past.add(history(schedule.episode_limit(past)[0]).lines[0])
        if schedule.test_due(past):
            tested.append(past.steps)
            past.add(
                line_of(kind="test", result=result_of([line_of()] * 10), total_steps=past.steps)
            )
    assert tested == [*range(150, 1501, 150), 2000, 2500]


@pytest.mark.parametrize(
    ("laps", "solved"),
    [
        ("y" * 29, None),
        ("n", None),
        ("n" + "y" * 9, False),
        ("y" * 10 + "nn" + "y" * 18, True),
        ("y" * 10 + "nnn" + "y" * 17, False),
    ],
)
def test_solved_is_ten_laps_confirmed_by_eighteen_of_twenty(laps, solved):
    lines = [line_of(progress_mm=3000 if lap == "y" else 2999) for lap in laps]
    result = result_of(lines)
    assert (result and result.solved) is solved


@pytest.mark.parametrize(
    ("lap_mm", "advance_mm", "laps", "solved"),
    [(5562, 4400, 0, False), (5562, 5600, 30, True), (2500, 2600, 30, False)],
)
def test_a_lap_is_the_tracks_own_and_solved_is_at_least_3_metres(lap_mm, advance_mm, laps, solved):
    lines = [
        line_of(progress_mm=advance_mm, lap_mm=lap_mm, goal_mm=goal_of(COZMO, lap_mm).advance_mm)
    ] * 30
    result = result_of(lines)
    assert (result.laps, result.solved) == (laps, solved)
