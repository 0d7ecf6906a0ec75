"""Gathers settings from presets, files and the command line, and gives each to its owner."""

import ast
import json
import os
import re
import tomllib
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from runtime.errors import UserError, nearest, unknown

PRESETS = {path.stem: path for path in sorted(Path(__file__).parents[1].glob("presets/*.toml"))}
MAX_FILE_BYTES = 1_000_000

Origin = Literal["typed", "file", "run"]
Sections = list[tuple[str | None, type[BaseModel]]]
"""Models of settings under their sections' names. The run's own has none."""
_WORDS = {"true": True, "false": False, "null": None}


class Assignment(NamedTuple):
    """Later ones win."""

    key: str
    """`seed`, `sac.gamma`, or just `gamma` if only one plugin of the run has that setting."""
    value: Any
    origin: Origin = "typed"


def from_table(table: Mapping[str, Any], origin: Origin = "file") -> list[Assignment]:
    assignments = []
    for key, value in table.items():
        if isinstance(value, dict):
            assignments += [Assignment(f"{key}.{name}", v, origin) for name, v in value.items()]
        else:
            assignments.append(Assignment(key, value, origin))
    return assignments


def from_file(path: Path) -> list[Assignment]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path} is over {MAX_FILE_BYTES:,} bytes, too large for settings")
        return from_table(at_home(tomllib.loads(path.read_text(encoding="utf-8-sig"))))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} cannot be read as UTF-8 TOML: {error}") from None


def from_preset(name: str) -> list[Assignment]:
    if name not in PRESETS:
        raise unknown("preset", name, PRESETS)
    return from_file(PRESETS[name])


def from_text(text: str) -> Assignment:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise UserError(f"a setting is written key=value, not {text!r}")
    return Assignment(key.strip(), parse_value(value.strip()))


def parse_value(text: str) -> Any:
    """A value as TOML or Python writes it. Anything else is text, so names need no quotes."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return at_home(tomllib.loads(f"value = {text}")["value"])
    except ValueError, RecursionError:
        pass
    try:
        with warnings.catch_warnings(action="ignore"):  # the parser's, about what is no Python
            value = ast.literal_eval(text)
        bare_commas = isinstance(value, tuple) and not text.startswith("(")
        return at_home(text if bare_commas else json.loads(json.dumps(value)))
    except SyntaxError, ValueError, TypeError, RecursionError, MemoryError:
        return at_home(text)


def at_home(value: Any) -> Any:
    """With each leading ~/ expanded, as a shell would have. A ~ alone may be any symbol."""
    if isinstance(value, dict):
        return {key: at_home(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(at_home, value))
    is_path = isinstance(value, str) and re.match(r"~\w*[/\\]", value)
    return os.path.expanduser(value) if is_path else value  # noqa: PTH111


def values_for(
    model: type[BaseModel], section: str | None, assignments: Iterable[Assignment]
) -> dict[str, Any]:
    """The values meant for this model, whether or not their keys start with its section."""
    values: dict[str, Any] = {}
    for key, value, _ in assignments:
        if (name := _name_in(model, section, key)) is None:
            continue
        field, dot, inner = name.partition(".")
        earlier = values[field] if isinstance(values.get(field), dict) else {}
        values[field] = earlier | {inner: value} if dot else value
    return values


def check_owners(
    assignments: Iterable[Assignment], models: Sections, installed: Callable[[], Sections]
) -> None:
    """Each key must belong to one model. A file may also hold other plugins' own settings."""
    for key, _, origin in assignments:
        owners = [section for section, model in models if _name_in(model, section, key)]
        if len(owners) > 1:
            raise UserError(f"the setting {key!r} is ambiguous: write {owners[-1]}.{key}")
        if owners:
            continue
        section, dot, name = key.partition(".")
        others = installed() if dot and section not in dict(models) else []
        unused = [(section, model) for each, model in others if each == section]
        if unused and origin == "typed":
            raise UserError(f"{key} is a setting of {section}, which this run does not use")
        if any(_name_in(model, section, key) for _, model in unused):
            continue
        if dot and origin == "file" and (unused or section in dict(models)):
            for owner, model in models:
                if _name_in(model, owner, name):
                    place = f"under [{owner}]" if owner else "above the first [section]"
                    raise UserError(f"{name} is no setting of {section}: move it {place}")
        known = {
            f"{section}.{name}" if dot and section else name
            for section, model in unused or models
            for name in model.model_fields
        }
        users = ", ".join(section for section, _ in models if section)
        hint = nearest(key, known) or "The command `plugins` lists the settings."
        raise UserError(f"unknown setting {key!r} for a run with {users}. {hint}")


def is_fixed(field: FieldInfo) -> bool:
    """A plugin narrows an inherited setting to one value where it has no use for it."""
    kind = field.annotation
    return kind == tuple[()] or (get_origin(kind) is Literal and len(get_args(kind)) == 1)


def validate[Model: BaseModel](
    model: type[Model], section: str | None, values: Mapping[str, Any], seed: int = 0
) -> Model:
    for name, value in values.items():  # pydantic would take `true` for the number 1
        kind = model.model_fields[name].annotation
        if isinstance(value, bool) and {kind, *get_args(kind)} & {int, float}:
            raise UserError(f"{name} = {value}: input should be a number")
    try:
        return model.model_validate(values, context={"seed": seed})
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, (section, *first["loc"]) if section else first["loc"]))
        if any(is_fixed(f) for name, f in model.model_fields.items() if name in first["loc"][:1]):
            raise UserError(f"{section} has no use for {first['loc'][0]}") from None
        problem = first["msg"].removeprefix("Value error, ")
        given = "" if first["type"] in ("value_error", "missing") else f" = {first['input']!r:.60}"
        raise UserError(f"{key}{given}: {problem[0].lower()}{problem[1:]}") from None


def _name_in(model: type[BaseModel], section: str | None, key: str) -> str | None:
    name = key.removeprefix(f"{section}.") if section else key
    field, dot, _ = name.partition(".")
    if field not in model.model_fields:
        return None
    # `env.x` and `robot.x` are not settings of the run, whose `env` and `robot` are names.
    return None if dot and section is None and field != "env_options" else name
