"""What a later command takes from a run's settings. Two things never pass unasked: code that the
user does not trust, and a setting that lowers safety.
"""

from collections.abc import Collection, Sequence
from typing import Any

from pydantic import BaseModel

from runtime.api import LOWERS_SAFETY, Robot
from runtime.errors import UserError
from runtime.settings import config, registry, resolve
from runtime.settings.config import Assignment
from runtime.settings.run import RunSettings
from runtime.storage import trust
from runtime.storage.reader import Run

DRIVER_ENV = "CozmoDriver-v0"


def carried_over(
    run: Run, keys: Collection[str], changes: Sequence[Assignment] = ()
) -> list[Assignment]:
    """These settings of the run, the sections of the plugins among them, and then the changes."""
    changed = {key: value for key, value, _ in changes}
    table = trust.checked(run, {key: run.settings[key] for key in keys if key not in changed})
    models: list[type[BaseModel]] = [RunSettings]
    for setting, find in registry.FINDERS.items():
        reference = changed.get(setting, table.get(setting))
        if setting in keys and isinstance(reference, str):
            plugin = find(reference)
            models.append(plugin.settings)
            if isinstance(section := run.settings.get(plugin.name), dict):
                table[plugin.name] = section
            elif setting == "plugin":
                raise UserError(
                    f"{run.path} holds weights of {run.settings['plugin']}, not of {plugin.name};"
                    " --replay-from takes its experience with any algorithm"
                )
    safe, ours = _safe_values(run, models), drives_our_env(run)
    afresh, kept = {key.rpartition(".")[2] for key in changed}, []
    for key, value, origin in config.from_table(table, "run"):
        name = key.rpartition(".")[2]
        gentler = type(value) is type(safe.get(name)) is float and value < safe[name]
        if name not in safe or gentler or (key.startswith("env_options.") and not ours):
            kept.append(Assignment(key, value, origin))
        elif value != safe[name] and name not in afresh:
            run.warn(f"{key}={value} lowers safety, so it is not carried over; --set it again")
    return [*kept, *changes]


def robot_of(run: Run, changes: Sequence[Assignment] = ()) -> Robot:
    """Building one touches nothing."""
    stored = carried_over(run, ["robot"], changes)
    plugin = registry.robot(stored[0].value)
    config.check_owners(changes, [(plugin.name, plugin.settings)], registry.all_settings)
    return plugin.cls(resolve.plugin_settings(plugin, stored))


def drives_our_env(run: Run) -> bool:
    """Then its env's options are settings of a robot. Gymnasium takes an id with no version."""
    return (run.settings["env"] or "").rpartition(":")[2].startswith(DRIVER_ENV.removesuffix("-v0"))


def safety_settings(run: Run) -> dict[str, object]:
    """The settings of this run that can lower safety, with their safe values."""
    models: list[type[BaseModel]] = [RunSettings]
    if robot := trust.checked(run, {"robot": run.settings["robot"]})["robot"]:
        models.append(registry.robot(robot).settings)
    return _safe_values(run, models)


def _safe_values(run: Run, models: list[type[BaseModel]]) -> dict[str, Any]:
    if drives_our_env(run):
        models = [*models, *(p.settings for p in registry.installed("robot").plugins.values())]
    fields = (item for model in models for item in model.model_fields.items())
    return {name: field.default for name, field in fields if LOWERS_SAFETY in field.metadata}
