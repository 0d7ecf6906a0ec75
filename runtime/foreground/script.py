"""`runtime.train`: the main command, for a script or a notebook."""

import contextlib
import os
import random
import signal
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from runtime.api import Reward
from runtime.foreground import training
from runtime.settings import config, given, registry
from runtime.settings.config import Assignment
from runtime.storage.rows import OnEpisode, StoredRun
from runtime.threads import torch_on_one_thread


def train(settings: dict[str, Any], on_episode: OnEpisode | None, quiet: bool) -> StoredRun:
    preset, file, run_dir = (settings.pop(key, None) for key in ("preset", "config", "run_dir"))
    with given.scratch_folder() as folder, _leaving_no_trace():
        assignments = [
            *(config.from_preset(preset) if preset else []),
            *(config.from_file(Path(file).expanduser()) if file else []),
            *_assignments(settings, folder),
        ]
        place = Path(run_dir).expanduser() if run_dir else None
        ended = training.start(assignments, place, training.Caller(on_episode, quiet))
    if ended.exit_code:  # all is saved, so the signal may now do what it usually does
        signal.raise_signal(ended.exit_code - 128)
    if not ended.run_dir:
        raise KeyboardInterrupt
    return StoredRun(ended.run_dir)


def _assignments(settings: Mapping[str, Any], folder: Path) -> list[Assignment]:
    table, own = dict(settings), {}
    if isinstance(reward := table.get("reward"), Reward):
        table["reward"], own = type(reward), reward.model_dump()
    for role in registry.ROLES:
        if not isinstance(table.get(role), str | os.PathLike | None):
            table[role] = given.reference_to(role, table[role], folder)
    section = {registry.reward(table["reward"]).name: own} if own else {}
    plain = {key: _plain(value) for key, value in table.items()}
    return config.from_table(section, "typed") + config.from_table(config.at_home(plain), "typed")


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, np.generic):
        return value.item()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


@contextlib.contextmanager
def _leaving_no_trace() -> Iterator[None]:
    """A run seeds the global generators, and sets threads up for itself."""
    pythons, numpys, switch_s = random.getstate(), np.random.get_state(), sys.getswitchinterval()
    try:
        with torch.random.fork_rng(devices=[]), torch_on_one_thread():
            yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)
        sys.setswitchinterval(switch_s)
