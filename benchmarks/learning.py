"""How soon, and how well, each task is learned."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import mean, median

from benchmarks.peer_classic import TEST_EPISODES, peer_classic
from benchmarks.peer_driving import peer_driving
from benchmarks.table import Row, span
from benchmarks.trials import Result, train
from hardware.sim.homes import HOMES
from harness import judge
from harness.job import cli
from runtime import load_policy

TUNING_SEEDS, FRESH_SEEDS = range(5), range(100, 110)
FEW = FRESH_SEEDS[:3]
PEER_SEEDS = {"tuned": FEW, "defaults": FEW[:2]}
DRIVER = "runtime:CozmoDriver-v0"
TD3 = Path("examples", "td3", "cozmo_td3", "__init__.py").as_posix()


def steps_row(measure: str, results: Iterable[Result]) -> Row:
    results = list(results)
    unsolved = sum(not result["solved"] for result in results)
    note = f"; {unsolved} unsolved" if unsolved else ""
    return Row(f"{measure} ({len(results)} seeds)", span(r["steps"] for r in results) + note)


def main_command(folder: Path) -> Iterator[Row]:
    results = [train(seed) for seed in TUNING_SEEDS]
    yield steps_row("steps to solved, seeds 0-4", results)
    yield Row("wall time of the main command, s", span(result["wall_s"] for result in results))


def driving(folder: Path) -> Iterator[Row]:
    ours = [train(seed, "manner") for seed in FRESH_SEEDS]
    for setting in PEER_SEEDS:
        peer = [peer_driving(setting, seed) for seed in PEER_SEEDS[setting]]
        capped = sum(not result["solved"] for result in peer)
        for key, name in [("steps", "steps"), ("stops", "stops"), ("cpu_s", "CPU seconds")]:
            mine, theirs = ([result[key] for result in side] for side in (ours, peer))
            yield Row(
                f"{name} to solved, against its {setting} setting",
                span(mine, digits=int(key == "cpu_s")),
                span(theirs) + (f"; {capped} capped" if capped else ""),
                median(theirs) / median(mine),
            )
    yield steps_row("steps to solved", ours)
    yield Row("speed when first solved, mm/s", span(result["speed_mm_s"] for result in ours))
    yield Row("change of steering in a step", span((r["steering_change"] for r in ours), 2))


def other_conditions(folder: Path) -> Iterator[Row]:
    yield steps_row("random tracks", (train(seed, track="random") for seed in FEW))
    for delay in (1, 3):
        yield steps_row(f"delay of {delay}", (train(seed, delay_steps=delay) for seed in FEW))


def homes(folder: Path) -> Iterator[Row]:
    for home in list(HOMES)[1:]:
        results = [train(seed, home=home, budget_steps=1500) for seed in FEW]
        steps = ", ".join(f"{r['steps']:,}" if r["solved"] else "not by 1,500" for r in results)
        laps = sum(judge.laps(load_policy("starter"), 20, home=home))
        stops = span(result["stops"] for result in results)
        yield Row(f"{home}: steps; stops; the starter's laps of 20", f"{steps}; {stops}; {laps}")


def mujoco(folder: Path) -> Iterator[Row]:
    robot = Path(__file__).parents[1].joinpath("examples", "mujoco_robot.py").as_posix()
    figures = json.loads(cli("eval", "starter", "--robot", robot, "--json", cwd=folder).stdout)
    yield Row("the starter's laps of 10 in MuJoCo", str(figures["lapped"]))
    results = (train(seed, robot=robot, budget_steps=1500) for seed in FEW)
    yield steps_row("steps to solved in MuJoCo", results)


def other_plugins(folder: Path) -> Iterator[Row]:
    for plugin in ("ddpg", "dqn"):
        yield steps_row(plugin, (train(seed, plugin=plugin) for seed in TUNING_SEEDS))
    yield steps_row("the TD3 example", (train(seed, plugin=TD3) for seed in FEW))
    for reward in ("lane", "speed-crash", "distance-crash"):
        yield steps_row(f"reward {reward}", (train(seed, reward=reward) for seed in FEW))


def plain_env(folder: Path) -> Iterator[Row]:
    for steps, seeds in [(1500, FRESH_SEEDS[:5]), (4000, TUNING_SEEDS)]:
        results = [train(seed, "laps", env=DRIVER, steps=steps, test_episodes=0) for seed in seeds]
        solved = sum(result["solved"] for result in results)
        yield Row(f"as a plain `--env`, solved after {steps:,} steps", f"{solved} of 5 seeds")


def staying_solved(folder: Path) -> Iterator[Row]:
    later = []
    for seed in FEW:
        tests = train(seed, steps=10_000)["tests"]
        later += tests[[test["solved"] for test in tests].index(True) :]
    speeds_mm_s = [speed for test in later for speed in test["speeds_mm_s"]]
    laps, episodes = sum(test["laps"] for test in later), len(speeds_mm_s)
    yield Row("laps in tests from solved to 10,000 steps", f"{laps} of {episodes}")
    fast = sum(speed >= 140 for speed in speeds_mm_s)
    yield Row("their speed", f"{mean(speeds_mm_s):.0f} mm/s; {fast} at 140 or more")


def ablation(folder: Path) -> Iterator[Row]:
    changes = {
        "the default recipe": {},
        "no reconstruction": {"reconstruction": 0},
        "no standardising": {"standardise": False},
        "no mirroring": {"mirror": False},
        "no weight averaging": {"average_updates": 0},
        "white noise": {"noise_correlation": 0, "warmup_hold": 1},
        "1-step returns": {"n_step": 1},
        "gamma 0.97": {"gamma": 0.97},
    }
    for name, change in changes.items():
        results = [train(seed, steps=300, **change) for seed in FEW]
        early, late = (sum(result["tests"][i]["solved"] for result in results) for i in (0, 1))
        stops = span(result["stops"] for result in results)
        yield Row(name, f"{early} and {late} of 3 pass at 150 and 300 steps; {stops} stops")


def pendulum_pixels(folder: Path) -> Iterator[Row]:
    for plugin, steps in [("sac", 10_000), ("ddpg", 20_000)]:
        task = {"env": "Pendulum-v1", "pixels": True, "steps": steps, "test_episodes": 0}
        scores = [train(seed, "score", plugin=plugin, **task)["score"] for seed in TUNING_SEEDS]
        yield Row(f"{plugin}, Pendulum from pixels, score at {steps:,} steps", span(scores))


def classic(folder: Path) -> Iterator[Row]:
    for plugin, env, steps, target, every in [
        ("sac", "Pendulum-v1", 8000, -175, 1000),
        ("dqn", "CartPole-v1", 20_000, 475, 2000),
        ("dqn", "LunarLander-v3", 100_000, 200, 10_000),
    ]:
        tests = {"test_every_steps": every, "test_episodes": TEST_EPISODES}
        ours = [
            train(seed, "score", plugin=plugin, env=env, steps=steps, **tests)
            for seed in TUNING_SEEDS
        ]
        scores, episodes = span(r["score"] for r in ours), span(len(r["curve"]) for r in ours)
        yield Row(f"{plugin}, {env}, score at {steps:,} steps", f"{scores}; {episodes} episodes")

        peer = [peer_classic(env, seed, target, every) for seed in TUNING_SEEDS[:3]]
        hits = [next((t for t in r["tests"] if t["mean"] >= target), None) for r in ours]
        mine = [(hit or result)["cpu_s"] for hit, result in zip(hits, ours, strict=True)]
        theirs = [result["cpu_s"] for result in peer]
        misses = [hits.count(None), sum(not result["reached"] for result in peer)]
        notes = [f"; {count} capped" if count else "" for count in misses]
        yield Row(
            f"{env}, CPU seconds to a test of {target}",
            span(mine, 1) + notes[0],
            span(theirs, 1) + notes[1],
            median(theirs) / median(mine),
        )


def untuned_envs(folder: Path) -> Iterator[Row]:
    for plugin, env, steps in [
        ("dqn", "Acrobot-v1", 20_000),
        ("dqn", "FrozenLake-v1", 20_000),
        ("sac", "MountainCarContinuous-v0", 20_000),
    ]:
        task = {"plugin": plugin, "env": env, "steps": steps, "test_episodes": 0}
        scores = [train(seed, "score", **task)["score"] for seed in FEW]
        yield Row(f"{plugin}, {env}, score at {steps:,} steps", span(scores, 2))


def presets(folder: Path) -> Iterator[Row]:
    for preset, steps in [
        ("thesis-sac-pendulum", 4000),
        ("thesis-ddpg-pendulum", 4000),
        ("thesis-sac-cozmo", 3000),
        ("report-cartpole", 40_000),
        ("report-lunarlander", 60_000),
    ]:
        rarely = {} if "thesis" in preset else {"test_every_steps": 20_000}
        result = train(0, preset=preset, steps=steps, **rarely)
        tests = "; ".join(f"{t['mean']:,.0f} at {t['updates']:,}" for t in result["tests"])
        yield Row(f"{preset}, {len(result['curve'])} episodes: test means at updates", tests)
