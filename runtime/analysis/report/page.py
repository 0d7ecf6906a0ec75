"""Puts a report together: the page, and its pictures and data as files beside it."""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import jinja2
import numpy as np

from runtime.analysis.report.curves import curves
from runtime.analysis.report.figures import Picture
from runtime.analysis.report.groups import Contest, Group, comparable, contests, differing, shown
from runtime.analysis.report.record import Record, sections_of
from runtime.errors import UserError
from runtime.storage import outputs

RESAMPLES = 10_000
Row = dict[str, Any]


class Section(NamedTuple):
    title: str
    rows: Sequence[Row] = ()
    pictures: Sequence[Picture] = ()
    note: str = ""


def write_report(records: list[Record], out: Path, extra: Sequence[Section] = ()) -> Path:
    page = out / "index.html"
    outputs.check(page)
    tasks = contests(records)
    sections = [*map(_results, tasks), *extra]
    for number, task in enumerate(tasks, start=1):
        suffix, heading = (f"-task-{number}", f": {task.label}") if len(tasks) > 1 else ("", "")
        note = (
            "Lines are means over seeds, dark bands one standard deviation, light bands the minimum"
            " and maximum. With one seed, the test bands are over each test's episodes."
        )
        sections.append(Section("Learning" + heading, (), list(curves(task, suffix)), note))
        sections.append(_driving(task, suffix)._replace(title="Driving" + heading))
        for count, group in enumerate(task.groups, start=1):
            several = len(task.groups) > 1
            section = _model(group, suffix + f"-group-{count}" * several)
            sections.append(
                section._replace(title="Model" + (f": {group.label}" if several else heading))
            )
    sections.append(_settings([group for task in tasks for group in task.groups]))
    sections.append(Section("Runs", _runs(tasks)))

    contents = {out / f"{name}.csv": _csv(rows) for name, rows in _data(tasks).items()}
    for picture in (picture for section in sections for picture in section.pictures):
        contents[out / picture.file_name] = picture.data
        if picture.svg:
            contents[(out / picture.file_name).with_suffix(".svg")] = picture.svg
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    html = jinja2.Template(template, autoescape=True).render(sections=sections, cell=_cell)
    outputs.write(contents | {page: html.encode()})
    return page


def _results(task: Contest) -> Section:
    rows, first = [], task.groups[0]
    for each in task.groups:
        judged = sum(bool(record.judged) for record in each.records)
        unjudged = "–" if any(record.tests for record in each.records) else "not tested"
        row = {
            "group": each.label,
            "runs": len(each.records),
            f"score, {task.measure.label}": estimate(each.scores),
            "solved": f"{len(each.steps_to_solved)} of {judged}" if judged else unjudged,
            "steps to solved": estimate(each.steps_to_solved),
        }
        if len(task.groups) > 1:
            compared = each.scores if each is not first and first.scores else []
            row["score less the first's"] = estimate(compared, first.scores)
        rows.append(row)
    note = (
        f"A run's score is the mean {task.measure.name} in its last test. Brackets hold 95%"
        " bootstrap intervals over runs; with few seeds they are too narrow."
    )
    if unscored := sum(record.score is None for record in task.records):
        note += f" Runs with no score, for want of a full last test: {unscored}."
    return Section(f"Results: {task.label}", rows, note=note)


def estimate(values: list[Any], minus: list[Any] | None = None) -> str:
    """The mean, or a difference of two, with its 95% percentile-bootstrap interval."""
    if not values:
        return "–"
    centre = _cell(float(mean(values) - mean(minus or [0])))
    if len(values) < 2 or (minus is not None and len(minus) < 2):
        return centre
    rng = np.random.default_rng(0)
    means = [rng.choice(x, (RESAMPLES, len(x))).mean(axis=1) for x in (values, minus or [0])]
    low, high = map(_cell, np.percentile(means[0] - means[1], [2.5, 97.5]).tolist())
    return f"{centre} [{low}, {high}]"


def _driving(task: Contest, suffix: str) -> Section:
    driven = [record for record in task.records if record.run.settings["robot"] and record.lines]
    if not driven:
        return Section("")
    from runtime.analysis.report.driving import driving_pictures  # it needs torch

    best = max(driven, key=lambda record: -math.inf if record.score is None else record.score)
    why = "" if best.score is None else ", which has the best score"
    (label,) = (each.label for each in task.groups if any(x is best for x in each.records))
    note = f"From {best.run.path.name} ({label}){why}." if len(driven) > 1 else ""
    return Section("", pictures=list(driving_pictures(best, suffix)), note=note)


def _model(group: Group, suffix: str) -> Section:
    record = max(group.records, key=lambda each: -math.inf if each.score is None else each.score)
    _, algorithm, _ = sections_of(settings := record.run.settings)
    if not (
        record.run.task.spaces.image or any(settings[x].get("sequence_steps") for x in algorithm)
    ):
        return Section("")  # and torch need not be imported
    from runtime.analysis.report.illustration import illustration

    try:
        drawn = illustration(record, suffix)
    except UserError as error:
        record.run.warn(f"the model is left out: {error}")
        return Section("")
    note = f"From {record.run.path.name}." if len(group.records) > 1 else ""
    return Section("", pictures=[drawn] if drawn else [], note=note)


def _settings(groups: list[Group]) -> Section:
    tables = comparable([each.records[0] for each in groups])
    rows = [
        {"setting": key} | {g.label: shown(t.get(key)) for g, t in zip(groups, tables, strict=True)}
        for key in (differing(tables) if len(groups) > 1 else tables[0])
    ]
    return Section("Settings that differ" if len(groups) > 1 else "Settings", rows)


def _origins(tasks: list[Contest]) -> Iterator[tuple[Row, Record]]:
    for task in tasks:
        for each in task.groups:
            for record in each.records:
                name = record.run.path.resolve().name
                yield {"run": name, "group": each.label, "task": task.label}, record


def _runs(tasks: list[Contest]) -> list[Row]:
    return [
        {
            **origin,
            "seed": record.run.settings["seed"],
            "episodes": len(record.training),
            "steps": record.steps,
            "steps_to_solved": record.steps_to_solved,
            "score": record.score,
            "measure": record.measure.label,
        }
        for origin, record in _origins(tasks)
    ]


def _data(tasks: list[Contest]) -> dict[str, list[Row]]:
    episodes, tests = [], []
    for origin, record in _origins(tasks):
        for line in record.lines:
            plain = {k: v for k, v in line.to_json().items() if not isinstance(v, dict | list)}
            episodes.append(origin | line.metrics | plain)
        for test in record.tests:
            score, result = (record.figures(test) or {}).get("mean"), test.to_json()["result"]
            tests.append(origin | {"steps": test.total_steps, **result, "score": score})
    return {"runs": _runs(tasks), "episodes": episodes, "tests": tests}


def _csv(rows: list[Row]) -> bytes:
    def inert(value: Any) -> Any:
        """A spreadsheet would run text that starts like a formula."""
        formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{value}" if formula else value

    columns = list(dict.fromkeys(key for row in rows for key in row))
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(map(inert, columns))
    writer.writerows([inert(row.get(column)) for column in columns] for row in rows)
    return file.getvalue().encode()


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.4g}"
    return shown(value)
