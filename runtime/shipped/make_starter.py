"""Puts a finished run in the package as the starter policy:

python -m runtime --config runtime/shipped/starter.toml --run-dir runs/starter
python -m runtime.shipped.make_starter runs/starter
"""

import shutil
import sys

import torch

from runtime.storage import files
from runtime.storage.archive import pack, unpack
from runtime.storage.reader import STARTER, Run

MOMENTS = ("optimiser.mean", "optimiser.variance", "optimiser.steps")


def ship(run: Run) -> None:
    """The last checkpoint alone, in half precision, with fresh optimisers, which compress away."""
    state = unpack(run.state())
    for weights in (state["actor"], state["algorithm"]):
        for name, value in weights.items():
            if isinstance(value, torch.Tensor):
                weights[name] = (0 * value if name.endswith(MOMENTS) else value).half()
    shutil.rmtree(STARTER, ignore_errors=True)
    (STARTER / files.CHECKPOINTS).mkdir(parents=True)
    files.commit(STARTER / files.MANIFEST, (run.path / files.MANIFEST).read_bytes())
    checkpoint = STARTER / files.CHECKPOINTS / files.Checkpoint.name(0, None)
    files.commit(checkpoint, pack(state, compress=True))


if __name__ == "__main__":
    ship(Run(sys.argv[1]))
