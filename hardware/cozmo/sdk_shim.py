"""Lets the Cozmo SDK run on Python 3.10 and newer.

Two of its modules pass `loop=` to `asyncio.wait_for`, which no longer takes it. They get a stand-in
for their own name `asyncio`; asyncio itself is untouched. The SDK's other uses of `loop=` are in
functions that the link never calls.
"""

import asyncio
from collections.abc import Awaitable
from typing import Any

import cozmo.event
import cozmo.usbmux.usbmux


class _AsyncioTakingLoop:
    def __getattr__(self, name: str) -> Any:
        return getattr(asyncio, name)

    @staticmethod
    async def wait_for(future: Awaitable[Any], timeout: float | None, loop: object) -> Any:  # noqa: ASYNC109
        return await asyncio.wait_for(future, timeout)


def apply() -> None:
    cozmo.event.asyncio = cozmo.usbmux.usbmux.asyncio = _AsyncioTakingLoop()
