"""`--pixels` as small grey frames, and any frame as people can see it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hardware.body import resized
from hardware.robot import Pixels
from runtime.errors import ObservationError


def frame_of(rendered: Any, size: int) -> Pixels:
    """(H, W, 3) to (1, size, size)."""
    picture = np.ascontiguousarray(rendered)
    if picture.dtype != np.uint8 or picture.ndim < 2 or picture.shape[2:] not in ((), (3,), (4,)):
        raise ObservationError(
            f"rendered picture is {picture.dtype} {picture.shape}, not uint8 (height, width, 3)"
        )
    return resized(Image.fromarray(picture), (size, size))[None]


def pictures(image: NDArray[Any]) -> list[Pixels]:
    """From (C, H, W): one in colour if it has three channels, or else one in grey for each."""
    if image.dtype != np.uint8:  # such as depths
        image = np.array([np.interp(x, (x.min(), x.max()), (0, 255)) for x in image], np.uint8)
    return [image.transpose(1, 2, 0)] if len(image) == 3 else list(image)
