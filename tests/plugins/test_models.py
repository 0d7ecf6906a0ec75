"""Dreamer and the VAE in whole runs: pretraining, resume, report and export."""

from pathlib import Path

import pytest
import torch

from runtime import load_policy
from runtime.analysis.onnx_export import to_onnx
from runtime.analysis.report.illustration import illustration
from runtime.analysis.report.record import Record
from runtime.storage.reader import Run
from tests.support import SMALL, command, train

pytestmark = pytest.mark.usefixtures("here")
DREAMER = {"plugin": "dreamer", "memory": 16, "horizon": 3, "sequence_steps": 4, **SMALL}


@pytest.mark.parametrize("plugin", ["sac", "ddpg", "dqn"])
def test_the_vae_first_learns_the_given_pictures_alone(driven, plugin):
    def after(vae_updates):
        vae = {"encoder": "vae", "vae_updates": vae_updates, "average_updates": 0}
        run = train(plugin=plugin, replay_from=driven, updates=0, steps=0, **vae, **SMALL)
        return load_policy(run).weights

    before, learned = after(0), after(5)
    changed = {name for name in before if not torch.equal(before[name], learned[name])}
    assert changed == {name for name in before if name.startswith("encoder.")}


@pytest.mark.parametrize(
    ("settings", "label"),
    [
        ({"encoder": "vae", **SMALL}, "redrawn by the VAE"),
        (DREAMER, "what it imagined"),
        ({"env": "Pendulum-v1", **DREAMER}, "what it imagined"),
    ],
)
def test_a_report_shows_the_model(settings, label):
    run = train(**settings, steps=30)
    assert label.encode() in illustration(Record(Run(run)), "").svg


def test_dreamer_resumes_exactly_and_is_exported_and_reported():
    task = {"env": "Pendulum-v1", "episode_steps": 10, **DREAMER}
    whole, part = train(**task, steps=30), train(**task, steps=20)
    command("resume", part, "--steps", 30)
    assert Run(part).state() == Run(whole).state()
    assert to_onnx(load_policy(whole))[1] < 1e-4
    command("report", whole)
    assert Path(whole, "report", "model.png").exists()
