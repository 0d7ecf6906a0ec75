"""Runs a store's writes in order on a thread of their own, so that no fsync holds up the loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

import structlog
from structlog.typing import FilteringBoundLogger

from runtime.storage.files import disk_errors
from runtime.storage.store import Store
from runtime.threads import in_order

P = ParamSpec("P")
T = TypeVar("T")


class Writer:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="writer")
        self.log: FilteringBoundLogger = structlog.wrap_logger(
            self,
            processors=[
                structlog.processors.add_log_level,
                structlog.processors.TimeStamper(fmt="iso"),
                structlog.processors.format_exc_info,
                structlog.processors.JSONRenderer(),
            ],
        )

    def __call__(
        self, write: Callable[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Once asked for, a write happens even if its caller is cancelled."""
        guarded = disk_errors(self.store.path)(write)
        return in_order(self._thread, partial(guarded, *args, **kwargs))

    def info(self, text: str) -> None:
        """structlog's way in. A log that cannot be written is no reason to stop."""
        self._thread.submit(self.store.append_log, text)

    warning = error = info

    def close(self) -> None:
        self._thread.shutdown()
        self.store.close()
