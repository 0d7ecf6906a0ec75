"""Classes and functions that `runtime.train` is given, as files like any other plugin's.

So the learner's process, the run's own copy, `resume`, `eval` and approval need no second way.
"""

import base64
import contextlib
import hashlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle

from runtime.errors import UserError, one_line
from runtime.settings import registry
from runtime.settings.run import RunSettings

SUFFIX = ".given.py"
KINDS: dict[str, registry.Kind] = {"plugin": "algorithm", "reward": "reward", "robot": "robot"}
IN_THE_LEARNER = ("plugin", "reward")

HEADER = '''"""Given to runtime.train. A pickle can run anything: trust its maker first."""

import base64
import pickle

from runtime.api import hookimpl

if "given" not in globals():  # the process that gave it has the original
    {load}
'''
HOOK = """

@hookimpl
def cozmo_rl_{kind}s():
    return {{{name!r}: given}}
"""


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """For the files. An error names what was given, and not its file, which is gone by then."""
    with tempfile.TemporaryDirectory(prefix="cozmo-rl-") as name:
        folder = Path(name).resolve()
        try:
            yield folder
        except UserError as error:
            file = rf"{re.escape(str(folder))}.\w+.([\w-]+?)(-[0-9a-f]{{8}})?{re.escape(SUFFIX)}"
            error.args = (re.sub(file, r"\1", str(error)),)
            raise


def reference_to(role: str, given: Any, folder: Path) -> str:
    """What the setting `role` takes in its place."""
    if not (callable(given) if role == "env" else isinstance(given, type)):
        wanted = "an id, or a function that makes an env" if role == "env" else "a name or a class"
        raise UserError(f"{role} must be {wanted}, not {one_line(repr(given), 80)}")
    for plugin in registry.installed(KINDS[role]).plugins.values() if role in KINDS else ():
        if plugin.cls is given:
            return plugin.name
    name = _name_of(given)
    offer = HOOK.format(kind=KINDS[role], name=name) if role in KINDS else "make_env = given\n"
    source = (HEADER.format(load=_loading(role, given)) + offer).encode()
    if role == "env":  # runs are of one task if their envs' files have one name
        name += f"-{hashlib.sha256(source).hexdigest()[:8]}"
    (path := folder / role / f"{name}{SUFFIX}").parent.mkdir()
    path.write_bytes(source)
    registry.PRESEEDED[source] = {"given": given}
    return str(path)


def _loading(role: str, given: Any) -> str:
    try:
        pickled = base64.b64encode(cloudpickle.dumps(given))
    except Exception as error:
        problem = f"the {role} given to runtime.train cannot be pickled: {one_line(error, 100)}"
        if role in IN_THE_LEARNER:
            raise UserError(
                f"{problem}. The learner is another process, and needs a copy"
            ) from None
        return f"raise RuntimeError({problem!r})  # {id(given)}"
    return f"given = pickle.loads(base64.b64decode({pickled!r}))"


def _name_of(given: Any) -> str:
    """MyReward is my-reward. That names its section of the settings, so it is none of the run's."""
    words = re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*", getattr(given, "__name__", ""))
    name = "-".join(words).lower() or "unnamed"
    return f"my-{name}" if name in RunSettings.model_fields else name
