"""One run of a sweep, in a process of its own: here, or on a worker that shares no disk."""

import io
import json
import os
import sys
import tempfile
import zipfile
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from runtime.errors import UserError
from runtime.settings import registry
from runtime.storage import files
from runtime.storage.reader import Run

Table = dict[str, Any]
_running: set[Popen[str]] = set()


def run_here(table: Table, run_dir: Path) -> None:
    """Start the run, or go on with it. Raises UserError with its last words if it fails."""
    command = [sys.executable, "-m", "runtime", "trial", str(run_dir), json.dumps(table)]
    env, command = os.environ | {"OMP_NUM_THREADS": "1"}, [*command, str(os.getpid())]
    process = Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=PIPE, errors="replace", env=env)
    _running.add(process)
    errors = process.communicate()[1].strip().splitlines()
    _running.discard(process)
    if process.returncode:
        last_words = errors[-1] if errors else f"exit code {process.returncode}"
        raise UserError(last_words.removeprefix("error: "))


def stop_all() -> None:
    """Each run saves and exits. On Windows it is killed, and goes on from its last episode."""
    for process in list(_running):
        process.terminate()


def luggage(table: Table) -> dict[str, bytes]:
    """The plugin files and older runs that these settings name."""
    plugins = filter(registry.is_file, (table[key] or "" for key in registry.ROLES))
    runs = {r: zipped(Run(r).path) for r in (table["start_from"], *table["replay_from"]) if r}
    return runs | {name: Path(name).read_bytes() for name in plugins}


def run_away(table: Table, carried: dict[str, bytes]) -> bytes:
    """On a worker: run in a scratch folder, and return the run directory, zipped."""
    with tempfile.TemporaryDirectory(prefix="cozmo-rl-") as scratch:
        moved = {}
        for index, (name, data) in enumerate(carried.items()):
            path = Path(scratch, str(index), Path(name).name)
            path.parent.mkdir()
            if registry.is_file(name):
                path.write_bytes(data)
            else:
                unzip(data, path)
            moved[name] = str(path)
        local: Table = {k: moved.get(table[k], table[k]) for k in (*registry.ROLES, "start_from")}
        local["replay_from"] = [moved[run] for run in table["replay_from"]]
        run_here(table | local, Path(scratch, "run"))
        return zipped(Path(scratch, "run"))


def zipped(folder: Path) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for path in folder.rglob("*"):
            if path.relative_to(folder).parts[0] in files.NAMES - {files.LOCK}:
                archive.write(path, path.relative_to(folder))
    return file.getvalue()


def unzip(data: bytes, folder: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        archive.extractall(folder)
