import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runtime.episode import Ending
from runtime.errors import RefusedError
from runtime.supervision.machine import RELEASED, ControlState
from runtime.supervision.wording import HAZARDS
from runtime.task import RunMode

FORWARD, BACK = (0.6, 0.2), (-0.6, 0.0)
events = st.one_of(
    st.tuples(st.just("start"), st.sampled_from(["policy", "recording"]), st.just(1.0)),
    st.tuples(st.just("hold"), st.sampled_from([None, "learning"])),
    st.tuples(st.just("set_off"), st.sampled_from([0.5, 1.5])),
    st.tuples(st.just("halt"), st.sampled_from(["stop", "pause", "estop", "undo"])),
    st.tuples(st.just("press"), st.sampled_from([RELEASED, FORWARD, BACK, (0.0, 1.0)])),
    st.tuples(st.just("sense"), st.sampled_from([None, None, None, *HAZARDS])),
    st.tuples(st.just("end_episode"), st.sampled_from([None, "time_limit", "late_policy"])),
    st.sampled_from([("lose_operator", "operator_lost"), ("fault", "late_policy")]),
    st.just(("begin_episode",)),
)


def moves(state):
    return state.driver is not None or state.keys != RELEASED


def walk(state, script):
    for name, *arguments in script:
        with contextlib.suppress(RefusedError):
            before, (state, ended_by) = state, getattr(state, name)(*arguments)
            yield before, name, arguments, state, ended_by


@settings(max_examples=300)
@given(st.lists(events, max_size=25))
def test_a_real_robot_moves_only_on_the_operators_word(script):
    for before, name, arguments, after, ended_by in walk(
        ControlState(RunMode.OPERATOR, "idle"), script
    ):
        if moves(after) and not moves(before):
            assert name in ("start", "press")
        if before.driver and after.driver != before.driver and name != "end_episode":
            assert ended_by, "a change of driver stops the motors"
        if name in ("halt", "lose_operator", "fault"):
            assert ended_by
            assert not moves(after)
        if after.hazard:
            assert after.driver is None
        if after.hazard in ("link_lost", "stale_camera", "picked_up", "on_charger"):
            assert not moves(after)
        if ended_by and Ending(ended_by).failed:
            assert before.mode == "policy"
            assert name == "press" or arguments == ["stop"]


@given(st.sampled_from(RunMode), st.lists(events, max_size=10), st.lists(events, max_size=10))
def test_nothing_moves_after_closing(run_mode, earlier, later):
    start = ControlState(run_mode, "idle" if run_mode.attended else "policy")
    state = [start, *(step[3] for step in walk(start, earlier))][-1].close("quit").state
    assert not any(moves(step[3]) for step in walk(state, later))


def test_held_keys_do_not_undo_an_emergency_stop():
    state = ControlState(RunMode.OPERATOR, "idle").press(FORWARD).state.halt("estop").state
    assert not moves(state.press(FORWARD).state)
    assert moves(state.press(RELEASED).state.press(FORWARD).state)


def test_a_takeover_is_a_demonstration_until_the_keys_are_let_go():
    state, ended_by = ControlState(RunMode.OPERATOR, "policy", running=True).press(FORWARD)
    assert (state.driver, ended_by) == ("human", "takeover")
    state, ended_by = state.press(RELEASED)
    assert ended_by == "demo_done"
    assert state.press(FORWARD).state.driver is None, "that is repositioning"


def test_only_reversing_is_allowed_at_a_cliff():
    state = ControlState(RunMode.OPERATOR, "idle").sense("cliff").state
    assert not moves(state.press(FORWARD).state)
    assert state.press(BACK).state.keys == BACK
    with pytest.raises(RefusedError, match="cliff"):
        state.start("policy", 1.0)
