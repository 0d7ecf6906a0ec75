"""The product as users meet it: a process, its console and its run directory."""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

PATIENCE_S = 90
PROBE = Path(__file__).with_name("probe.py")
COMMAND = [sys.executable, "-m", "runtime"]


def cli(*args: object, check: bool = True, **options: Any) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        **options,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def sets(**settings: object) -> list[str]:
    pairs = (f"{key}={json.dumps(value, default=str)}" for key, value in settings.items())
    return [word for pair in pairs for word in ("--set", pair)]


def lines_of(run_dir: Path, name: str = "episodes.jsonl") -> list[dict[str, Any]]:
    text = (run_dir / name).read_text(encoding="utf-8")
    return [json.loads(line) for line in text.split("\n")[:-1]]


def until(
    condition: Callable[[], Any], patience_s: float = PATIENCE_S, pause_s: float = 0.02
) -> Any:
    deadline_s = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "the condition never came true"
        time.sleep(pause_s)
    return result


def dropped(status: dict[str, Any]) -> bool:
    return (status["last_stop"] or {}).get("ended_by") in ("late_start", "stale_camera")


class Job:
    """A command running in the background, with its console on a free port."""

    def __init__(self, *args: object, program: Sequence[str] = COMMAND, **options: Any) -> None:
        descriptor, name = tempfile.mkstemp()
        self._output = Path(name)
        os.close(descriptor)
        self.process = self._start([*program, *map(str, args)], **options)
        self._url: str | None = None

    def _start(self, command: list[str], **options: Any) -> Any:
        with self._output.open("wb") as output:
            return subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.process.kill()
        self.process.wait()
        if exc_info[0]:
            print(self.output)
        with contextlib.suppress(PermissionError):  # on Windows, until its children have gone
            self._output.unlink()

    @property
    def output(self) -> str:
        return self._output.read_text(errors="replace")

    @property
    def url(self) -> str:
        def printed() -> re.Match[str] | None:
            ended, found = self.process.poll(), re.search(r"Console: (\S+)/\S*\n", self.output)
            assert found or ended is None, self.output
            return found

        self._url = self._url or until(printed)[1]
        return self._url

    def request(self, path: str, body: bytes | None = None, **headers: str) -> tuple[int, bytes]:
        request = urllib.request.Request(self.url + path, body, headers)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(request, timeout=PATIENCE_S) as response:
                return response.status, response.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    def get(self, path: str) -> Any:
        code, body = self.request(path)
        assert code == 200, body
        return json.loads(body)

    def send(self, command: str, expect: int = 200, **fields: object) -> Any:
        code, body = self.request("/command", json.dumps({"command": command, **fields}).encode())
        assert code == expect, body
        return json.loads(body)

    def status(self, condition: Callable[[dict[str, Any]], Any] = bool) -> dict[str, Any]:
        """The first status that meets the condition."""
        return until(lambda: condition(status := self.get("/status")) and status)

    def drive(self, steps: int) -> dict[str, Any]:
        """Start an episode, and return once it has taken this many steps."""
        for _ in range(20):  # on a busy machine, a Start or a frame may come too late
            self.status(lambda s: not (s["episode_steps"] or s["controls"]["start"]["refusal"]))
            self.send("start")
            status = self.status(lambda s: s["episode_steps"] >= steps or dropped(s))
            if not dropped(status):
                return status
        raise AssertionError(status["last_stop"])

    def last_line(self) -> dict[str, Any]:
        """Once no episode is running."""
        status = self.status(lambda s: not s["episode_steps"] and s["phase"] != "undoing")
        return self.get(f"/episodes?skip={status['kept_episodes'] - 1}")["episodes"][-1]

    @contextlib.contextmanager
    def present(self) -> Iterator[None]:
        """Send heartbeats, as an operator must."""
        gone = threading.Event()

        def beat() -> None:
            while not gone.wait(0.15):
                with contextlib.suppress(Exception):  # the run may have ended
                    self.send("heartbeat")

        assert self.url
        thread = threading.Thread(target=beat)
        thread.start()
        try:
            yield
        finally:
            gone.set()
            thread.join()

    def wait(self, patience_s: float = PATIENCE_S) -> int:
        return self.process.wait(patience_s)
