"""Optuna's part. The study is rebuilt from the sweep's own results, so it needs no storage."""

import warnings
from typing import Literal

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from runtime.analysis.report.figures import Picture, new_axes, picture
from runtime.analysis.sweep.space import Point, Space

Results = list[tuple[Point, float]]
optuna.logging.set_verbosity(optuna.logging.WARNING)


def suggest(space: Space, results: Results, seed: int) -> Point:
    chosen = _study(space, results, seed).ask(_distributions(space)).params
    return {key: space.grid[key][v] if key in space.grid else v for key, v in chosen.items()}


def importance(space: Space, results: Results) -> list[Picture]:
    if len({value for _, value in results}) < 2:
        return []  # nothing made a difference
    with warnings.catch_warnings(action="ignore"):  # the evaluator calls itself experimental
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.3)
        shares = optuna.importance.get_param_importances(
            _study(space, results), evaluator=evaluator
        )
    axes = new_axes("Parameter importance (PED-ANOVA)", "share", "setting")
    axes.barh(list(shares)[::-1], list(shares.values())[::-1])
    return [picture("importance", axes.figure)]


def _study(space: Space, results: Results, seed: int = 0) -> optuna.Study:
    direction: Literal["maximize", "minimize"]
    direction = "maximize" if space.objective == "score" else "minimize"
    study = optuna.create_study(direction=direction, sampler=optuna.samplers.TPESampler(seed=seed))
    for point, value in results:
        params = {k: space.grid[k].index(v) if k in space.grid else v for k, v in point.items()}
        trial = optuna.trial.create_trial(
            params=params, distributions=_distributions(space), value=value
        )
        study.add_trial(trial)
    return study


def _distributions(space: Space) -> dict[str, BaseDistribution]:
    distributions: dict[str, BaseDistribution] = {
        key: CategoricalDistribution(range(len(values))) for key, values in space.grid.items()
    }
    for key, span in space.ranges.items():
        if isinstance(span.low, int) and isinstance(span.high, int):
            distributions[key] = IntDistribution(span.low, span.high, log=span.log)
        else:
            distributions[key] = FloatDistribution(span.low, span.high, log=span.log)
    return distributions
