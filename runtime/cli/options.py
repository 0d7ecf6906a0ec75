"""Options that several commands share. Each is a short way to write one setting."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from runtime.settings.config import Assignment


def text(meaning: str, metavar: str, *names: str) -> Any:
    return Option(*names, help=meaning, metavar=metavar, show_default=False)


def at_home(text: str) -> Path:
    """Not every shell expands ~, and none does in --option=~/name."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 - Path's raises on "~nobody"


def path(meaning: str, metavar: str) -> Any:
    return Option(help=meaning, metavar=metavar, show_default=False, parser=at_home)


RunDir = Annotated[Path, Argument(metavar="RUN", help="A run, or starter.", parser=at_home)]
Plugin = Annotated[
    str | None, text("sac (default), ddpg, dqn, ppo, dreamer, or a .py file.", "NAME")
]
Reward = Annotated[
    str | None, text("distance (default), lane, speed-crash, distance-crash, a .py file.", "NAME")
]
Robot = Annotated[
    str | None, text("sim (default), cozmo, pycozmo, vector, donkey, a .py file.", "NAME")
]
Body = Annotated[str | None, text("The simulated robot: cozmo (default), vector, donkey.", "NAME")]
Address = Annotated[str | None, text("Where the robot or its app listens.", "HOST:PORT")]
Env = Annotated[str | None, text("A Gymnasium id or a .py file, instead of a robot.", "ID")]
Pixels = Annotated[bool, Option("--pixels", help="Observe the env's rendered picture.")]
Track = Annotated[
    str | None,
    text("thesis (default), oval, kidney, serpentine, random[:SEED], or a TOML file.", "NAME"),
]
Home = Annotated[str | None, text("mat (default), rough, paper, planks, line or laggy.", "NAME")]
Realtime = Annotated[bool, Option("--realtime", help="Run the simulator at its real speed.")]
Best = Annotated[bool, Option("--best", help="The policy that tested best, not the latest.")]
HandsFree = Annotated[bool, Option("--hands-free", help="The robot backs into the lane by itself.")]
Steps = Annotated[int | None, text("Exit after this many steps in all, solved or not.", "N")]
Seed = Annotated[int | None, text("The same seed gives the same run. Default: 0.", "N")]
Port = Annotated[int | None, text("The console's port. Default: 8765, or a free one.", "N")]
Host = Annotated[str | None, text("The console's address. Default: 127.0.0.1.", "ADDRESS")]
Device = Annotated[str | None, text("Where to learn: cpu (default), cuda or mps.", "NAME")]
Preset = Annotated[str | None, text("Settings from a paper; `plugins` lists them.", "NAME")]
Config = Annotated[Path | None, path("Settings from a TOML file.", "FILE")]
Set = Annotated[list[str] | None, text("Any setting that `plugins` lists.", "KEY=VALUE", "--set")]


def gather(given: Mapping[str, Any]) -> list[Assignment]:
    """From a command's options. In rising order of precedence: preset, file, flags, --set."""
    from runtime.settings import config
    from runtime.settings.run import RunSettings

    settings = {*RunSettings.model_fields, "address", "body", "track", "home"}
    flags = {k: v for k, v in given.items() if k in settings and is_given(v)}
    return [
        *(config.from_preset(given["preset"]) if given.get("preset") else []),
        *(config.from_file(given["config"]) if given.get("config") else []),
        *(config.Assignment(key, config.at_home(value)) for key, value in flags.items()),
        *map(config.from_text, given.get("sets") or []),
    ]


def is_given(value: object) -> bool:
    return value is not False and value not in (None, (), [])
