import inspect
import json
import textwrap
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import BaseModel


def plugins() -> None:
    """List the algorithms, rewards, robots and presets, with every setting."""
    from runtime import config, registry
    from runtime.settings import RunSettings

    print("Run settings")
    _print_settings("", RunSettings)
    kinds: dict[registry.Kind, str] = {"algorithm": "plugin", "reward": "reward", "robot": "robot"}
    problems: list[str] = []
    for kind, option in kinds.items():
        catalog = registry.installed(kind)
        problems += [*catalog.failures, *catalog.duplicates.values()]
        for name, plugin in sorted(catalog.plugins.items()):
            summary = (inspect.getdoc(plugin.cls) or "").partition("\n")[0]
            print(f"\n--{option} {name}\n  {summary}")
            _print_settings(f"{name}.", getattr(plugin.cls, "Settings", plugin.cls))
    print("\nAn algorithm's defaults may differ for vector observations; run.json has those used.")
    for name, path in config.PRESETS.items():
        summary = path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")
        print(f"\n--preset {name}\n  {summary}")
    for problem in dict.fromkeys(problems):
        print(f"\nwarning: {problem}")


def _print_settings(prefix: str, model: "type[BaseModel]") -> None:
    for name, field in model.model_fields.items():
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        setting = (
            prefix + name + ("" if default is None else f" = {json.dumps(default, default=str)}")
        )
        meaning = " ".join((field.description or "").split())
        print(
            textwrap.fill(
                f"{setting:38}  {meaning}", 100, initial_indent=" " * 4, subsequent_indent=" " * 44
            )
        )
