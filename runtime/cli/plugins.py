import inspect
import json
import textwrap
from collections.abc import Mapping
from typing import Any


def plugins() -> None:
    """List the plugins and presets, with every setting."""
    from hardware.robot import body_of
    from runtime.driving import terms
    from runtime.settings import config, registry
    from runtime.settings.run import RunSettings

    print("Run settings")
    _print_settings("", RunSettings, {})
    spaces = terms.task_format(body_of(None), 2, ()).spaces
    kinds: dict[registry.Kind, str] = {"algorithm": "plugin", "reward": "reward", "robot": "robot"}
    problems: list[str] = []
    for kind, option in kinds.items():
        catalog = registry.installed(kind)
        problems += [*catalog.failures, *catalog.duplicates.values()]
        for name, plugin in sorted(catalog.plugins.items()):
            summary = (inspect.getdoc(plugin.cls) or "").partition("\n")[0]
            print(f"\n--{option} {name}\n  {summary}")
            model: Any = plugin.settings
            defaults = model.defaults_for(spaces) if kind == "algorithm" else {}
            _print_settings(f"{name}.", model, defaults)
    print("\nThe algorithms' defaults above are for a robot. For an env, see its run's run.json.")
    for name, path in config.PRESETS.items():
        summary = path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")
        print(f"\n--preset {name}\n  {summary}")
    for problem in dict.fromkeys(problems):
        print(f"\nwarning: {problem}")


def _print_settings(prefix: str, model: Any, defaults: Mapping[str, object]) -> None:
    from runtime.settings.config import is_fixed

    for name, field in model.model_fields.items():
        if is_fixed(field):
            continue
        own = field.get_default(call_default_factory=True, validated_data={})
        default = defaults.get(name, None if field.is_required() else own)
        value = "" if default is None else f" = {json.dumps(default, default=str)}"
        meaning = " ".join((field.description or "").split())
        row = f"    {prefix + name + value:38}  {meaning}"
        print(textwrap.fill(row, 100, subsequent_indent=" " * 44))
