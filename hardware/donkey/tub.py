"""Reads a tub (version 2), the folder in which a Donkey Car records its owner's driving."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from PIL import Image
from pydantic import BaseModel, Field, ValidationError

from hardware.body import Recorded, Throttle
from hardware.links import jpeg

MANIFEST = "manifest.json"
MOST_RECORDS, MOST_FILE_BYTES, MOST_PICTURE_BYTES = 300_000, 100_000_000, 10_000_000
PAUSE_MS = 500
"""A car records only while it has throttle, so a longer gap lies between two drives."""


class Contents(BaseModel):
    """The manifest's fifth line."""

    paths: list[str]
    current_index: int
    max_len: int = Field(gt=0)
    deleted_indexes: set[int]


class Record(BaseModel, allow_inf_nan=False):
    index: int = Field(alias="_index")
    time_ms: float | None = Field(default=None, alias="_timestamp_ms")
    session: str | int | None = Field(default=None, alias="_session_id")
    picture: str = Field(alias="cam/image_array")
    angle: float = Field(alias="user/angle")
    throttle: float = Field(alias="user/throttle")
    mode: str = Field(default="user", alias="user/mode")

    def follows(self, earlier: Record) -> bool:
        """A converted tub has the times at which it was written, so they can only show a pause."""
        gap_ms = self.time_ms - earlier.time_ms if self.time_ms and earlier.time_ms else 0
        return (self.index - 1, self.session) == (earlier.index, earlier.session) and (
            gap_ms <= PAUSE_MS
        )


def read_tub(folder: Path, tell: Callable[[str], None], throttle: Throttle) -> Iterator[Recorded]:
    """Whatever is left out, but for deleted records, is told at the end."""
    left_out: dict[str, list[str]] = defaultdict(list)
    earlier: Record | None = None
    for record in _records(folder, left_out):
        place = f"record {record.index}"
        if record.mode != "user":
            left_out["driven by the autopilot"].append(place)
        elif record.throttle < 0:
            left_out["in reverse"].append(place)
        elif not (picture := _picture(folder / "images" / Path(record.picture).name)):
            left_out["with a missing or damaged picture"].append(f"{place}, {record.picture!r}")
        else:
            speed, steering = throttle.speed_at(record.throttle), min(max(record.angle, -1), 1)
            yield Recorded(picture, speed, steering, bool(earlier and record.follows(earlier)))
            earlier = record
    for why, places in left_out.items():
        tell(f"{folder}: left out {len(places):,} {why} (first: {places[0]}).")


def _contents(folder: Path) -> Contents:
    if not (folder / MANIFEST).is_file():
        if tubs := sorted(path.parent for path in folder.glob(f"*/{MANIFEST}")):
            raise ValueError(f"{folder} holds tubs, such as {tubs[0]}: give each one by itself")
        if (folder / "meta.json").exists():
            raise ValueError(f"{folder} is a tub of version 1: convert it to version 2 first")
        hint = "unpack it, and give the folder" if folder.is_file() else f"it has no {MANIFEST}"
        raise ValueError(f"{folder} is neither a run nor a tub: {hint}")
    try:
        contents = Contents.model_validate_json(_lines(folder / MANIFEST)[4])
    except ValidationError, IndexError:
        raise ValueError(f"{folder / MANIFEST} is damaged: line 5 lists no catalogs") from None
    if contents.current_index - len(contents.deleted_indexes) > MOST_RECORDS:
        raise ValueError(f"{folder} has over {MOST_RECORDS:,} records, more than replay holds")
    return contents


def _records(folder: Path, left_out: dict[str, list[str]]) -> Iterator[Record]:
    """Only from the catalogs that the manifest lists: any other file is a stray."""
    contents = _contents(folder)
    for place, name in enumerate(dict.fromkeys(Path(each).name for each in contents.paths)):
        if not (folder / name).is_file():
            left_out["of its catalogs, as missing"].append(name)
            continue
        for row, line in enumerate(_lines(folder / name)):
            try:
                record = Record.model_validate_json(line)
            except ValidationError as error:
                first = error.errors()[0]
                why = f"with no usable {json.dumps(first['loc'][0])}" if first["loc"] else "as torn"
                if line.strip() and place * contents.max_len + row not in contents.deleted_indexes:
                    left_out[why].append(f"{name}, line {row + 1}")
            else:
                if record.index not in contents.deleted_indexes:
                    yield record


def _lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MOST_FILE_BYTES:
            raise ValueError(f"{path} is over {MOST_FILE_BYTES:,} bytes, too large for a tub")
        return path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None


def _picture(path: Path) -> Image.Image | None:
    with contextlib.suppress(OSError, ValueError):
        if path.stat().st_size <= MOST_PICTURE_BYTES:
            return jpeg.decode(path.read_bytes())
    return None
