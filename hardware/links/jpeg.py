"""Whole JPEG pictures, as Vector and the Donkey Car send them."""

import io

from PIL import Image

MOST_PIXELS = 4_000_000


def decode(payload: bytes) -> Image.Image | None:
    """None if it is torn, or far larger than any robot's."""
    try:
        picture = Image.open(io.BytesIO(payload), formats=["JPEG"])
        return picture.convert("RGB") if picture.width * picture.height <= MOST_PIXELS else None
    except OSError, Image.DecompressionBombError:
        return None


def encode(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "JPEG")
    return file.getvalue()
