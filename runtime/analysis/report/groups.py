"""Runs that differ only in their seed form a group. Groups on one task are what is compared."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from runtime.analysis.report.record import Flat, Measure, Record, sections_of


@dataclass(frozen=True)
class Group:
    label: str
    records: list[Record]

    @property
    def scores(self) -> list[float]:
        return [record.score for record in self.records if record.score is not None]

    @property
    def steps_to_solved(self) -> list[int]:
        return [n for record in self.records if (n := record.steps_to_solved) is not None]


@dataclass(frozen=True)
class Contest:
    """The groups on one task."""

    label: str
    groups: list[Group]

    @property
    def records(self) -> list[Record]:
        return [record for group in self.groups for record in group.records]

    @property
    def measure(self) -> Measure:
        return self.records[0].measure


def contests(records: list[Record]) -> list[Contest]:
    alike = _split(records, lambda record: record.settings)
    names = _labels(comparable([members[0] for members in alike]), ["plugin"] * (len(alike) == 1))
    by_task = _split(
        list(map(Group, names, alike, strict=True)), lambda group: group.records[0].task
    )
    tasks = [groups[0].records[0].task for groups in by_task]
    tracks = sorted({key for task in tasks for key in task if key.endswith(".track")})
    return list(map(Contest, _labels(tasks, ["env", "robot", *tracks]), by_task, strict=True))


def comparable(records: list[Record]) -> list[Flat]:
    """Their settings. Among several algorithms, `sac.gamma` and `ddpg.gamma` are one `gamma`."""
    prefixes = [".".join([*sections_of(record.run.settings)[1], ""]) for record in records]
    if len(set(prefixes)) == 1:
        return [record.settings for record in records]
    return [
        {key.removeprefix(prefix): value for key, value in record.settings.items()}
        for record, prefix in zip(records, prefixes, strict=True)
    ]


def differing(tables: list[Flat]) -> list[str]:
    keys = dict.fromkeys(key for table in tables for key in table)
    return [key for key in keys if _distinct(tables, [key]) > 1]


def shown(value: Any) -> str:
    """In full: rounded, two values could look like one."""
    if isinstance(value, dict) and "name" in value:
        return str(value["name"])
    return "–" if value is None else value if isinstance(value, str) else json.dumps(value)


def _labels(tables: list[Flat], always: Sequence[str]) -> list[str]:
    """Just enough settings, with just enough digits, to tell the tables apart."""
    keys = list(always)
    for key in differing(tables):
        if _distinct(tables, [*keys, key]) > _distinct(tables, keys):
            keys.append(key)
    columns = {key: _briefly([table.get(key) for table in tables]) for key in keys}
    labels, seen = [], Counter[str]()
    for index, table in enumerate(tables):
        named = (f"{key}={columns[key][index]}" for key in keys if table.get(key) is not None)
        label = ", ".join(named) or "defaults"
        seen[label] += 1  # two tracks may have one name
        labels.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return labels


def _briefly(values: list[Any]) -> list[str]:
    whole = list(map(shown, values))
    for digits in range(4, 17):
        texts = [f"{v:.{digits}g}" if isinstance(v, float) else shown(v) for v in values]
        if len(set(texts)) == len(set(whole)):
            return texts
    return whole


def _split[T](items: list[T], key: Callable[[T], Flat]) -> list[list[T]]:
    parts: dict[str, list[T]] = defaultdict(list)
    for item in items:
        parts[_text(key(item))].append(item)
    return list(parts.values())


def _distinct(tables: list[Flat], keys: list[str]) -> int:
    return len({_text([table.get(key) for key in keys]) for table in tables})


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
