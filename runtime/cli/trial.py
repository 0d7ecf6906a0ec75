import contextlib
import json
import signal
import threading
import time
from pathlib import Path

import typer

WATCH_S = 0.5


def trial(run_dir: Path, table: str, sweep_pid: int) -> None:
    """One run of a sweep. It saves and exits if the sweep's process has gone."""
    import psutil

    from runtime.foreground import training
    from runtime.settings.config import from_table
    from runtime.storage.files import holds_run

    def stop_with_sweep() -> None:
        # Polled: on Windows, a thread that waits on standard input blocks starting a process.
        with contextlib.suppress(psutil.NoSuchProcess):
            sweep = psutil.Process(sweep_pid)
            while sweep.is_running() and sweep.status() != psutil.STATUS_ZOMBIE:
                time.sleep(WATCH_S)
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=stop_with_sweep, daemon=True).start()
    if holds_run(run_dir):
        raise typer.Exit(training.go_on(run_dir, [], summary=False))
    assignments = from_table(json.loads(table) | {"port": 0})
    raise typer.Exit(training.start(assignments, run_dir, summary=False).exit_code)
