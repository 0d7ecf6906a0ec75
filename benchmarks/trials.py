"""Training runs through the command line, each remembered so that a benchmark can be resumed."""

import functools
import hashlib
import inspect
import json
import os
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium
import torch

from harness import judge
from harness.job import cli, lines_of, sets
from runtime import load_policy
from runtime.envs.make import make_env
from runtime.episode import Ending

RESULTS = Path(os.environ.get("BENCHMARK_RESULTS", Path(__file__).with_name("results")))
Result = dict[str, Any]
EPISODES = {"score": 100, "chance": 2000, "drawn": 20}
"""A chance of winning needs more: on FrozenLake's first 100, the best policy wins 67, not 74.
An env that draws slowly gets fewer.
"""


OURS = ("runtime", "plugins", "hardware", "harness", "examples", "benchmarks/trials.py")
WORLD = ("hardware/sim", "hardware/cozmo/body.py", "runtime/driving/terms.py", "harness/judge.py")
"""What a peer's driving depends on. It takes hours, and our learner is no part of it."""


@functools.cache
def code_version(*sources: str) -> str:
    """Of these files and folders, the weights in them, and the two libraries."""
    digest = hashlib.sha256()
    for source in (Path(__file__).parents[1] / each for each in sources):
        for path in sorted([source, *source.rglob("*")]):
            if path.suffix in (".py", ".toml", ".npz"):
                digest.update(path.read_bytes())
    return f"{digest.hexdigest()[:12]} {version('torch')} {version('stable-baselines3')}"


def remembered(trial: Callable[..., Result], runs: tuple[str, ...] = OURS) -> Callable[..., Result]:
    """For this version of the code that it `runs`. Delete benchmarks/results to measure afresh."""

    @functools.wraps(trial)
    def recall(*args: object, **settings: object) -> Result:
        code = code_version(*runs, inspect.getfile(trial))
        key = json.dumps([code, trial.__name__, args, settings], sort_keys=True)
        path = RESULTS / f"{trial.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:12]}.json"
        if not path.exists():
            torch.set_num_threads(1)
            result = trial(*args, **settings)
            RESULTS.mkdir(exist_ok=True)
            path.write_text(json.dumps({"trial": key, **result}))
        return json.loads(path.read_text())

    return recall


@remembered
def train(seed: int, judged: str | None = None, **settings: object) -> Result:
    """`judged` is "laps", "manner" or one of `EPISODES`, to judge the final policy from outside."""
    with tempfile.TemporaryDirectory() as folder:
        run, started_s = Path(folder, "run"), time.perf_counter()
        preset = ["--preset", settings.pop("preset")] if "preset" in settings else []
        cli("--run-dir", run, "--seed", seed, "--port", 0, *preset, *sets(**settings))
        result = {"wall_s": time.perf_counter() - started_s, **summary_of(run)}
        if judged == "laps":
            result["solved"] = judge.solved(load_policy(run), seed)
        if judged in EPISODES:
            result["score"] = score_of(run, EPISODES[judged])
        if judged == "manner":
            figures = json.loads(cli("eval", run, "--json").stdout)
            result |= {name: figures[name]["mean"] for name in ("speed_mm_s", "steering_change")}
        return result


def summary_of(run: Path) -> Result:
    """Times are from the first step on, and without the tests. CPU time is both processes'."""
    episodes = [line for line in lines_of(run, "log.jsonl") if line["event"] == "episode"]
    actor_cpu_s, learner_cpu_s, wall_s, stops, tests, curve = 0.0, 0.0, 0.0, 0, [], []
    for line in episodes:
        # A test first waits for the updates that are due.
        waited_s = line["learner_total_cpu_s"] - learner_cpu_s
        wall_s += waited_s if line["kind"] == "test" else line["wall_s"]
        learner_cpu_s = line["learner_total_cpu_s"]
        if line["kind"] != "test":
            actor_cpu_s += line["actor_cpu_s"]
            stops += Ending(line["ended_by"]).failed
            curve.append((line["steps"], line["return"], Ending(line["ended_by"]).failed))
        elif "result" in line:
            driven = [each for each in episodes if each.get("test") == line["test"]]
            speeds = [x["progress_mm"] / x["duration_s"] for x in driven if "progress_mm" in x]
            cost = {"cpu_s": actor_cpu_s + learner_cpu_s, "wall_s": wall_s, "stops": stops}
            when = {"steps": line["total_steps"], "updates": line["updates"]}
            tests.append(line["result"] | cost | when | {"speeds_mm_s": speeds})
    last = tests[-1] if tests else {}
    ending = {key: last.get(key) for key in ("solved", "cpu_s", "stops")}
    return ending | {"steps": episodes[-1]["total_steps"], "tests": tests, "curve": curve}


def score_of(run: Path, episodes: int = EPISODES["score"]) -> float:
    policy = load_policy(run)
    settings = policy.run.settings
    env = make_env(settings["env"], settings["env_options"], render=settings["pixels"])
    env = gymnasium.wrappers.RepeatAction(env, settings["action_repeat"])
    if settings["pixels"]:
        env = gymnasium.wrappers.AddRenderObservation(env)

    def act(observation: object) -> object:
        """The policy repeats its action too, and this env must not get it that often again."""
        return [policy(observation) for _ in range(settings["action_repeat"])][0]  # noqa: RUF015

    act.reset = policy.reset
    return judge.score(env, act, episodes)
