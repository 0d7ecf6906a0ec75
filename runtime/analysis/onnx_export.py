"""A policy as ONNX, from the env's own observation to the env's own action."""

import contextlib
import logging
import math
import warnings
from typing import Any

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from runtime.acting.trained import TrainedPolicy
from runtime.episode import Frame
from runtime.errors import UserError, one_line
from runtime.spaces.codecs import ObservationCodec, as_batch
from runtime.spaces.observations import Keys, Part
from runtime.storage.reader import Run
from runtime.threads import torch_on_one_thread

REAL_OBSERVATIONS, RANDOM_OBSERVATIONS = 300, 32
TOLERANCE = 1e-3
TIES = 0.01
"""The share of whole-number actions that may differ, as rounding breaks a near tie either way."""


class WholePolicy(nn.Module):
    def __init__(self, policy: TrainedPolicy) -> None:
        super().__init__()
        self._layout = policy.run.task.action
        self.observations = ObservationCodec(policy.run.task.observation)
        self.scaling, self.actor = policy.acting.scaling, policy.acting.actor
        self.actions, self._state = policy.acting.codec, policy.acting.state

    def forward(self, parts: list[Tensor]) -> list[Tensor]:
        """With a state, that is the last input, and the next one is the last output."""
        *parts, state = parts if self._state.size else [*parts, self._state.first()]
        chosen, state = self._state.step(self.actor, self.scaling(self.observations(parts)), state)
        actions = self.actions(chosen)
        fields = [
            actions[:, span].reshape(-1, *field.shape).to(getattr(torch, field.dtype))
            for field, span in zip(self._layout.fields, self._layout.spans, strict=True)
        ]
        return (fields or [actions]) + [state] * bool(self._state.size)


def to_onnx(policy: TrainedPolicy) -> tuple[bytes, float]:
    """The model, and the most that its actions under onnxruntime differ from the policy's."""
    task, module = policy.run.task, WholePolicy(policy).eval()
    samples = _samples(policy.run, module.observations)
    frames = [module.observations.encode(sample) for sample in samples]
    expected, states = _actions_and_states(policy, frames)

    inputs = {
        _name("observation", part.path): np.array(column)
        for part, column in zip(task.observation.parts, zip(*samples, strict=True), strict=True)
    }
    outputs = [_name("action", field.path) for field in task.action.fields] or ["action"]
    if states.size:
        inputs["state"] = states[:-1]
    examples, batch = {name: each[:2] for name, each in inputs.items()}, torch.export.Dim("batch")
    named, repeat = (
        outputs + ["next_state"] * bool(states.size),
        policy.run.settings["action_repeat"],
    )
    metadata = {"rate_hz": f"{task.pace[0]:g}"} if task.pace else {"action_repeat": str(repeat)}
    model = exported(module, examples, [{0: batch}] * len(inputs), named, metadata)
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    theirs = np.hstack([each.reshape(len(frames), -1) for each in session.run(outputs, inputs)])

    differences = np.abs(theirs.astype(float) - expected.reshape(len(frames), -1))
    wrong = (differences > TOLERANCE * np.subtract(task.action.high, task.action.low)).any(axis=1)
    if states.size:
        (carried,) = session.run(["next_state"], inputs)
        wrong |= ~np.isclose(carried, states[1:], TOLERANCE, TOLERANCE).all(axis=1)
    chooses = task.action.grid or any(task.action.whole)
    if not np.isfinite(differences).all() or wrong.mean() > (TIES if chooses else 0):
        raise UserError(f"the ONNX model's actions differ from torch's by {differences.max():g}")
    return model, float(differences[~wrong].max())


@torch.no_grad()
@torch_on_one_thread()
def _actions_and_states(
    policy: TrainedPolicy, frames: list[Frame]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The policy's actions, and its states before and after. From those states its `actor` alone
    must give the same actions, in whichever order it sees them.
    """
    acting = policy.acting
    policy.reset()
    in_turn, states, alone = [], [acting.carried], []
    for frame in frames:
        in_turn.append(acting.act(frame))
        states.append(acting.carried)
    for frame, state in reversed(list(zip(frames, states, strict=False))):
        action, _ = acting.state.step(acting.actor, acting.scaling(as_batch(frame)), state)
        alone.append(acting.codec.decode(action))
    if not np.allclose(in_turn, alone[::-1], rtol=1e-5, atol=1e-6):
        raise UserError(
            "this policy's action depends on more than its observation and its `memory_size`,"
            " and an ONNX model of its `actor` would act differently. Use runtime.load_policy"
        )
    return np.array(in_turn), torch.cat(states).numpy()


def exported(
    module: nn.Module,
    examples: dict[str, NDArray[Any]],
    free_sizes: list[Any],
    outputs: list[str],
    metadata: dict[str, str],
) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists what torchvision would add
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                module,
                ([torch.from_numpy(each) for each in examples.values()],),
                input_names=list(examples),
                output_names=outputs,
                dynamic_shapes=(free_sizes,),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        reason = one_line(error.__cause__ or error)
        raise UserError(f"torch cannot export this policy's `actor`: {reason}") from None
    assert program
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.model.metadata_props.update(metadata)
    model: bytes = program.model_proto.SerializeToString()
    return model


def _name(root: str, path: Keys) -> str:
    return ".".join(map(str, (root, *path)))


def _samples(run: Run, codec: ObservationCodec) -> list[list[NDArray[Any]]]:
    """Observations to check with, part by part: the run's longest episode, then random ones."""
    layout, rng, real = run.task.observation, np.random.default_rng(0), []
    if learned := [line for line in run.lines() if line.kind != "test"]:
        with contextlib.suppress(UserError):
            episode = run.episode(max(learned, key=lambda line: line.steps).episode)
            moments = range(min(len(episode) + 1, REAL_OBSERVATIONS))
            real = [codec.decode(episode.observation(i, layout.stack)) for i in moments]
    return real + [[_random(p, rng) for p in layout.parts] for _ in range(RANDOM_OBSERVATIONS)]


def _random(part: Part, rng: np.random.Generator) -> NDArray[Any]:
    low, high = part.bounds
    bounded = high - low < 1e9
    low, high = np.where(bounded, low, 0), np.where(bounded, high, 1)
    return rng.uniform(low, high, math.prod(part.shape)).reshape(part.shape).astype(part.dtype)
