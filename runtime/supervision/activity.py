"""What is supervised: a training run, an evaluation, or an outside library's loop."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple

from runtime.episode import Episode
from runtime.errors import RefusedError
from runtime.storage.history import History
from runtime.supervision.commands import Command, Offer

Spawn = Callable[[Coroutine[Any, Any, None]], object]
"""Starts a task that lives as long as the activity, and ends it by failing."""


class Outcome(NamedTuple):
    verdict: str
    lines: list[str]
    next: list[str]
    """Commands to try."""


class Activity:
    """Only `run` is needed. The rest is for one that keeps a run."""

    history: History
    keeps_a_run = False

    async def run(self, spawn: Spawn) -> None:
        raise NotImplementedError

    def check(self) -> None:
        """The watchdog calls this. If it raises, the activity ends."""

    async def finish(self) -> None:
        """Called once everything has stopped, however that came about."""

    def outcome(self) -> Outcome:
        return Outcome("Finished", [f"Episodes driven: {len(self.history.lines)}."], [])

    def offers(self) -> dict[str, Offer]:
        """Its own controls."""
        return {"quit": Offer("Quit")}

    def command(self, command: Command) -> asyncio.Future[None] | None:
        """Its share of a command that the motors have obeyed. Slow work gives a future."""
        return None

    async def episode(self, number: int) -> Episode:
        raise RefusedError("episodes are kept only in a training run")

    def amend(self, status: dict[str, Any]) -> None:
        """Add what only it knows."""
