"""TensorBoard events. Each episode is one record, so an undo can cut the file exactly.

The framing is done here because tensorboardX can only append: it cannot read or cut a file, and
the reader comes with all of TensorBoard.
"""

import struct
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.summary_pb2 import Summary
from tensorboardX.record_writer import masked_crc32c

from runtime.storage import files
from runtime.storage.lines import Line

_HEADER = struct.Struct("<QI")  # a record is: length, its checksum, the event, its checksum


class Events:
    def __init__(self, folder: Path, lines: list[Line]) -> None:
        """Starts a file with the events of these episodes alone, and removes the older files."""
        older = sorted(folder.glob("events.out.tfevents." + "[0-9]" * 6))
        kept = list(_records(older[-1].read_bytes()))[1 : len(lines) + 1] if older else []
        kept += [_record(_event(line, {})) for line in lines[len(kept) :]]
        version = _record(Event(wall_time=time.time(), file_version="brain.Event:2"))
        # A running TensorBoard only goes on to files whose names sort later.
        serial = int(older[-1].suffix[1:]) + 1 if older else 0
        self._path = folder / f"events.out.tfevents.{serial:06}"
        files.commit(self._path, b"".join([version, *kept]))
        for path in older:
            path.unlink()

    def add(self, line: Line, timing: Mapping[str, float]) -> None:
        with self._path.open("ab") as file:
            file.write(_record(_event(line, timing)))


def _event(line: Line, timing: Mapping[str, float]) -> Event:
    scalars = {f"timing/{name}": value for name, value in timing.items()}
    if line.trains:
        scalars |= {"episode/return": line.return_, "episode/steps": line.steps}
        scalars |= {f"learner/{name}": value for name, value in line.metrics.items()}
    if line.result:
        scalars |= {f"test/{k}": v for k, v in line.result if v is not None and k != "goal"}
    values = [Summary.Value(tag=tag, simple_value=float(value)) for tag, value in scalars.items()]
    return Event(wall_time=time.time(), step=line.total_steps, summary=Summary(value=values))


def _record(event: Event) -> bytes:
    data: bytes = event.SerializeToString()
    header = _HEADER.pack(len(data), masked_crc32c(struct.pack("<Q", len(data))))
    return header + data + struct.pack("<I", masked_crc32c(data))


def _records(data: bytes) -> Iterator[bytes]:
    """The whole records; a crash may have torn the last one."""
    start = 0
    while start + _HEADER.size <= len(data):
        length, _ = _HEADER.unpack_from(data, start)
        end = start + _HEADER.size + length + 4
        if end > len(data) or length == 0:
            return
        yield data[start:end]
        start = end
