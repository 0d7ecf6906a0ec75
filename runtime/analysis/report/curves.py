"""Learning curves: a line for each group, with bands over its seeds."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from runtime.analysis.report.figures import Picture, new_axes, picture
from runtime.analysis.report.groups import Contest, Group
from runtime.analysis.report.record import RETURN, Measure, Record, flattened, sections_of

MAX_POINTS = 1000
FEW_GROUPS, MAX_LEGEND_ENTRIES, HALF_LINE_LETTERS = 3, 10, 36
Curve = tuple[NDArray[Any], NDArray[Any]]


class Plot(NamedTuple):
    name: str
    title: str
    x_label: str
    y_label: str
    curve_of: Callable[[Record], Curve]


def curves(contest: Contest, suffix: str) -> Iterator[Picture]:
    for name, title, x_label, y_label, curve_of in _plots(contest):
        axes = new_axes(title, x_label, y_label)
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        for index, group in enumerate(contest.groups):
            drawn = [curve for record in group.records if len((curve := curve_of(record))[0])]
            if name == "test" and len(drawn) == 1:
                _draw_test_episodes(axes, group, f"C{index}")
            elif drawn:
                _draw_seeds(axes, drawn, group.label, f"C{index}")
        if axes.lines:
            _finish(axes)
            yield picture(name + suffix, axes.figure)


def _finish(axes: Axes) -> None:
    """Many groups leave no room for a legend, and their bands would bury their lines."""
    labels, figure = [str(line.get_label()) for line in axes.lines], axes.get_figure(root=True)
    if len(labels) <= FEW_GROUPS:
        axes.legend(axes.lines, labels, fontsize="small")
        return
    for band in axes.collections:
        band.set_alpha((band.get_alpha() or 0) / 3)
    if figure and len(labels) <= MAX_LEGEND_ENTRIES:
        columns = 2 if max(map(len, labels)) <= HALF_LINE_LETTERS else 1
        figure.set_figheight(figure.get_figheight() + 0.2 * len(labels) / columns)
        figure.set_layout_engine("constrained")
        figure.legend(
            axes.lines, labels, fontsize="small", loc="outside lower center", ncols=columns
        )


def _plots(contest: Contest) -> Iterator[Plot]:
    judged, records = contest.measure, contest.records
    yield Plot("test", f"Test {judged.name}", "steps", judged.label, _tests)
    stored = [record.run.settings for record in records]
    rewards = [flattened(each, ["reward", *sections_of(each)[2]]) for each in stored]
    one_reward = all(reward == rewards[0] for reward in rewards)
    for measure in dict.fromkeys([judged, RETURN] if one_reward else [judged]):
        name, label, title = measure.name, measure.label, f"Episode {measure.name}"
        yield Plot(name, title, "episode", label, partial(_by_episode, measure))
        yield Plot(f"{name}-by-step", title, "steps", label, partial(_by_step, measure))
    title = f"Mean {judged.name} of the last 100 episodes"
    yield Plot("last-100", title, "episode", judged.label, _last_hundred)
    metrics = {name for record in records for line in record.training for name in line.metrics}
    for name in sorted(metrics, reverse=True):
        label = name.replace("_", " ")
        title = "Noise (epsilon)" if name == "epsilon" else label.capitalize()
        yield Plot(f"metric-{name}", title, "steps", label, partial(_metric, name))


def _draw_seeds(axes: Axes, seeds: list[Curve], label: str, colour: str) -> None:
    """Each seed counts where it has data, so a band narrows after a seed's run has ended."""
    x = np.unique(np.concatenate([x for x, _ in seeds]))
    x = x[np.unique(np.linspace(0, len(x) - 1, MAX_POINTS).astype(int))]
    y = np.array([np.interp(x, *curve, left=np.nan, right=np.nan) for curve in seeds])
    figures = [f(y, axis=0) for f in (np.nanmean, np.nanstd, np.nanmin, np.nanmax)]
    _draw(axes, x, figures, label, colour)


def _draw_test_episodes(axes: Axes, group: Group, colour: str) -> None:
    """With one seed, the bands are over the episodes of each test."""
    steps, tests = zip(*(test for r in group.records for test in _full_tests(r)), strict=True)
    figures = [np.array([test[name] for test in tests]) for name in ("mean", "std", "min", "max")]
    _draw(axes, np.array(steps), figures, group.label, colour)


def _draw(axes: Axes, x: NDArray[Any], figures: list[Any], label: str, colour: str) -> None:
    mean, deviation, low, high = figures
    axes.plot(x, mean, color=colour, label=label, linewidth=1.3, marker="." if len(x) < 40 else "")
    axes.fill_between(x, mean - deviation, mean + deviation, color=colour, alpha=0.25, linewidth=0)
    axes.fill_between(x, low, high, color=colour, alpha=0.1, linewidth=0)


def _full_tests(record: Record) -> list[tuple[int, dict[str, float]]]:
    return [(t.total_steps, figures) for t in record.tests if (figures := record.figures(t))]


def _tests(record: Record) -> Curve:
    return _curve([(steps, figures["mean"]) for steps, figures in _full_tests(record)])


def _by_episode(measure: Measure, record: Record) -> Curve:
    return _curve([(n, measure.of(line)) for n, line in enumerate(record.training, start=1)])


def _by_step(measure: Measure, record: Record) -> Curve:
    return _curve([(line.total_steps, measure.of(line)) for line in record.training])


def _last_hundred(record: Record) -> Curve:
    count, returns = _by_episode(record.measure, record)
    totals = returns.cumsum()
    totals[100:] -= totals[:-100].copy()
    return count, totals / np.minimum(count, 100)


def _metric(name: str, record: Record) -> Curve:
    return _curve([(x.total_steps, x.metrics[name]) for x in record.training if name in x.metrics])


def _curve(points: list[tuple[float, float]]) -> Curve:
    x, y = np.array(points, float).reshape(-1, 2).T
    return x, y
