"""Errors that are the user's to put right, and so are shown as one line."""

import difflib
import importlib.util
from collections.abc import Callable, Iterable

Tell = Callable[[str], object]
"""Passes on to the user what is worth knowing, but is no reason to stop."""


class UserError(Exception):
    """The message names the cause and, where there is one, the remedy."""


class RefusedError(UserError):
    """A command that cannot be carried out now. The run goes on."""


class ObservationError(UserError, ValueError):
    """An observation is not what its space declares."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known name, or else lists them."""
    names = sorted(known)
    if matches := difflib.get_close_matches(name, names, n=1):
        return f"Did you mean {matches[0]!r}?"
    return f"Choose from: {', '.join(names)}." if 0 < len(names) <= 30 else ""


def one_line(value: object, most: int = 300) -> str:
    return " ".join(str(value).split())[:most]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def unknown(kind: str, name: str, known: Iterable[str]) -> UserError:
    return UserError(f"unknown {kind} {name!r}. {nearest(name, known)}".strip())


def missing_extra(what: str, extra: str) -> UserError:
    return UserError(f'{what} needs an extra. In the checkout, run: pip install ".[{extra}]"')


def require_extra(what: str, extra: str, *modules: str) -> None:
    if not all(map(importlib.util.find_spec, modules)):
        raise missing_extra(what, extra)
