"""Where a sweep's runs execute."""

import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil

from runtime.analysis.sweep import trial
from runtime.errors import UserError
from runtime.storage.claim import lock
from runtime.storage.reader import to_stderr
from runtime.storage.store import Store

CONNECT_S = 10


class Workers:
    """This machine's cores. Each thread waits for a run's own process: a pool of processes would
    break as a whole when one died, and could not ask one to save and exit.
    """

    def __init__(self, count: int | None) -> None:
        process = psutil.Process()
        allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else None
        cores = [n for n in (allowed, psutil.cpu_count(logical=False)) if n]
        self.count = count or min(cores, default=1)
        self._threads = ThreadPoolExecutor(self.count)

    def submit(self, table: trial.Table, run_dir: Path) -> Future[None]:
        return self._threads.submit(self._run, table, run_dir)

    def close(self) -> None:
        trial.stop_all()
        self._threads.shutdown(cancel_futures=True)

    def _run(self, table: trial.Table, run_dir: Path) -> None:
        trial.run_here(table, run_dir)


class Cluster(Workers):
    """A Dask cluster's workers. If one dies, Dask gives its run to another."""

    def __init__(self, address: str, count: int | None) -> None:
        from distributed import Client

        try:
            self._client = Client(address, timeout=CONNECT_S)  # type: ignore[no-untyped-call]
            self._client.wait_for_workers(1, timeout=CONNECT_S)
        except (OSError, ValueError) as error:
            reason = str(error).splitlines()[0]
            raise UserError(f"no Dask scheduler with a worker at {address}: {reason}") from None
        super().__init__(count or sum(self._client.nthreads().values()))  # type: ignore[no-untyped-call]

    def close(self) -> None:
        self._client.close()  # type: ignore[no-untyped-call]
        super().close()

    def _run(self, table: trial.Table, run_dir: Path) -> None:
        if run_dir.exists():  # begun on this machine, and nothing of it is thrown away
            trial.run_here(table, run_dir)
            return
        carried = trial.luggage(table)
        data = self._client.submit(trial.run_away, table, carried, pure=False).result()
        with tempfile.TemporaryDirectory(dir=run_dir.parent) as scratch:
            arrived = Path(scratch, run_dir.name)
            trial.unzip(data, arrived)
            with closing(Store(arrived, lock(arrived), to_stderr)) as store:
                store.update_settings(table)  # it names files as they are called here
            arrived.rename(run_dir)
