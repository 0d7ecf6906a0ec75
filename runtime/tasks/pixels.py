"""`--pixels`: an env's rendered picture as a small grey frame."""

import numpy as np
from PIL import Image

from hardware.cozmo_body import prepare_frame
from hardware.robot import Pixels


def frame_of(rendered: Pixels, size: int) -> Pixels:
    """(H, W, 3) to (1, size, size)."""
    return prepare_frame(Image.fromarray(np.ascontiguousarray(rendered)), size)[None]
