from pathlib import Path
from typing import Annotated

import typer

from runtime.cli import options
from runtime.errors import UserError, counted, require_extra


def export(
    context: typer.Context,
    run: options.RunDir,
    best: options.Best = False,
    minari: Annotated[bool, typer.Option("--minari", help="Also the episodes.")] = False,
    out: Annotated[Path | None, options.path("Default: RUN/export.", "DIR")] = None,
    sets: options.Set = None,
) -> None:
    """Write a policy as ONNX, and episodes for Minari."""
    require_extra("export", "export", "onnx", "onnxruntime", "onnxscript", "minari", "h5py")
    from hardware.robot import body_of
    from runtime.acting.trained import TrainedPolicy
    from runtime.analysis.onnx_driver import to_driver
    from runtime.analysis.onnx_export import to_onnx
    from runtime.storage import files, outputs
    from runtime.storage.carry import robot_of
    from runtime.storage.reader import Run, to_stderr

    policy = TrainedPolicy(Run(run), best=best)
    changes = options.gather(context.params)
    if changes and not policy.run.settings["robot"]:
        raise UserError("--set changes the robot that driver.onnx is for, and this run has none")
    robot = robot_of(policy.run, changes) if changes else None
    out = out or outputs.default_place(policy.run.path, files.EXPORT)
    outputs.check(path := out / "policy.onnx")
    model, difference = to_onnx(policy)
    outputs.write({path: model})
    print(f"Policy: {path} (within {difference:.1e} of torch under onnxruntime)")
    if policy.acting.state.size:
        print("It remembers: give `state` zeros at first, and then the `next_state` that it gave.")
    if policy.run.settings["robot"]:
        try:
            driver = to_driver(policy, body_of(robot or robot_of(policy.run)))
        except UserError as error:
            to_stderr(f"driver.onnx is left out: {error}")
        else:
            outputs.write({(path := out / "driver.onnx"): driver})
            print(f"Driver: {path} (from the camera's own picture to the motors)")
    if minari:
        from runtime.analysis.minari_export import DATASET_ID, to_minari

        count = to_minari(policy.run, out)
        print(f"Dataset: {out / DATASET_ID}, {counted(count, 'episode')}")
        print(f'Load it with MINARI_DATASETS_PATH={out} and minari.load_dataset("{DATASET_ID}")')
