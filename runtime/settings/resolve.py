"""From assignments to the settings of the run and of each of its plugins."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from runtime.api import Algorithm, AlgorithmSettings, Spaces
from runtime.errors import UserError
from runtime.settings import config, registry
from runtime.settings.config import Assignment
from runtime.settings.run import RunSettings

DEFAULT_ROBOT, DEFAULT_DRIVING_REWARD = "sim", "distance"
FRAMES, FRAME_SIZE = 2, 64


def run_settings(assignments: Sequence[Assignment]) -> RunSettings:
    run = config.validate(RunSettings, None, config.values_for(RunSettings, None, assignments))
    attended = run.operator == "manual" or run.hands_free
    for wrong, problem in [
        (run.env and run.robot, "give --env or --robot, not both"),
        (run.pixels and not run.env, "--pixels is for an --env; a robot always gives pixels"),
        (run.updates and not run.replay_from, "--updates needs experience: give --replay-from RUN"),
        (run.frames and run.env and not run.pixels, "frames is for a robot or --pixels"),
        (run.frame_size and not run.pixels, "frame_size is for an --env with --pixels"),
        (run.action_repeat > 1 and not run.env, "action_repeat is for an --env, not for a robot"),
        (run.env and attended, "an operator and --hands-free are for robots, not for an env"),
    ]:
        if wrong:
            raise UserError(problem)
    resolved: dict[str, Any] = {
        "plugin": run.plugin,
        "reward": run.reward or ("env" if run.env else DEFAULT_DRIVING_REWARD),
        "env": run.env,
        "robot": None if run.env else run.robot or DEFAULT_ROBOT,
    }
    for key, reference in resolved.items():  # so that resume finds them from anywhere
        if reference and registry.is_file(reference):
            resolved[key] = str(Path(config.at_home(reference)).resolve())
    if run.pixels or not run.env:
        resolved["frames"] = run.frames or FRAMES
    if run.pixels:
        resolved["frame_size"] = run.frame_size or FRAME_SIZE
    if run.test_every_steps and run.test_every_episodes:  # they say one thing: the later wins
        later = [key for key, *_ in assignments if key.startswith("test_every_")][-1]
        resolved |= dict.fromkeys({"test_every_steps", "test_every_episodes"} - {later})
    return run.model_copy(update=resolved)


def check_keys(assignments: Sequence[Assignment], run: RunSettings, *roles: str) -> None:
    """Every key is a setting of the run, or of the plugin that it has in one of these roles."""
    plugins = [registry.FINDERS[role](name) for role in roles if (name := getattr(run, role))]
    models: config.Sections = [(None, RunSettings), *((p.name, p.settings) for p in plugins)]
    config.check_owners(assignments, models, registry.all_settings)


def plugin_settings(
    plugin: registry.Plugin[Any], assignments: Sequence[Assignment], seed: int = 0
) -> Any:
    """A robot's; or a reward, which is its own settings."""
    values = config.values_for(plugin.settings, plugin.name, assignments)
    return config.validate(plugin.settings, plugin.name, values, seed)


def algorithm_settings(
    plugin: registry.Plugin[Algorithm], spaces: Spaces, assignments: Sequence[Assignment]
) -> AlgorithmSettings:
    model = plugin.cls.Settings
    values = config.values_for(model, plugin.name, assignments)
    # A setting that a stored run lacks came later, and its field's default means "as before".
    stored = any(a.origin == "run" and a.key.startswith(f"{plugin.name}.") for a in assignments)
    defaults = {} if stored else model.defaults_for(spaces)
    return config.validate(model, plugin.name, {**defaults, **values})
