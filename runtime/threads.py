"""Blocking work, handed from the event loop to a thread."""

import asyncio
import contextlib
import queue
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from runtime.errors import UserError

T = TypeVar("T")


class Worker:
    """Calls users' code, which may never return. Python would wait for an executor at exit."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self.busy_since_s: float | None = None

    def submit(self, function: Callable[[], T]) -> asyncio.Future[T]:
        done: Future[T] = Future()

        def job() -> None:
            try:
                done.set_result(function())
            except Exception as error:
                done.set_exception(error)
            except BaseException as error:
                done.set_exception(UserError(f"the env or the policy exited with {error!r}"))

        self._jobs.put(job)
        return _outcome_of(done)

    def work(self) -> None:
        """Make the calls on this thread, in order, until `close`."""
        while job := self._jobs.get():
            self.busy_since_s = time.monotonic()
            job()
            self.busy_since_s = None

    def close(self) -> None:
        self._jobs.put(None)


def in_order(thread: ThreadPoolExecutor, work: Callable[[], T]) -> asyncio.Future[T]:
    """Queue the work now. It is done whether its result is awaited, cancelled or ignored."""
    return _outcome_of(thread.submit(work))


def _outcome_of(done: Future[T]) -> asyncio.Future[T]:
    """Unlike `asyncio.wrap_future`, cancelling it cancels no work, and it may be ignored."""
    loop = asyncio.get_running_loop()
    waiter: asyncio.Future[T] = loop.create_future()

    def deliver() -> None:
        if done.cancelled():
            waiter.cancel()
        elif error := done.exception():
            settle_with(waiter, error)
        elif not waiter.done():
            waiter.set_result(done.result())

    def from_thread(_: object) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed meanwhile
            loop.call_soon_threadsafe(deliver)

    done.add_done_callback(from_thread)
    return waiter


def settle_with(future: asyncio.Future[T], error: BaseException) -> None:
    """Fail a future that nobody may be waiting for, without asyncio complaining about that."""
    if not future.done():
        future.set_exception(error)
        future.exception()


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
