"""Makes a user's env from its id, whichever generation of Gym it was written for."""

import importlib
import inspect
import os
import random
import sys
import warnings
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
from pydantic import TypeAdapter, ValidationError

from runtime.errors import UserError, missing_extra, one_line, unknown

Env = gymnasium.Env[Any, Any]


def make_env(name: str, options: dict[str, Any], *, render: bool, seed: int = 0) -> Env:
    if render:
        options = {**options, "render_mode": "rgb_array"}
        for variable, value in [("SDL_VIDEODRIVER", "dummy"), ("SDL_AUDIODRIVER", "dummy")]:
            os.environ.setdefault(variable, value)
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    module, _, env_id = name.rpartition(":")
    try:
        with warnings.catch_warnings(action="ignore"):  # they repeat the errors below
            seed_globals(seed)
            if module:
                importlib.import_module(module)
            if torch := sys.modules.get("torch"):
                torch.default_generator.manual_seed(seed)
            env = _make(env_id, options)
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
                f"{missing_extra(name, 'envs')}. Where that brings no Box2D, as on Python 3.14,"
                " build it: pip install swig, then pip install --no-build-isolation box2d-py"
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
        if _takes_seed(env):
            result = env.reset(seed=seed)
        else:
            if hasattr(env, "seed"):
                env.seed(seed)
            else:
                env.np_random = np.random.default_rng(seed)
            result = env.reset()
        pair = isinstance(result, tuple | list) and len(result) == 2
        return (
            (result[0], result[1] or {})
            if pair and isinstance(result[1], dict | None)
            else (result, {})
        )

    def step(self, action: Any) -> Any:
        return convert_to_terminated_truncated_step_api(self.env.step(action))

    def render(self) -> Any:
        env: Any = getattr(self.env, "gym_env", self.env)
        takes_mode = "mode" in inspect.signature(env.render).parameters
        return env.render(mode="rgb_array") if takes_mode else env.render()


def _make(env_id: str, options: dict[str, Any]) -> Env:
    old_gym = sys.modules.get("gym")  # only if the user's module has imported it
    if old_gym and env_id not in gymnasium.registry and _registered_with(old_gym, env_id):
        old = old_gym.spec(env_id)

        def converted(**options: Any) -> Env:
            from shimmy import GymV26CompatibilityV0

            env = old_gym.make(env_id, **_typed(old, options)).unwrapped
            env.render_mode = getattr(env, "render_mode", None)
            return cast(Env, GymV26CompatibilityV0(env=env))

        limits = old.reward_threshold, old.nondeterministic, old.max_episode_steps
        gymnasium.register(env_id, converted, *limits)

    options = _typed(gymnasium.registry.get(env_id), options)
    env = innermost = gymnasium.make(env_id, **{**options, "disable_env_checker": True})
    if not isinstance(innermost, gymnasium.Wrapper):
        return OldSignatures(env)
    while isinstance(innermost.env, gymnasium.Wrapper):
        innermost = innermost.env
    innermost.env = OldSignatures(innermost.env)  # beneath the wrappers, which expect today's
    return env


def _registered_with(old_gym: Any, env_id: str) -> bool:
    try:
        old_gym.spec(env_id)
    except old_gym.error.Error:
        return False
    return True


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
                raise UserError(
                    f"env_options.{name} is true or false, not {texts[name]!r}"
                ) from None
    return options


def _takes_seed(env: Any) -> bool:
    parameters = inspect.signature(env.reset).parameters.values()
    return any(each.name == "seed" or each.kind is each.VAR_KEYWORD for each in parameters)
