"""Blocking work, handed from the event loop to a thread."""

import asyncio
import contextlib
import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from runtime.errors import UserError


class Worker:
    """Makes calls in order, whether their results are awaited, cancelled or ignored.

    An executor would drop a cancelled call, and would wait at exit for users' code that hangs.
    """

    def __init__(self, thread_name: str | None) -> None:
        """With no name it starts no thread, and one that exists must call `work`."""
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self.post = self._jobs.put
        """For a call that gives nothing and raises nothing. Any thread may post one."""
        self._busy_since_s: float | None = None
        self._thread = threading.Thread(target=self.work, name=thread_name, daemon=True)
        if thread_name:
            self._thread.start()
        self.native_id = self._thread.native_id

    @property
    def busy_s(self) -> float:
        return time.monotonic() - since_s if (since_s := self._busy_since_s) else 0.0

    def submit[T](self, function: Callable[..., T], *args: object) -> asyncio.Future[T]:
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()

        def job() -> None:
            try:
                outcome: tuple[Any, Exception | None] = function(*args), None
            except Exception as error:
                outcome = None, error
            except BaseException as error:
                outcome = None, UserError(f"the env or the policy exited with {error!r}")
            with contextlib.suppress(RuntimeError):  # the loop has closed meanwhile
                done.get_loop().call_soon_threadsafe(settle, done, *outcome)

        self.post(job)
        return done

    def work(self) -> None:
        while job := self._jobs.get():
            self._busy_since_s = time.monotonic()
            job()
            self._busy_since_s = None

    def close(self, *, wait: bool = False) -> None:
        self.post(None)
        if wait:
            self._thread.join()


def settle[T](future: asyncio.Future[T], result: T, error: Exception | None = None) -> None:
    """Nobody may be waiting for it any more, and asyncio is not to complain about that."""
    if error and not future.done():
        future.set_exception(error)
        future.exception()
    elif not future.done():
        future.set_result(result)


def keep_torch_to_this_thread() -> int:
    """Spread over cores, a small network waits for the busy ones. Returns the count before."""
    import torch

    before = torch.get_num_threads()  # this sets a thread up, which would undo the next line
    torch.set_num_threads(1)
    return before


@contextlib.contextmanager
def torch_on_one_thread() -> Iterator[None]:
    """For a call on a user's thread, whose own choice then holds again."""
    import torch

    before = keep_torch_to_this_thread()
    try:
        yield
    finally:
        torch.set_num_threads(before)
