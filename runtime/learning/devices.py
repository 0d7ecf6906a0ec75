"""Where the learner runs: torch's set-up there, its random state, and batches on their way."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any

import torch
from torch import Tensor

from runtime.errors import UserError


def prepare_torch(device: str, threads: int) -> None:
    kind, _, index = device.partition(":")
    if kind != "cpu" and int(index or 0) >= getattr(torch, kind).device_count():
        raise UserError(f"torch finds no {device} device on this machine; use --device cpu")
    if kind == "cuda":
        torch.cuda.set_device(int(index or 0))
        torch.backends.cudnn.deterministic = True  # so that a seed fixes the run here too
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # Adam's idle moments decay into denormals, which are slow
    # Freeing one large block teaches glibc to keep freed memory. Otherwise it hands each update's
    # temporaries back to the system, and faulting them in again doubles the update's cost.
    torch.empty(30_000_000, dtype=torch.uint8)


def moved(batch: Any, device: str) -> Any:
    return batch if device == "cpu" else with_each_tensor(batch, lambda each: each.to(device))


def with_each_tensor(batch: Any, change: Callable[[Tensor], Any]) -> Any:
    def changed(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: change(each) for key, each in value.items()}
        return change(value) if isinstance(value, Tensor) else value

    return replace(batch, **{f.name: changed(getattr(batch, f.name)) for f in fields(batch)})


def random_states(device: str) -> dict[str, torch.Tensor]:
    kind = torch.device(device).type
    own = {} if kind == "cpu" else {kind: getattr(torch, kind).get_rng_state(device)}
    return {"cpu": torch.get_rng_state(), **own}


def load_random_states(states: Mapping[str, torch.Tensor], device: str) -> None:
    torch.set_rng_state(states["cpu"])
    if (kind := torch.device(device).type) != "cpu" and kind in states:
        getattr(torch, kind).set_rng_state(states[kind], device)
