"""Optuna's part. The study is rebuilt from the sweep's own results, so it needs no storage."""

import warnings

import optuna
from optuna import distributions as kinds
from optuna.importance import PedAnovaImportanceEvaluator, get_param_importances
from optuna.study import StudyDirection
from optuna.trial import create_trial

from runtime.analysis.report.figures import Picture, new_axes, picture
from runtime.analysis.sweep.space import Point, Space

Results = list[tuple[Point, float]]
optuna.logging.set_verbosity(optuna.logging.WARNING)


def suggest(space: Space, results: Results, seed: int) -> Point:
    chosen = _study(space, results, seed).ask(_kinds(space)).params
    return {key: space.grid[key][v] if key in space.grid else v for key, v in chosen.items()}


def importance(space: Space, results: Results) -> list[Picture]:
    if len({value for _, value in results}) < 2:
        return []  # nothing made a difference
    with warnings.catch_warnings(action="ignore"):  # the evaluator calls itself experimental
        evaluator = PedAnovaImportanceEvaluator(target_quantile=0.3)
        shares = get_param_importances(_study(space, results), evaluator=evaluator)
    axes = new_axes("Parameter importance (PED-ANOVA)", "share", "setting")
    axes.barh(list(shares)[::-1], list(shares.values())[::-1])
    return [picture("importance", axes.figure)]


def _study(space: Space, results: Results, seed: int = 0) -> optuna.Study:
    direction = StudyDirection["MAXIMIZE" if space.objective == "score" else "MINIMIZE"]
    study = optuna.create_study(direction=direction, sampler=optuna.samplers.TPESampler(seed=seed))
    for point, value in results:
        params = {k: space.grid[k].index(v) if k in space.grid else v for k, v in point.items()}
        study.add_trial(create_trial(params=params, distributions=_kinds(space), value=value))
    return study


def _kinds(space: Space) -> dict[str, kinds.BaseDistribution]:
    found: dict[str, kinds.BaseDistribution] = {}
    for key, values in space.grid.items():
        found[key] = kinds.CategoricalDistribution(range(len(values)))
    for key, span in space.ranges.items():
        if isinstance(span.low, int) and isinstance(span.high, int):
            found[key] = kinds.IntDistribution(span.low, span.high, log=span.log)
        else:
            found[key] = kinds.FloatDistribution(span.low, span.high, log=span.log)
    return found
