from pathlib import Path
from typing import Annotated

import typer

from runtime.cli import options
from runtime.errors import UserError, counted, require_extra


def export(
    run: options.RunDir,
    best: options.Best = False,
    minari: Annotated[bool, typer.Option("--minari", help="Also the episodes.")] = False,
    out: Annotated[Path | None, options.path("Default: RUN/export.", "DIR")] = None,
) -> None:
    """Write a policy as ONNX, and episodes for Minari."""
    require_extra("export", "export", "onnx", "onnxruntime", "onnxscript", "minari", "h5py")
    from hardware.robot import body_of
    from runtime.acting.trained import TrainedPolicy
    from runtime.analysis.onnx_driver import to_driver
    from runtime.analysis.onnx_export import to_onnx
    from runtime.settings import registry
    from runtime.storage import files, outputs
    from runtime.storage.carry import carried_over
    from runtime.storage.reader import Run, to_stderr

    policy = TrainedPolicy(Run(run), best=best)
    out = out or outputs.default_place(policy.run.path, files.EXPORT)
    outputs.check(path := out / "policy.onnx")
    model, difference = to_onnx(policy)
    outputs.write({path: model})
    print(f"Policy: {path} (within {difference:.1e} of torch under onnxruntime)")
    if policy.acting.state.size:
        print("It remembers: give `state` zeros at first, and then the `next_state` that it gave.")
    if policy.run.settings["robot"]:
        try:
            robot = registry.robot(carried_over(policy.run, ["robot"])[0].value)
            driver = to_driver(policy, body_of(robot.cls))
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
