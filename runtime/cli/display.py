"""Progress in the terminal: a live display, or plain lines when the output is piped."""

import asyncio
import contextlib
import time
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from runtime.supervision.controls import Controls
from runtime.threads import Worker

REFRESH_S = 0.25
PLAIN_LINE_S = 5.0
KEYS = "Enter start/stop · P pause · Space e-stop · Backspace undo · C checkpoint · T test · Q quit"


class Display:
    """Writes on a thread of its own, because a terminal or a pipe can block."""

    def __init__(self, *, to_stderr: bool) -> None:
        self._console = Console(stderr=to_stderr, highlight=False, markup=False, soft_wrap=True)
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._thread = Worker("display")

    def say(self, text: str) -> None:
        self._thread.post(lambda: self._write(text))

    async def follow(self, controls: Controls) -> None:
        written_s, last_line = time.monotonic(), ""
        while True:
            status = controls.status()
            if self._console.is_interactive:
                await self._thread.submit(self._draw, status)
            elif time.monotonic() - written_s > PLAIN_LINE_S and headline(status) != last_line:
                written_s, last_line = time.monotonic(), headline(status)
                await self._thread.submit(self._write, last_line)
            await asyncio.sleep(REFRESH_S)

    def close(self) -> None:
        self._thread.close(wait=True)
        if self._live.is_started:
            with contextlib.suppress(OSError):
                self._live.stop()

    def _write(self, text: str) -> None:
        # A closed terminal or pipe is no reason to end a run; on a broken pipe, rich would exit.
        with contextlib.suppress(OSError, UnicodeError, SystemExit):
            self._console.print(text)

    def _draw(self, status: dict[str, Any]) -> None:
        rows: list[RenderableType] = [Text(headline(status), style="bold")]
        if status.get("last_step"):
            rows += [ProgressBar(status["last_step"], status["steps"], width=60), Text()]
        rows += [Text(status["next"], style="yellow"), Text(KEYS, style="dim")]
        with contextlib.suppress(OSError):
            self._live.start()
            self._live.update(Group(*rows), refresh=True)


def headline(status: dict[str, Any]) -> str:
    parts = [f"{status['phase']:8}", f"episode {status['episode']}"]
    if "run_dir" in status:
        parts += [f"{status['steps']:,} steps", f"{status['updates']:,} updates"]
    if returns := status["recent_returns"][-5:]:
        parts.append(f"recent return {sum(returns) / len(returns):,.1f}")
    return "  ".join(parts)
