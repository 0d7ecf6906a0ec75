import os
import platform
import re
import sys
import threading
from pathlib import Path

import psutil
import pytest

from harness.job import Job
from runtime.training.cores import kept_apart
from tests.support import QUICK

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores"
)


@pytest.fixture
def two_cores():
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores := sorted(before)[:2])
    yield cores
    os.sched_setaffinity(0, before)


def test_in_real_time_the_actor_and_the_learner_have_a_core_each(two_cores, tmp_path):
    with Job("--realtime", *QUICK, cwd=tmp_path) as job:
        job.status(lambda status: status["steps"])
        actor = psutil.Process(job.process.pid)
        (learner,) = (each for each in actor.children() if "spawn_main" in " ".join(each.cmdline()))
        assert actor.cpu_affinity() + learner.cpu_affinity() == two_cores


def test_the_calling_thread_gets_its_cores_and_its_turns_back(two_cores):
    def now():
        turn = re.findall(r"se\.slice\s*:\s*(\d+)", Path("/proc/thread-self/sched").read_text())
        return sorted(os.sched_getaffinity(0)), turn

    before, learner = now(), psutil.Popen(["sleep", "60"])
    try:
        with kept_apart([threading.get_native_id()], learner.pid, 2):
            assert now() == before, "no core is spare"
        with kept_apart([threading.get_native_id()], learner.pid, 1):
            cores, turn = now()
    finally:
        learner.kill()
        learner.wait()
    assert cores == two_cores[:1]
    if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) >= (6, 12):
        assert turn == ["500000"]
    assert now() == before
