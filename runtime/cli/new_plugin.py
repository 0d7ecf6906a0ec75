import re
from pathlib import Path
from string import Template
from typing import Annotated, Literal

import typer

from runtime.errors import UserError

Kind = Literal["algorithm", "reward", "robot"]
TEMPLATES = Path(__file__).with_name("templates")


def new_plugin(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Such as my-algo.")],
    kind: Annotated[Kind, typer.Option(help="What to write.")] = "algorithm",
) -> None:
    """Write a working plugin package, with a test."""
    from runtime.settings import registry
    from runtime.storage import outputs

    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name) or len(name) > 40:
        raise UserError(f"a plugin's name is lower-case letters, digits and hyphens, not {name!r}")
    if name in registry.installed(kind).plugins:
        raise UserError(f"an installed {kind} is already called {name}")
    if Path(name).exists():
        raise UserError(f"{name} already exists here")
    module = "cozmo_" + name.replace("-", "_")
    words = {"name": name, "module": module, "Class": re.sub("[-_]", "", f"{name}-{kind}".title())}
    paths = {
        "pyproject.toml": "pyproject.toml",
        f"{module}/__init__.py": f"{kind}.py",
        f"tests/test_{module}.py": f"test_{kind}.py",
    }
    for path, template in paths.items():
        text = (TEMPLATES / f"{template}.txt").read_text(encoding="utf-8")
        outputs.write({Path(name, path): Template(text).substitute(words).encode()})
    option = "--plugin" if kind == "algorithm" else f"--{kind}"
    print(f"Wrote {name}/{module}/__init__.py. Next:")
    print(f'  pip install -e "./{name}[test]"\n  pytest {name}')
    print(f"  python -m runtime {option} {name}")
