"""What this user has run, approved and written. It is kept outside every run, so that no run
can vouch for itself. A fact is an empty file named by its hash, so processes never conflict.
"""

import contextlib
import hashlib
import json
import os
from pathlib import Path

import platformdirs


def folder() -> Path:
    chosen = os.environ.get("COZMO_RL_STATE")
    return Path(chosen) if chosen else platformdirs.user_state_path("cozmo-rl", appauthor=False)


def knows(*fact: str) -> bool:
    return os.path.exists(_marker(fact))  # noqa: PTH110 - Path.exists raises without permission


def remember(*fact: str) -> None:
    """Without a home to write in, nothing is remembered, which errs on the safe side."""
    with contextlib.suppress(OSError):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        _marker(fact).touch()


def forget(*fact: str) -> None:
    with contextlib.suppress(OSError):
        _marker(fact).unlink()


def digest(path: Path) -> str:
    """Of a file's contents; empty if it cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def _marker(fact: tuple[str, ...]) -> Path:
    return folder() / hashlib.sha256(json.dumps(fact).encode()).hexdigest()
