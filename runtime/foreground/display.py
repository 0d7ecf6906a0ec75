"""Progress in the terminal: a live display, or plain lines when the output is piped."""

import asyncio
import contextlib
import time
from typing import Any

from rich.columns import Columns
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from runtime.foreground.keys import KEYS
from runtime.supervision.controls import Controls
from runtime.threads import Worker

REFRESH_S = 0.25
PLAIN_LINE_S = 5.0


class Display:
    """Writes on a thread of its own, because a terminal or a pipe can block."""

    def __init__(self, *, to_stderr: bool, quiet: bool) -> None:
        self._console = Console(
            stderr=to_stderr, quiet=quiet, highlight=False, markup=False, force_jupyter=False
        )
        # A notebook sets FORCE_COLOR, which rich takes for a terminal that can redraw.
        self._console.is_interactive &= self._console.file.isatty()
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._thread = Worker("display")
        self._stop: dict[str, Any] | None = None

    def say(self, text: str) -> None:
        self._thread.post(lambda: self._write(text))

    async def follow(self, controls: Controls) -> None:
        written_s, last_line = time.monotonic(), ""
        while True:
            status = controls.status()
            if self._console.is_interactive and not self._console.quiet:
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
            self._console.print(text, soft_wrap=True)

    def _draw(self, status: dict[str, Any]) -> None:
        rows: list[RenderableType] = [Text(headline(status), style="bold")]
        if progress := status["progress"]:
            bar = ProgressBar(progress["total"], progress["done"], width=30)
            rows.append(Columns([bar, Text(progress["label"])]))
        if stop := status["last_stop"]:
            rows.append(Text(stop["text"], style="bold red" if stop["fault"] else ""))
        offers = ((key, status["controls"].get(name)) for name, (key, _) in KEYS.items())
        legend = (f"{key}: {each['label']}" for key, each in offers if each and not each["refusal"])
        rows += [Text(status["next"], style="yellow"), Text(" · ".join(legend), style="dim")]
        calls, self._stop = stop != self._stop and stop and stop["ended_by"] == "needs_help", stop
        with contextlib.suppress(OSError):
            if calls:
                self._console.bell()
            self._live.start()
            self._live.update(Group(*rows), refresh=True)


def headline(status: dict[str, Any]) -> str:
    parts = [f"{status['phase']:8}", f"episode {status['episode']}"]
    if "run_dir" in status:
        parts += [f"{status['steps']:,} steps", f"{status['updates']:,} updates"]
    if returns := status["recent_returns"][-5:]:
        parts.append(f"recent return {sum(returns) / len(returns):,.1f}")
    return "  ".join(parts)
