"""An algorithm's update as CUDA graphs. Launched one by one from Python, a small network's
hundreds of kernels take twenty times as long as they run.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from runtime.api import Update
from runtime.errors import UserError, one_line
from runtime.learning.devices import moved, with_each_tensor

REHEARSALS = 2
"""Libraries set themselves up in their first calls, which a graph cannot record."""


class Captured:
    """Gives what `update` would. Make a new one once the algorithm has loaded a state."""

    def __init__(self, update: Callable[[Any], Update], period: int, device: str) -> None:
        self._update, self._period, self._device = update, period, device
        self._calls, self._stream = 0, torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, Update]] = {}
        self._batch: Any = None
        self._inputs: list[Tensor] = []
        self._last_done = torch.cuda.current_stream().record_event()

    def __call__(self, batch: Any) -> Update:
        """From a batch on the host. It returns while the GPU works, so the next can be sampled."""
        self._fill(batch)
        self._calls += 1
        if self._calls <= REHEARSALS * self._period:
            return self._rehearse(batch.updates)
        if (phase := batch.updates % self._period) not in self._graphs:
            self._graphs[phase] = self._record(batch.updates)
        graph, result = self._graphs[phase]
        graph.replay()
        before, self._last_done = self._last_done, torch.cuda.current_stream().record_event()
        before.synchronize()  # or batches would pile up behind a large network
        return result

    def _fill(self, batch: Any) -> None:
        if self._batch is None:
            self._batch = moved(batch, self._device)
            with_each_tensor(self._batch, self._inputs.append)
        inputs = iter(self._inputs)
        with_each_tensor(batch, lambda x: next(inputs).copy_(x.pin_memory(), non_blocking=True))

    def _rehearse(self, updates: int) -> Update:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            result = self._update(replace(self._batch, updates=updates))
        torch.cuda.synchronize()
        return result

    def _record(self, updates: int) -> tuple[torch.cuda.CUDAGraph, Update]:
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(graph, stream=self._stream):
                return graph, self._update(replace(self._batch, updates=updates))
        except RuntimeError as error:
            reason = one_line(error.__context__ or error, 150)
            raise UserError(
                f"the algorithm has a capture_period, but its update cannot be captured: {reason}"
            ) from None
