"""From a frame's raw values to an algorithm's, by what the run has learned of their scale."""

from collections.abc import Mapping

import torch
from torch import Tensor

from runtime.episode import Frame
from runtime.spaces.observations import ObservationFormat

CLIP = 10.0
"""Standard deviations. A value that hardly ever changes would otherwise be huge when it does."""
PREFIX = "scaling/"
"""Its numbers travel among the actor's weights, so that the two always match."""


class Scaling:
    """A vector's values get mean 0 and spread 1. An image's channels each fill the 256 levels of
    a byte; unless they were bytes already, most finely near their median, so that a few extreme
    pixels cannot flatten the rest.
    """

    def __init__(self, layout: ObservationFormat) -> None:
        self._in_bytes = layout.dtypes["image"] == "uint8"
        shapes = {"vector": (layout.vector,)} if layout.raw and layout.vector else {}
        shapes |= {"image": (layout.image[0], 1, 1)} if layout.raw and layout.image else {}  # type: ignore[dict-item]
        self.numbers: dict[str, Tensor] = {}
        for key, shape in shapes.items():
            dtype = getattr(torch, layout.dtypes["vector"]) if key == "vector" else torch.float32
            for name, value in {"centre": 0, "spread": 1, "least": 0, "most": 0}.items():
                self.numbers[f"{PREFIX}{key}.{name}"] = torch.full(shape, value, dtype=dtype)
        self.load(self.numbers)

    def load(self, weights: Mapping[str, object]) -> None:
        """Takes its own numbers from among these."""
        self.numbers = {
            name: torch.as_tensor(weights[name]).to(old.dtype).reshape(old.shape)
            for name, old in self.numbers.items()
        }
        self._vector, self._image = self._of("vector"), self._of("image")
        if self._vector and not (self._vector[0].any() or (self._vector[1] != 1).any()):
            self._vector = None
        if self._image:
            _, _, least, most = self._image
            if self._in_bytes and (most - least).max() not in range(1, 128):
                self._image = None  # the usual picture, which needs nothing
            else:
                self._floor = self._squashed(least)
                width = self._squashed(most) - self._floor
                self._gain = 255 / torch.where(width > 0, width, 1)

    def __call__(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        scaled = dict(batch)
        if self._vector:
            centre, spread, _, _ = self._vector
            scaled["vector"] = ((batch["vector"] - centre) / spread).float().clamp(-CLIP, CLIP)
        elif "vector" in batch:
            scaled["vector"] = batch["vector"].float()
        if self._image:
            levels = (self._squashed(batch["image"].float()) - self._floor) * self._gain
            scaled["image"] = levels.round().clamp(0, 255).to(torch.uint8)
        return scaled

    def has_seen_the_like(self, frame: Frame) -> bool:
        """No value is further outside the range of the run's own than that range is wide."""
        for key, values in frame.items():
            if not (numbers := self._of(key)):
                return False
            least, most = (each.numpy() for each in numbers[2:])
            if ((values < 2 * least - most) | (values > 2 * most - least)).any():
                return False
        return True

    def _of(self, key: str) -> list[Tensor] | None:
        return [v for name, v in self.numbers.items() if name.startswith(PREFIX + key)] or None

    def _squashed(self, pixels: Tensor) -> Tensor:
        assert self._image
        if self._in_bytes:
            return pixels
        distance = (pixels - self._image[0]) / self._image[1]
        return distance.sign() * distance.abs().log1p()
