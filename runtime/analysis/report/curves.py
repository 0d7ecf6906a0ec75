"""Learning curves: a line for each group, with bands over its seeds."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from runtime.analysis.report.figures import Picture, new_axes, picture
from runtime.analysis.report.groups import Group, Record

MAX_POINTS = 1000
MAX_LEGEND_ENTRIES = 10
Curve = tuple[NDArray[Any], NDArray[Any]]


def curves(groups: list[Group]) -> Iterator[Picture]:
    plots: list[tuple[str, str, str, Callable[[Record], Curve]]] = [
        ("test", "Test return", "steps", _tests),
        ("return", "Episode return", "episode", _returns),
        ("last-100", "Mean return of the last 100 episodes", "episode", _last_hundred),
    ]
    lines = (line for group in groups for record in group.records for line in record.training)
    for name in sorted({name for line in lines for name in line["metrics"]}, reverse=True):
        title = "Noise (epsilon)" if name == "epsilon" else name.replace("_", " ").capitalize()
        plots.append((f"metric-{name}", title, "steps", _metric(name)))

    for name, title, unit, curve_of in plots:
        axes = new_axes(title, unit)
        for index, group in enumerate(groups):
            drawn = [curve for record in group.records if len((curve := curve_of(record))[0])]
            if name == "test" and len(drawn) == 1:
                _draw_test_episodes(axes, group, f"C{index}")
            elif drawn:
                _draw_seeds(axes, drawn, group.label, f"C{index}")
        if axes.lines:
            if len(axes.lines) <= MAX_LEGEND_ENTRIES:
                axes.legend(
                    axes.lines, [str(line.get_label()) for line in axes.lines], fontsize="small"
                )
            yield picture(name, axes.figure)


def _draw_seeds(axes: Axes, seeds: list[Curve], label: str, colour: str) -> None:
    """Each seed counts where it has data, so a band narrows after a seed's run has ended."""
    x = np.unique(np.concatenate([x for x, _ in seeds]))
    x = x[np.unique(np.linspace(0, len(x) - 1, MAX_POINTS).astype(int))]
    y = np.array([np.interp(x, *curve, left=np.nan, right=np.nan) for curve in seeds])
    _draw(
        axes,
        x,
        [f(y, axis=0) for f in (np.nanmean, np.nanstd, np.nanmin, np.nanmax)],
        label,
        colour,
    )


def _draw_test_episodes(axes: Axes, group: Group, colour: str) -> None:
    """With one seed, the bands are over the episodes of each test."""
    tests = [line for record in group.records for line in record.tests]
    figures = [
        np.array([t["result"][name] for t in tests]) for name in ("mean", "std", "min", "max")
    ]
    _draw(axes, np.array([t["total_steps"] for t in tests]), figures, group.label, colour)


def _draw(axes: Axes, x: NDArray[Any], figures: list[Any], label: str, colour: str) -> None:
    mean, deviation, low, high = figures
    axes.plot(x, mean, color=colour, label=label, linewidth=1.3, marker="." if len(x) < 40 else "")
    axes.fill_between(x, mean - deviation, mean + deviation, color=colour, alpha=0.25, linewidth=0)
    axes.fill_between(x, low, high, color=colour, alpha=0.1, linewidth=0)


def _tests(record: Record) -> Curve:
    return _curve([(line["total_steps"], line["result"]["mean"]) for line in record.tests])


def _returns(record: Record) -> Curve:
    return _curve([(n, line["return"]) for n, line in enumerate(record.training, start=1)])


def _last_hundred(record: Record) -> Curve:
    count, returns = _returns(record)
    totals = returns.cumsum()
    totals[100:] -= totals[:-100].copy()
    return count, totals / np.minimum(count, 100)


def _metric(name: str) -> Callable[[Record], Curve]:
    return lambda record: _curve(
        [(x["total_steps"], x["metrics"][name]) for x in record.training if name in x["metrics"]]
    )


def _curve(points: list[tuple[float, float]]) -> Curve:
    x, y = np.array(points, float).reshape(-1, 2).T
    return x, y
