"""How soon, and how well, each task is learned."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median

from benchmarks.peer_classic import TEST_EPISODES, peer_classic
from benchmarks.table import Row, span
from benchmarks.trials import Result, train

TUNING_SEEDS, FRESH_SEEDS = range(5), range(100, 110)
FEW = FRESH_SEEDS[:3]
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


def manner(folder: Path) -> Iterator[Row]:
    ours = [train(seed, "manner") for seed in FRESH_SEEDS[:5]]
    yield Row("speed when first solved, mm/s", span(result["speed_mm_s"] for result in ours))
    yield Row("change of steering in a step", span((r["steering_change"] for r in ours), 2))


def other_conditions(folder: Path) -> Iterator[Row]:
    yield steps_row("random tracks", (train(seed, track="random") for seed in FEW))
    for delay in (1, 3):
        yield steps_row(f"delay of {delay}", (train(seed, delay_steps=delay) for seed in FEW))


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


def ablation(folder: Path) -> Iterator[Row]:
    changes = {
        "the default recipe": {},
        "no retelling": {"turn_per_step": 0},
        "no hindsight": {"hindsight": 0},
        "no emphasis": {"emphasise": False},
        "no commands": {"commands": 0},
        "wild exploration": {"gentleness": 0, "warmup_within": []},
        "no mirroring": {"mirror": False},
    }
    for name, change in changes.items():
        results = [
            train(seed, home=home, steps=300, test_every_steps=300, **change)
            for home in ("planks", "line", "laggy")
            for seed in FEW
        ]
        laps = sum(result["tests"][-1]["laps"] for result in results)
        yield Row(
            name, f"{laps} laps of 90 at 300 steps; {span(r['stops'] for r in results)} stops"
        )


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
        if plugin == "sac":  # DQN's scores are in its own suite
            yield Row(f"sac, {env}, score at {steps:,} steps", span(r["score"] for r in ours))

        peer = [peer_classic(plugin, env, seed, target, every) for seed in TUNING_SEEDS[:3]]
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


def mountain_car(folder: Path) -> Iterator[Row]:
    task = {"env": "MountainCarContinuous-v0", "steps": 20_000, "test_episodes": 0}
    scores = [train(seed, "score", **task)["score"] for seed in FEW]
    yield Row("sac, MountainCarContinuous-v0, score at 20,000 steps", span(scores, 1))


def presets(folder: Path) -> Iterator[Row]:
    for preset, steps in [
        ("thesis-sac-pendulum", 4000),
        ("thesis-ddpg-pendulum", 4000),
        ("thesis-sac-cozmo", 3000),
        ("report-cartpole", 150_000),
        ("report-lunarlander", 60_000),
    ]:
        rarely = {} if "thesis" in preset else {"test_every_steps": 15_000}
        result = train(0, preset=preset, steps=steps, **rarely)
        tests = "; ".join(f"{t['mean']:,.0f} at {t['updates']:,}" for t in result["tests"])
        yield Row(f"{preset}, {len(result['curve'])} episodes: test means at updates", tests)
