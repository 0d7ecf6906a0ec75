"""Cozmo's picture format: a zero byte, then a grey JPEG's scan without its byte stuffing."""

import io
from functools import cache

from PIL import Image

SIZE = (320, 240)
_START_OF_SCAN = b"\xff\xda\x00\x08\x01\x01\x00\x00\x3f\x00"
_END_OF_IMAGE = b"\xff\xd9"


def _jpeg(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=50)
    return file.getvalue()


@cache
def _header() -> bytes:
    """The robot leaves the header out: it always uses the standard tables at quality 50."""
    return _jpeg(Image.new("L", SIZE)).partition(_START_OF_SCAN)[0] + _START_OF_SCAN


def encode(picture: Image.Image) -> bytes:
    scan = _jpeg(picture).removeprefix(_header()).removesuffix(_END_OF_IMAGE)
    return b"\0" + scan.replace(b"\xff\0", b"\xff")


def decode(payload: bytes) -> Image.Image | None:
    """The picture, or None if it is not a grey one that can be read.

    Both libraries restore the stuffing byte by byte in Python, too slowly for the event loop.
    """
    if not payload.startswith(b"\0"):
        return None
    scan = payload[1:].rstrip(b"\xff").replace(b"\xff", b"\xff\0")
    try:
        return Image.open(io.BytesIO(_header() + scan + _END_OF_IMAGE)).convert("L")
    except OSError:
        return None
