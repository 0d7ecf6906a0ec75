"""Runs a store's writes in order on a thread of their own, so that no fsync holds up the loop."""

import asyncio
from collections.abc import Callable
from functools import partial

import structlog
from structlog.processors import JSONRenderer, TimeStamper, add_log_level, format_exc_info
from structlog.typing import FilteringBoundLogger

from runtime.storage.files import disk_errors
from runtime.storage.store import Store
from runtime.threads import Worker


class Writer:
    def __init__(self, store: Store) -> None:
        self.store, self._thread = store, Worker("writer")
        self.log: FilteringBoundLogger = structlog.wrap_logger(
            self, [add_log_level, TimeStamper(fmt="iso"), format_exc_info, JSONRenderer()]
        )

    def __call__[**P, T](
        self, write: Callable[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Once asked for, a write happens even if its caller is cancelled."""
        guarded = disk_errors(self.store.path)(write)
        return self._thread.submit(partial(guarded, *args, **kwargs))

    def info(self, text: str) -> None:
        """structlog's way in."""
        self._thread.post(partial(self.store.append_log, text))

    warning = error = info

    def close(self) -> None:
        self._thread.close(wait=True)
        self.store.close()
