"""python -m benchmarks [SUITE...] prints the rows of docs/performance.md. With no suite, all."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import (
    bodies,
    homes,
    learners,
    learning,
    micro,
    realtime,
    reuse,
    scale,
    tables,
    unaided,
)
from benchmarks.table import HEADER

SUITES = {
    suite.__name__.replace("_", "-"): suite
    for suite in (
        learning.main_command,
        homes.homes,
        homes.homes_peer,
        homes.mujoco,
        homes.staying_solved,
        learning.manner,
        learning.other_conditions,
        learning.other_plugins,
        learning.plain_env,
        learning.ablation,
        learning.pendulum_pixels,
        learning.classic,
        learning.mountain_car,
        learning.presets,
        tables.locomotion,
        tables.locomotion_peer,
        tables.untuned_body,
        tables.pixels,
        tables.dqn,
        learners.dreamer,
        learners.memory,
        learners.vae,
        learners.ppo,
        micro.updates,
        micro.acting,
        micro.starting,
        realtime.latency,
        realtime.realtime,
        realtime.links,
        bodies.bodies,
        bodies.bodies_over_links,
        bodies.obstacles,
        bodies.tub,
        reuse.demonstration,
        reuse.relabelling,
        scale.replay,
        scale.reports,
        scale.sweeps,
        scale.crashes,
        unaided.starter,
        unaided.starter_over_links,
        unaided.fine_tuning,
        unaided.lane,
        unaided.lane_on_odd_floors,
        unaided.hands_free,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    names = parser.parse_args().suites or list(SUITES)
    if unknown := set(names) - set(SUITES):
        parser.error(f"no suite {unknown.pop()}; choose from {', '.join(SUITES)}")
    print(HEADER)
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            for row in SUITES[name](Path(folder)):
                print(row, flush=True)
