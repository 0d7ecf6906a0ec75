"""The status, for Prometheus."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector


@dataclass(frozen=True)
class StatusCollector(Collector):
    """All are gauges, because an undo makes even the counts go down."""

    status: dict[str, Any]

    def collect(self) -> Iterator[Metric]:
        status = self.status
        robot, test, timing = status["robot"] or {}, status["last_test"] or {}, status["timing"]
        gauges = {
            "episode": ("The running or last episode's number", status["episode"]),
            "steps": ("Warm-up and training steps", status["steps"]),
            "updates": ("Updates made by the learner", status["updates"]),
            "stops": ("Failed warm-up and training episodes", status["stops"]),
            "return": ("The last training return", (status["recent_returns"] or [None])[-1]),
            "test_return": ("The last test's mean return", test.get("mean")),
            "solved": ("1 if the last test solved the task", test.get("solved")),
            "battery_volts": ("The robot's battery", robot.get("battery_v")),
            "link_up": ("1 if the robot is connected", robot["link"] == "ok" if robot else None),
            "frames_skipped": ("Frames that ended no step", timing.get("frames_skipped")),
        }
        for name, (meaning, value) in gauges.items():
            if value is not None:
                yield GaugeMetricFamily(f"cozmo_rl_{name}", meaning, float(value))

        phase = GaugeMetricFamily("cozmo_rl_phase", "1 for the current phase", labels=["phase"])
        phase.add_metric([status["phase"]], 1)
        yield phase
        labels = ["of", "statistic"]
        delays = GaugeMetricFamily("cozmo_rl_delay_seconds", "Of the control loop", labels=labels)
        for name, summary in timing.items():
            for statistic, delay_ms in summary.items() if isinstance(summary, dict) else ():
                delays.add_metric([name.removesuffix("_ms"), statistic], delay_ms / 1000)
        yield delays
