"""Films, reports and exports. One replaces an earlier one of ours, and never a user's file."""

import contextlib
import itertools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from runtime.errors import UserError
from runtime.storage import files, ledger
from runtime.storage.reader import STARTER


def default_place(folder: Path, name: str) -> Path:
    """In the run or the sweep; or here, if that is the starter or cannot be written in."""
    if folder != STARTER and folder.is_dir() and os.access(folder, os.W_OK):
        return folder / name
    return Path(name)


def spare(path: Path) -> Path:
    """For a file that the user did not name: this one, or the next that is not theirs."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(filter(_may_replace, itertools.chain([path], numbered)))


def check(*paths: Path) -> None:
    for path in paths:
        if not _may_replace(path):
            raise UserError(
                f"{path} is in the way, and is not as cozmo-rl wrote it."
                " Move it, or name another place"
            )


@contextlib.contextmanager
def replacing(*paths: Path) -> Iterator[None]:
    """Write these files within the block. If one is the user's, it does not begin."""
    check(*paths)
    before = {path: _fact(path) for path in paths}
    try:
        yield
    finally:
        for path, earlier in before.items():
            if (now := _fact(path)) != earlier:
                ledger.remember(*now)
                ledger.forget(*earlier)


def write(contents: Mapping[Path, bytes]) -> None:
    with replacing(*contents):
        for path, data in contents.items():
            with files.disk_errors(path.parent):
                path.parent.mkdir(parents=True, exist_ok=True)
                files.commit(path, data)


def _may_replace(path: Path) -> bool:
    if not os.path.lexists(path):
        return True
    if path.is_symlink() or not path.is_file():
        return False
    return not path.stat().st_size or _is_part_of_a_run(path) or ledger.knows(*_fact(path))


def _is_part_of_a_run(path: Path) -> bool:
    """These places are in a run's or a sweep's format, so they are ours on whichever machine."""
    marks = [(files.MANIFEST, files.CHECKPOINTS), (files.SWEEP, "trial-000-seed-*")]
    return any(
        place.name in files.MADE
        and not place.is_symlink()
        and any(all(any(place.parent.glob(name)) for name in names) for names in marks)
        for place in (path, *path.parents)
    )


def _fact(path: Path) -> tuple[str, ...]:
    return "wrote", os.path.realpath(path), ledger.digest(path)
