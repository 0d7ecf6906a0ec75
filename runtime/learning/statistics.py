"""Learns the scale of rewards, and of an env's observations for `runtime.spaces.scaling`.

The result depends on the frames alone, not on the pieces that they came in, so that it can be
derived again from the episode files after an undo.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runtime.api import AlgorithmSettings
from runtime.spaces.observations import ObservationFormat
from runtime.spaces.scaling import PREFIX

SAMPLED_FRAMES, SAMPLED_PIXELS = 128, 256
MOST_SCALED = 5.0
"""No scaled reward is further from 0."""
FINE_DEVIATIONS = 4.0
"""An image's levels are near evenly spaced within this many typical deviations of its median."""


class Statistics:
    def __init__(
        self, layout: ObservationFormat, settings: AlgorithmSettings, earlier: Mapping[str, Any]
    ) -> None:
        """`earlier` is the `totals` of a run that this one starts from, or empty."""
        self._layout = layout
        self._scaled = [
            settings.scale_vector and part.kind == "vector"
            for part in layout.parts
            for _ in range(part.size * (part.kind != "image"))
        ]
        self.totals: dict[str, Any] = {"frames": 0, **earlier}
        self._scales_rewards, self._reward_squares, self._steps = settings.scale_rewards, 0.0, 0
        self._most_reward = 0.0

    @property
    def reward_scale(self) -> float:
        """Their root mean square; or a share of the greatest, where they are rare. Otherwise each
        success of a better policy would shrink every value that has been learned.
        """
        if not (self._scales_rewards and self._reward_squares):
            return 1.0
        return max(math.sqrt(self._reward_squares / self._steps), self._most_reward / MOST_SCALED)

    def add_rewards(self, views: NDArray[np.float64]) -> None:
        squares = np.append(self._reward_squares, (views**2).mean(axis=0))
        self._reward_squares = float(squares.cumsum()[-1])  # one by one, in order
        self._steps += views.shape[1]
        self._most_reward = float(np.abs(views).max(initial=self._most_reward))

    def add(self, frames: Mapping[str, NDArray[Any]]) -> None:
        if not self._layout.raw:
            return
        if "vector" in frames:
            self._add_vectors(frames["vector"].astype(float))
        if "image" in frames:
            self._add_images(frames["image"])
        self.totals["frames"] += len(next(iter(frames.values())))

    def numbers(self) -> dict[str, NDArray[Any]]:
        totals, found = self.totals, {}
        if "origin" in totals:
            mean, square = totals["sums"] / totals["frames"]
            spread = np.sqrt((square - mean**2).clip(0))
            found["vector.centre"] = np.where(self._scaled, totals["origin"] + mean, 0)
            found["vector.spread"] = np.where(self._scaled & (spread > 1e-30), spread, 1)
        if "sample" in totals:
            channels = totals["sample"].swapaxes(0, 1).reshape(len(totals["image.most"]), -1)
            found["image.centre"] = centres = np.median(channels, axis=1)
            widths = totals["image.most"] - totals["image.least"]
            found["image.spread"] = np.array(
                [
                    FINE_DEVIATIONS * np.median(away[away > 0]) if away.any() else width or 1
                    for away, width in zip(np.abs(channels - centres[:, None]), widths, strict=True)
                ]
            )
        found |= {name: each for name, each in totals.items() if name.endswith(("least", "most"))}
        return {PREFIX + name: each for name, each in found.items()}

    def _add_vectors(self, vectors: NDArray[np.float64]) -> None:
        self._widen("vector", vectors.min(0), vectors.max(0))
        # From the first one, so that a large offset costs no precision.
        offsets = vectors - self.totals.setdefault("origin", vectors[0])
        terms = np.stack([offsets, offsets**2], axis=1)
        terms[0] += self.totals.get("sums", 0)
        self.totals["sums"] = terms.cumsum(axis=0)[-1].copy()  # one by one, in order

    def _add_images(self, images: NDArray[Any]) -> None:
        """Keeps some pixels of every n-th frame, and doubles n as the sample fills."""
        stack, totals = self._layout.stack, self.totals
        pixels = images.reshape(*images.shape[:2], -1)
        self._widen("image", *(np.tile(f(pixels, (0, 2)), stack) for f in (np.min, np.max)))
        every = totals.get("every", 1)
        places = np.random.default_rng(0).integers(pixels.shape[2], size=SAMPLED_PIXELS)
        sample = np.tile(pixels[-totals["frames"] % every :: every, :, places], (1, stack, 1))
        sample = np.concatenate([totals.get("sample", sample[:0]), sample])
        while len(sample) > SAMPLED_FRAMES:
            sample, every = sample[::2], 2 * every
        totals |= {"sample": sample, "every": every}

    def _widen(self, key: str, least: NDArray[Any], most: NDArray[Any]) -> None:
        for name, new, pick in [("least", least, np.minimum), ("most", most, np.maximum)]:
            before = self.totals.get(f"{key}.{name}", new)
            self.totals[f"{key}.{name}"] = pick(before, new, dtype=float)
