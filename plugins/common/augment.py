"""Random shifts, as crops: the network always sees a window a little smaller than the image."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor


def centre_crop(images: Tensor, margin: int, stride: int) -> Tensor:
    _, _, height, width = images.shape
    return images[..., margin : height - margin : stride, margin : width - margin : stride]


def random_crop(images: Tensor, margin: int, stride: int, centred: bool = False) -> Tensor:
    """With `centred`, every second image stays put, so that exact places can still be learned."""
    count, _, height, width = images.shape
    size = (height - 2 * margin, width - 2 * margin)
    top, left = corners = torch.randint(2 * margin + 1, (2, count)).numpy()
    if centred:
        corners[:, ::2] = margin
    # NumPy copies whole rows here, which is six times faster than torch's indexing.
    windows = sliding_window_view(images.cpu().numpy(), size, axis=(2, 3))
    crops = windows[..., ::stride, ::stride][np.arange(count), :, top, left]
    return torch.from_numpy(crops).to(images.device)
