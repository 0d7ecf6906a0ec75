import json
import os
import signal
import sys
import threading
from pathlib import Path

import typer


def trial(run_dir: Path, table: str) -> None:
    """One run of a sweep. It saves and exits when its standard input closes."""
    from runtime.cli import training
    from runtime.config import from_table
    from runtime.storage.files import MANIFEST

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)  # the pipe closes even if the parent is killed
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    if (run_dir / MANIFEST).exists():
        raise typer.Exit(training.go_on(run_dir, [], summary=False))
    assignments = from_table(json.loads(table) | {"port": 0})
    raise typer.Exit(training.start(assignments, run_dir, summary=False))
