"""With no core idle, Linux often wakes the actor behind another task, to wait there for 4 ms."""

import contextlib
import ctypes
import os
import platform
import struct
import sys
from collections.abc import Iterator, Sequence

import psutil

SHORT_TURN_NS, USUAL_TURN_NS = 500_000, 0
SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}
"""The system call's number: Python has no function for it."""


@contextlib.contextmanager
def kept_apart(acting: Sequence[int], learner_pid: int, learner_cores: int) -> Iterator[None]:
    """Where the learner leaves just one core, the `acting` threads keep to it, and go first."""
    with contextlib.ExitStack() as undo:
        if sys.platform == "linux" and len(cores := os.sched_getaffinity(0)) == learner_cores + 1:
            spare = {min(cores)}
            for each in psutil.Process(learner_pid).threads():
                _schedule(each.id, cores - spare)
            for thread in acting:
                _schedule(thread, spare, SHORT_TURN_NS)
                undo.callback(_schedule, thread, cores)
        yield


def _schedule(thread: int, cores: set[int], turn_ns: int = USUAL_TURN_NS) -> None:
    """Since Linux 6.12, a thread that takes shorter turns interrupts one that takes longer."""
    with contextlib.suppress(ProcessLookupError):  # it has ended
        os.sched_setaffinity(thread, cores)
        if call := SCHED_SETATTR.get(platform.machine()):
            policy, nice = os.sched_getscheduler(thread), os.getpriority(os.PRIO_PROCESS, thread)
            attributes = struct.pack("IIQiIQQQ", 48, policy, 0, nice, 0, turn_ns, 0, 0)
            ctypes.CDLL(None).syscall(call, thread, attributes, 0)
