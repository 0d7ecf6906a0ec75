"""Pictures of an env: `--pixels` as small grey frames, and any frames as people can see them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hardware.cozmo_body import prepare_frame
from hardware.robot import Pixels
from runtime.errors import ObservationError


def frame_of(rendered: Any, size: int) -> Pixels:
    """(H, W, 3) to (1, size, size)."""
    picture = np.ascontiguousarray(rendered)
    if picture.dtype != np.uint8 or picture.ndim < 2 or picture.shape[2:] not in ((), (3,), (4,)):
        raise ObservationError(
            f"rendered picture is {picture.dtype} {picture.shape}, not uint8 (height, width, 3)"
        )
    return prepare_frame(Image.fromarray(picture), size)[None]


def visible(frames: NDArray[Any]) -> Pixels:
    """Frames that are not bytes, such as depths, go from black to white."""
    if frames.dtype == np.uint8:
        return frames
    return np.asarray(np.interp(frames, (frames.min(), frames.max()), (0, 255)), np.uint8)
