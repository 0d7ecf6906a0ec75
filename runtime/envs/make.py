"""Makes a user's env from its id, whichever generation of Gym it was written for."""

import contextlib
import importlib
import inspect
import os
import random
import sys
import warnings
from pathlib import Path
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.envs.registration import (
    find_highest_version,
    get_env_id,
    load_env_creator,
    parse_env_id,
)
from gymnasium.utils.step_api_compatibility import convert_to_terminated_truncated_step_api
from gymnasium.wrappers import OrderEnforcing
from pydantic import TypeAdapter, ValidationError

from runtime.errors import UserError, missing_extra, one_line, unknown
from runtime.settings import registry

Env = gymnasium.Env[Any, Any]


def make_env(name: str, options: dict[str, Any], *, render: bool, seed: int = 0) -> Env:
    if render:
        options = {**options, "render_mode": "rgb_array"}
        for variable, value in [("SDL_VIDEODRIVER", "dummy"), ("SDL_AUDIODRIVER", "dummy")]:
            os.environ.setdefault(variable, value)
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    module, _, env_id = ("", "", "") if registry.is_file(name) else name.rpartition(":")
    if ":" in module:
        raise UserError(f"an env is written Name-v0 or module:Name-v0, not {name!r}")
    try:
        with warnings.catch_warnings(action="ignore"):  # they repeat the errors below
            seed_globals(seed)
            if module:
                importlib.import_module(module)
            if torch := sys.modules.get("torch"):
                torch.default_generator.manual_seed(seed)
            if module and "gym" in sys.modules and env_id not in gymnasium.registry:
                _adopt(sys.modules["gym"], env_id)
            env = (
                _from_file(Path(name), options)
                if registry.is_file(name)
                else _make(env_id, options)
            )
        if render:
            env.reset(seed=0)
            if "rgb_array" not in env.metadata.get("render_modes", ()) or env.render() is None:
                raise UserError(f"--pixels needs an env that renders, and {name} does not")
    except gymnasium.error.DeprecatedEnv:
        namespace, family, _ = parse_env_id(env_id)
        today = get_env_id(namespace, family, find_highest_version(namespace, family))
        raise UserError(f"Gymnasium has retired {name}. Today's id is {today}") from None
    except gymnasium.error.UnregisteredEnv:
        raise unknown("env", env_id, gymnasium.registry) from None
    except gymnasium.error.DependencyNotInstalled as error:
        if "box2d" in str(error).lower():
            raise UserError(
                f"{missing_extra(name, 'envs')}. Then compile Box2D:"
                " pip install --no-build-isolation box2d-py"
            ) from None
        if "pygame" in str(error).lower():
            raise missing_extra(name, "envs") from None
        raise UserError(f"{name}: {error}") from None
    except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
        raise UserError(f"cannot make the env {name}: {one_line(error)}") from None
    return env


def seed_globals(seed: int) -> None:
    """Many envs draw from these instead of their own `np_random`."""
    random.seed(seed)
    np.random.seed(seed)


class OldSignatures(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Before Gym 0.26, `reset` took no seed and gave no info, and `step` gave four values.

    Shimmy's adapter for that needs `gym` installed, and takes no env that is half updated.
    """

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        env: Any = getattr(self.env, "gym_env", self.env)
        given = {"seed": seed, "options": options}
        taken = {name: value for name, value in given.items() if _takes(env.reset, name)}
        if "seed" not in taken and hasattr(env, "seed"):
            env.seed(seed)
        elif "seed" not in taken:
            env.np_random = np.random.default_rng(seed)
        match result := env.reset(**taken):
            case [observation, dict() | None as info]:
                return observation, info or {}
        return result, {}

    def step(self, action: Any) -> Any:
        return convert_to_terminated_truncated_step_api(self.env.step(action))

    def render(self) -> Any:
        env: Any = getattr(self.env, "gym_env", self.env)
        takes_mode = "mode" in inspect.signature(env.render).parameters
        return env.render(mode="rgb_array") if takes_mode else env.render()


def _make(env_id: str, options: dict[str, Any]) -> Env:
    options = _typed(gymnasium.registry.get(env_id), options)
    env = wrapper = gymnasium.make(env_id, **{**options, "disable_env_checker": True})
    # Beneath Gymnasium's wrappers, which expect today's signatures, and above the user's own.
    while isinstance(wrapper, gymnasium.Wrapper):
        if isinstance(wrapper, OrderEnforcing):
            wrapper.env = OldSignatures(wrapper.env)
            return env
        wrapper = wrapper.env
    return OldSignatures(env)


def _from_file(path: Path, options: dict[str, Any]) -> Env:
    if not path.is_file():
        raise UserError(f"there is no env file {path}")
    try:
        make = registry.import_file(path).make_env
    except (Exception, SystemExit) as error:
        raise UserError(f"{path} gives no make_env(): {one_line(error)}") from None
    if not _takes(make, "render_mode"):  # then it must choose one itself
        options = {name: value for name, value in options.items() if name != "render_mode"}
    if not isinstance(env := make(**options), gymnasium.Env):
        raise UserError(f"the env's function gave a {type(env).__name__}, not a gymnasium.Env")
    return OldSignatures(env)


def _adopt(old_gym: Any, env_id: str) -> None:
    """Register with Gymnasium what the user's module has registered with the retired Gym."""

    def converted(**options: Any) -> Env:
        from shimmy import GymV26CompatibilityV0

        env = old_gym.make(env_id, **_typed(old, options)).unwrapped
        env.render_mode = getattr(env, "render_mode", None)
        return cast(Env, GymV26CompatibilityV0(env=env))

    with contextlib.suppress(old_gym.error.Error):
        old = old_gym.spec(env_id)
        limits = old.reward_threshold, old.nondeterministic, old.max_episode_steps
        gymnasium.register(env_id, converted, *limits)


def _typed(spec: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Any text is true, so "no" and "off" become False where the env takes a flag."""
    texts = {name: value for name, value in options.items() if isinstance(value, str)}
    if not (spec and texts):
        return options
    maker = spec.entry_point if callable(spec.entry_point) else load_env_creator(spec.entry_point)
    for name, parameter in inspect.signature(maker).parameters.items():
        if name in texts and isinstance(parameter.default, bool):
            try:
                options = options | {name: TypeAdapter(bool).validate_python(texts[name])}
            except ValidationError:
                raise UserError(f"{name} is true or false, not {texts[name]!r}") from None
    return options


def _takes(method: Any, name: str) -> bool:
    parameters = inspect.signature(method).parameters.values()
    return any(each.name == name or each.kind is each.VAR_KEYWORD for each in parameters)
