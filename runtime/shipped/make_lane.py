"""Trains the lane estimator on random scenes: python -m runtime.shipped.make_lane"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from hardware.cozmo.body import COZMO, tread_speeds
from hardware.sim.random_scenes import FIRST_TRAINING_SCENE, random_scene
from hardware.sim.scene import Marks
from hardware.sim.scripted import steering_for
from hardware.sim.track import LanePose
from hardware.sim.world import World
from runtime.driving.lane_network import (
    RIGHT_WITHIN_MM,
    UNIT_MM,
    WEIGHTS,
    LaneNetwork,
    motion_between,
    shrink,
)
from runtime.driving.trail import Action, Trail
from runtime.storage.archive import pack

SCENES, STEPS = 4800, 160
EPOCHS, BATCH, WINDOW = 22, 24, 40
MARKS: tuple[Marks, ...] = ("tiles", "stains", "scratches", "patches", "patches")
"""The other kinds are kept for measuring the estimate on floors that it has never seen."""
MARKED_SHARE, BARE_SHARE = 0.4, 0.12


def wander(world: World, trail: Trail, rng: np.random.Generator) -> Iterator[Action]:
    """Drive well or badly by turns, leave the lane, and back up as a hands-free run does."""
    while True:
        yield from [(0.0, 0.0)] * int(rng.integers(6))
        noise, wildness = 0.0, rng.choice([0.02, 0.08, 0.2, 0.35])
        speed, offset_mm = min(1.0, rng.uniform(0.2, 1.5)), rng.normal(0, 20)
        care = float(rng.random() < 0.8)
        for _ in range(rng.integers(15, 70)):
            noise = 0.85 * noise + rng.normal(0, wildness)
            steering = care * steering_for(world.track, world.pose, speed, offset_mm) + noise
            action = speed, min(max(steering, -1.0), 1.0)
            yield action
            if world.failure:
                delay_steps = world.scene.mechanics.delay_steps
                yield from [action] * int(rng.integers(4)) + [(0.0, 0.0)] * (delay_steps + 5)
                yield from trail.back_to_good_pose()
                break


def record(number: int) -> tuple[Tensor, Tensor, Tensor]:
    """Frames, motions, and the truth: offset, heading, being outside, and there being a lane."""
    scene, trail, rng = random_scene(number), Trail(COZMO), np.random.default_rng(number)
    taped = rng.random() > BARE_SHARE
    marked = rng.random() < (MARKED_SHARE if taped else 0.7)
    marks = MARKS[rng.integers(len(MARKS))] if marked else None
    world = World(replace(scene, surface=replace(scene.surface, taped=taped, marks=marks)))
    world.testing = True
    world.place(rng)
    start = LanePose(world.lane.along_mm, *rng.normal(0, (14, 0.2)).clip((-30, -1), (30, 1)))
    world.pose, world.lane = world.track.pose_at(start), start
    frames, motions, truths, before = [], [], [], None
    for _, action in zip(range(STEPS), wander(world, trail, rng), strict=False):
        world.step(*tread_speeds(*action))
        reading, (_, offset_mm, heading_rad) = world.read(), world.lane
        motions.append(motion_between(before or reading.signals, reading.signals))
        before = reading.signals
        trail.extend(*motions[-1], good=abs(offset_mm) < 20 and abs(heading_rad) < 0.3)
        frames.append(shrink(reading.frame))
        truths.append((offset_mm, heading_rad, reading.failure == "left_lane", taped))
    truth = torch.tensor(truths, dtype=torch.float32)
    truth[:-1, 2] = torch.maximum(truth[:-1, 2], truth[1:, 2])
    return torch.stack(frames), torch.tensor(motions, dtype=torch.float32), truth


def vary(frames: Tensor, motions: Tensor, truth: Tensor) -> None:
    """Changes copies of a batch of recordings, (T, B, ...), in place."""
    half = slice(BATCH // 2)
    frames[:, half] = frames[:, half].flip(-1)
    motions[:, half, 1] *= -1
    truth[:, half, :2] *= -1
    frames[:, 0::3, 1:] = frames[:, 0::3, :-1].clone()  # as if the head were a little higher
    frames[:, 1::3, :-1] = frames[:, 1::3, 1:].clone()
    motions *= torch.empty(BATCH, 2).uniform_(0.93, 1.07)
    motions[:, torch.rand(BATCH) < 0.1] = math.nan
    if torch.rand(()) < 0.5:  # one camera goes blind, so that confidence means something
        blind = frames[int(torch.randint(-STEPS // 2, STEPS, ()).clamp(min=0)) :, -1]
        blind[:] = blind[..., -2:, 15:17].flip(0).repeat(1, 16, 16)


def loss_of(outputs: Tensor, truth: Tensor) -> Tensor:
    offset, right, cosine, sine, outside = outputs.unbind(2)
    true_mm, true_rad, true_outside, taped = truth.unbind(2)
    error = (offset - true_mm / UNIT_MM).abs()
    heading = (cosine - true_rad.cos()).abs() + (sine - true_rad.sin()).abs()
    leaving = F.binary_cross_entropy_with_logits(outside, true_outside, reduction="none")
    is_right = taped * (error.detach() < RIGHT_WITHIN_MM / UNIT_MM)
    calibration = F.binary_cross_entropy_with_logits(right, is_right)
    return (taped * (error + 0.5 * heading + leaving)).mean() + 0.5 * calibration


def train(recordings: list[Tensor]) -> LaneNetwork:
    torch.manual_seed(0)
    network = LaneNetwork()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    updates = EPOCHS * (SCENES // BATCH) * (STEPS // WINDOW)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, updates, pct_start=0.05)
    for epoch in range(EPOCHS):
        errors_mm = []
        for chosen in torch.split(torch.randperm(SCENES), BATCH):
            batch, state = [each[chosen].transpose(0, 1).contiguous() for each in recordings], None
            vary(*batch)
            windows = [torch.split(each, WINDOW) for each in batch]
            for frames, motions, truth in zip(*windows, strict=True):
                with torch.autocast("cpu", torch.bfloat16):
                    outputs, state = network(frames, motions, state)
                outputs = outputs.float()
                optimiser.zero_grad()
                loss_of(outputs, truth).backward()  # type: ignore[no-untyped-call]
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimiser.step()
                schedule.step()
                state = state[0].detach(), state[1].detach()
                offsets_mm = UNIT_MM * outputs.detach()[..., 0]
                errors_mm.append((offsets_mm - truth[..., 0]).abs().median())
        print(f"epoch {epoch + 1}: median error {np.mean(errors_mm):.1f} mm", flush=True)
    return network


if __name__ == "__main__":
    torch.set_num_threads(1)
    scenes = [record(FIRST_TRAINING_SCENE + index) for index in range(SCENES)]
    trained = train([torch.stack(each) for each in zip(*scenes, strict=True)])
    WEIGHTS.write_bytes(pack({name: w.half() for name, w in trained.state_dict().items()}))
