"""A policy as ONNX, from the env's own observation to the env's own action."""

import logging
import warnings
from typing import Any

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from runtime.errors import UserError
from runtime.policy import TrainedPolicy
from runtime.storage.reader import Run
from runtime.tasks.codecs import ActionCodec, ObservationCodec
from runtime.tasks.formats import Part

CHECKED_OBSERVATIONS = 32
TOLERANCE = 1e-3


class WholePolicy(nn.Module):
    def __init__(self, policy: TrainedPolicy) -> None:
        super().__init__()
        self.observations = ObservationCodec(policy.run.task.observation)
        self.actor = policy.actor.algorithm.actor
        self.actions = ActionCodec(policy.run.task.action)

    def forward(self, parts: list[Tensor]) -> Tensor:
        return self.actions.forward(self.actor(self.observations.forward(parts)))


def to_onnx(policy: TrainedPolicy) -> tuple[bytes, float]:
    """The model, and the most that its actions differ from torch's under onnxruntime."""
    module, parts = WholePolicy(policy).eval(), policy.run.task.observation.parts
    names = [".".join(map(str, ("observation", *part.path))) for part in parts]
    samples = _samples(policy.run)
    inputs = [torch.from_numpy(sample) for sample in samples]
    batch = torch.export.Dim("batch")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists what torchvision would add
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module,
            ([each[:2] for each in inputs],),
            input_names=names,
            output_names=["action"],
            dynamic_shapes=([{0: batch}] * len(parts),),
            dynamo=True,
            verbose=False,
        )
    assert program
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with this machine's paths
    model: bytes = program.model_proto.SerializeToString()

    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    (theirs,) = session.run(None, dict(zip(names, samples, strict=True)))
    with torch.no_grad():
        difference = float(np.abs(module(inputs).numpy() - theirs).max())
    if not difference <= TOLERANCE * max(1.0, float(np.abs(theirs).max())):
        raise UserError(f"the ONNX model's actions differ from torch's by {difference:g}")
    return model, difference


def _samples(run: Run) -> list[NDArray[Any]]:
    """Observations to check with: random ones, and real ones where the run stores them as seen."""
    layout, rng = run.task.observation, np.random.default_rng(0)
    samples = [_random(part, rng) for part in layout.parts]
    learned = [line for line in run.lines() if line["kind"] != "test"]
    if learned and layout.stack > 1:
        episode = run.episode(learned[-1]["episode"])
        moments = rng.integers(len(episode) + 1, size=CHECKED_OBSERVATIONS)
        real = [episode.observation(moment, layout.stack)["image"] for moment in moments]
        samples = [np.concatenate([samples[0], real])]
    return samples


def _random(part: Part, rng: np.random.Generator) -> NDArray[Any]:
    shape = (CHECKED_OBSERVATIONS, *part.shape)
    low, high = (-1, 1) if part.kind == "vector" else (part.low, part.high)
    return rng.uniform(low, high, shape).astype(part.dtype)
