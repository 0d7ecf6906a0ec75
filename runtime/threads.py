"""Blocking work, handed from the event loop to a thread."""

import asyncio
import contextlib
import queue
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from runtime.errors import UserError

T = TypeVar("T")


class Worker:
    """Calls users' code, which may never return. Python would wait for an executor at exit."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self.busy_since_s: float | None = None

    def submit(self, function: Callable[[], T]) -> asyncio.Future[T]:
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()

        def deliver(result: T) -> None:
            if not future.done():
                future.set_result(result)

        def job() -> None:
            try:
                report = partial(deliver, function())
            except Exception as error:
                report = partial(settle_with, future, error)
            except BaseException as error:
                exited = UserError(f"the env or the policy ended the program with {error!r}")
                report = partial(settle_with, future, exited)
            with contextlib.suppress(RuntimeError):  # the loop has closed meanwhile
                loop.call_soon_threadsafe(report)

        self._jobs.put(job)
        return future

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
    result = asyncio.wrap_future(thread.submit(work))
    waiter = asyncio.get_running_loop().create_future()

    def pass_on(done: asyncio.Future[T]) -> None:
        error = None if done.cancelled() else done.exception()
        if done.cancelled() or waiter.cancelled():
            waiter.cancel()
        elif error:
            settle_with(waiter, error)
        else:
            waiter.set_result(done.result())

    result.add_done_callback(pass_on)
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
