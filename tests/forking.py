"""Real processes that are ready at once, being forked from a server that has imported torch.

A `Job` spends 8 s of CPU on its imports. Tests of starting, signals and installing still use that.
"""

import multiprocessing
import os
import sys

from harness.job import COMMAND, Job
from runtime.cli import app
from runtime.learning import process

CAN_FORK = sys.platform == "linux"
SERVER = multiprocessing.get_context("forkserver" if CAN_FORK else "spawn")
SERVER.set_forkserver_preload([__name__, "runtime.training.launch"])


class QuickJob(Job):
    def _start(self, command, cwd="."):
        if not CAN_FORK:
            return super()._start(command, cwd=cwd)
        return _Forked(command[len(COMMAND) :], cwd, self._output)


class _Forked:
    """As much of `Popen` as the tests use."""

    def __init__(self, *job):
        self._process = SERVER.Process(target=_run, args=(*job, dict(os.environ)))
        self._process.start()
        self.pid, self.kill = self._process.pid, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, patience_s=None):
        self._process.join(patience_s)
        assert self.poll() is not None, "the job does not end"
        return self.poll()


def _run(arguments, cwd, output, environment):
    os.chdir(cwd)
    os.environ.update(environment)
    sys.stdout = sys.stderr = output.open("w", buffering=1)
    sys.argv[1:], process.PROCESSES = arguments, multiprocessing.get_context("fork")
    app.run()
