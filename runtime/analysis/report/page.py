"""Puts a report together: the page, and its pictures and data as files beside it."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import jinja2

from runtime.analysis.report.curves import curves
from runtime.analysis.report.figures import Picture
from runtime.analysis.report.groups import Group, Record, differing_settings, group, interval, shown
from runtime.storage.store import write_file

Row = dict[str, Any]


class Section(NamedTuple):
    title: str
    rows: Sequence[Row] = ()
    pictures: Sequence[Picture] = ()
    note: str = ""


def write_report(records: list[Record], out: Path, extra: Sequence[Section] = ()) -> Path:
    groups = group(records)
    sections = [
        Section("Results", _comparison(groups), note=(
            "A run's score is the mean return of its last test. Brackets hold 95% bootstrap"
            " intervals over runs; with few seeds they are too narrow."
        )),
        *extra,
        Section("Learning", pictures=list(curves(groups)), note=(
            "Lines are means over seeds, dark bands one standard deviation, light bands the minimum"
            " and maximum. With one seed, the test bands are over each test's episodes."
        )),
        *_driving(records),
        _settings(groups),
        Section("Runs", _runs(groups)),
    ]  # fmt: skip
    for picture in (picture for section in sections for picture in section.pictures):
        write_file(out / picture.file_name, picture.data)
    for name, rows in _data(groups).items():
        write_file(out / f"{name}.csv", _csv(rows))
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    html = jinja2.Template(template, autoescape=True).render(sections=sections, cell=_cell)
    return write_file(out / "index.html", html.encode())


def _comparison(groups: list[Group]) -> list[Row]:
    rows, first = [], groups[0]
    for each in groups:
        row = {
            "group": each.label,
            "runs": len(each.records),
            "score": _estimate(each.scores),
            "solved": f"{len(each.steps_to_solved)} of {len(each.records)}",
            "steps to solved": _estimate(each.steps_to_solved),
        }
        if len(groups) > 1:
            compared = each is not first and first.scores
            row["score less the first's"] = (
                _estimate(each.scores, first.scores) if compared else "–"
            )
        rows.append(row)
    return rows


def _estimate(values: list[Any], minus: list[Any] | None = None) -> str:
    if not values:
        return "–"
    bounds = interval(values, minus)
    centre = _cell(float(mean(values) - mean(minus or [0])))
    return f"{centre} [{_cell(bounds[0])}, {_cell(bounds[1])}]" if bounds else centre


def _driving(records: list[Record]) -> list[Section]:
    driven = [record for record in records if record.run.settings["robot"] and record.lines]
    if not driven:
        return []
    from runtime.analysis.report.driving import driving_pictures  # it needs torch

    best = max(driven, key=lambda record: record.score or 0)
    note = f"From the run with the best score, {best.run.path.name}." if len(driven) > 1 else ""
    return [Section("Driving", pictures=list(driving_pictures(best)), note=note)]


def _settings(groups: list[Group]) -> Section:
    firsts = [each.records[0] for each in groups]
    keys = differing_settings(firsts) if len(groups) > 1 else list(firsts[0].settings)
    rows = [
        {"setting": key} | {g.label: shown(g.records[0].settings.get(key)) for g in groups}
        for key in keys
    ]
    return Section("Settings that differ" if len(groups) > 1 else "Settings", rows)


def _runs(groups: list[Group]) -> list[Row]:
    return [
        {
            "run": record.run.path.resolve().name,
            "group": each.label,
            "seed": record.run.settings["seed"],
            "episodes": len(record.training),
            "steps": record.steps,
            "steps_to_solved": record.steps_to_solved,
            "score": record.score,
        }
        for each in groups
        for record in each.records
    ]


def _data(groups: list[Group]) -> dict[str, list[Row]]:
    episodes, tests = [], []
    for each in groups:
        for record in each.records:
            origin = {"run": record.run.path.resolve().name, "group": each.label}
            for line in record.lines:
                plain = {k: v for k, v in line.items() if not isinstance(v, dict | list)}
                episodes.append(origin | line.get("metrics", {}) | plain)
            tests += [origin | {"steps": t["total_steps"]} | t["result"] for t in record.tests]
    return {"runs": _runs(groups), "episodes": episodes, "tests": tests}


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
    return f"{value:,.0f}" if isinstance(value, float) and abs(value) >= 100 else shown(value)
