"""Blocking work, handed from the event loop to a thread."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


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


def keep_torch_to_this_thread() -> None:
    """Spread over cores, a small network waits for the busy ones, and frames are missed."""
    import torch

    torch.get_num_threads()  # torch sets a thread up on first use, which would undo the next line
    torch.set_num_threads(1)
