import pytest

from runtime import config
from runtime.api import AlgorithmSettings
from runtime.control.history import History
from runtime.control.schedule import Schedule
from runtime.plan import make_plan
from runtime.settings import RunSettings

SIM = RunSettings(
    robot="sim", operator="auto", episode_steps=100, test_episodes=10, budget_steps=9000
)


def history(*lengths):
    line = {"kind": "train", "ended_by": "left_lane", "duration_s": 1, "return": 1}
    return History(line | {"episode": n, "steps": steps} for n, steps in enumerate(lengths, 1))


def test_the_thesis_preset_learns_by_its_equation():
    plan = make_plan(config.from_preset("thesis-sac-cozmo"))
    schedule = Schedule(plan.settings, plan.algorithm_settings)
    assert schedule.allowance(history(70, 37), 25) - schedule.allowance(history(70)) == 3 * 10 + 10


def test_tests_come_every_150_steps_and_then_every_500():
    schedule, past, tested = Schedule(SIM, AlgorithmSettings()), history(), []
    while past.steps < 2500:
        past.add(history(schedule.episode_limit(past)[0]).lines[0])
        if schedule.test_due(past):
            tested.append(past.steps)
            past.add({"kind": "test", "result": {}, "total_steps": past.steps})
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
    lines = [{"return": 4000, "progress_mm": 3000 if lap == "y" else 2999} for lap in laps]
    result = Schedule(SIM, AlgorithmSettings()).result(lines)
    assert (result and result["solved"]) is solved


@pytest.mark.parametrize(
    ("lap_mm", "advance_mm", "laps", "solved"),
    [(5562, 4400, 0, False), (5562, 5600, 30, True), (2500, 2600, 30, False)],
)
def test_a_lap_is_the_tracks_own_and_solved_is_at_least_3_metres(lap_mm, advance_mm, laps, solved):
    lines = [{"return": 1, "progress_mm": advance_mm, "lap_mm": lap_mm}] * 30
    result = Schedule(SIM, AlgorithmSettings()).result(lines)
    assert (result["laps"], result["solved"]) == (laps, solved)
