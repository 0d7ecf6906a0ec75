"""What every robot at the far end of a link does: it gives readings until the link is lost."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from typing import Self

from hardware.robot import Reading, RobotError

NOT_CONNECTED = "The robot is not connected."


class RemoteRobot(ABC):
    """It can be entered again after a loss."""

    def __init__(self) -> None:
        self._lost: str | None = NOT_CONNECTED
        self._news, self._exits = asyncio.Event(), AsyncExitStack()

    async def __aenter__(self) -> Self:
        # An event is bound to the first loop that waits on it.
        self._lost, self._news = None, asyncio.Event()
        async with AsyncExitStack() as exits:
            exits.callback(self.on_lost, NOT_CONNECTED)
            await self._connect(exits)
            if self._lost:
                raise RobotError(self._lost)
            self._exits = exits.pop_all()
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self._exits.aclose()

    async def readings(self) -> AsyncIterator[Reading]:
        while self._lost is None:
            if reading := self._take_reading():
                yield reading
            else:
                await self._next_news()
        raise RobotError(self._lost)

    def on_lost(self, reason: str) -> None:
        """The first reason stands."""
        self._lost = self._lost or reason
        self.stop()
        self._news.set()

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    async def _connect(self, exits: AsyncExitStack) -> None:
        """Until the robot can be driven, or is lost."""

    @abstractmethod
    def _take_reading(self) -> Reading | None:
        """The newest, once."""

    async def _next_news(self) -> None:
        self._news.clear()
        await self._news.wait()
