"""The learner's process, and the calls that reach it. Importing this imports no torch."""

import asyncio
import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from multiprocessing.connection import Connection
from types import ModuleType
from typing import Any, Self

from runtime.errors import UserError
from runtime.preload import preload
from runtime.threads import Worker

PROCESSES = multiprocessing.get_context("spawn")
PATIENCE_S = 300.0
"""A learner that answers nothing for this long has hung."""


class LearnerProcess:
    """Calls run one at a time, in the order in which they were made."""

    def __enter__(self) -> Self:
        """Start early: the process imports torch while this one does too."""
        self._pipe, theirs = PROCESSES.Pipe()
        self._process = PROCESSES.Process(
            target=_serve, args=(theirs,), name="learner", daemon=True
        )
        with _main_hidden():
            self._process.start()
        theirs.close()
        self.pid = self._process.pid
        self._thread = Worker("learner")
        self._failure: Exception | None = None
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._process.kill()  # it writes nothing, so there is nothing for it to finish
        self._process.join()
        self._thread.close(wait=True)
        self._pipe.close()

    def call(self, method: str, *args: object) -> asyncio.Future[Any]:
        """Call a method of `Learner`; "build" makes the learner. Cancelling stops only the wait."""
        return self._thread.submit(self._ask, method, args)

    def check(self) -> None:
        if not self._process.is_alive():
            raise self._death()
        if self._thread.busy_s > PATIENCE_S:
            self._process.kill()
            raise UserError(f"the learner hangs: no answer for {PATIENCE_S:.0f} s")

    def _ask(self, method: str, args: tuple[object, ...]) -> Any:
        try:
            self._pipe.send((method, args))
            answer = self._pipe.recv()
        except EOFError, OSError:
            raise self._death() from None
        if isinstance(answer, Exception):
            self._failure = answer
            self._process.kill()  # its state may be half updated, and must not be saved
            raise answer
        return answer

    def _death(self) -> Exception:
        return self._failure or UserError("the learner process died; `resume` goes on from here")


@contextlib.contextmanager
def _main_hidden() -> Iterator[None]:
    """A spawned process would first run the caller's script again. The learner needs none of it."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _serve(pipe: Connection) -> None:
    # A terminal or a service manager signals the whole group. The parent still has to save.
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    preload("runtime.learning.learner")
    from runtime.learning.learner import Learner

    with contextlib.suppress(EOFError, OSError):  # the parent has gone
        while True:
            method, args = pipe.recv()
            try:
                if method == "build":
                    learner, answer = Learner(*args), None
                else:
                    answer = getattr(learner, method)(*args)
            except UserError as error:
                answer = error
            except Exception:
                answer = UserError(f"the learner failed.\n{traceback.format_exc()}")
            pipe.send(answer)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
