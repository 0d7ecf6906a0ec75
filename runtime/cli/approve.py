from typing import Annotated

from runtime.cli import options
from runtime.errors import UserError

Moved = Annotated[str | None, options.text("Where that file of the run's is now.", "FILE")]


def approve(
    run: options.RunDir, plugin: Moved = None, reward: Moved = None, robot: Moved = None
) -> None:
    """Allow the code that a run names to be imported. Read it first."""
    from contextlib import closing

    from runtime.settings import registry, resolve
    from runtime.storage import trust
    from runtime.storage.claim import lock
    from runtime.storage.reader import Run
    from runtime.storage.store import Store

    stored = Run(run)
    if moved := options.gather(plugin=plugin, reward=reward, robot=robot):
        named = resolve.run_settings(moved).model_dump(include={role for role, *_ in moved})
        for role, file in named.items():
            name = registry.FINDERS[role](file).name
            has_settings = bool(registry.FINDERS[role](file).settings.model_fields)
            if not (registry.is_file(file) and registry.is_file(stored.settings[role] or "")):
                raise UserError(f"--{role} is for a .py file of the run's that has moved")
            if has_settings and name not in stored.settings:
                raise UserError(f"{file} offers {name}, which {run} was not made with")
        trust.remember_own(named)
        with closing(Store(stored.path, lock(stored.path), stored.warn)) as store:
            store.update_settings(stored.settings | named)
            for role, file in named.items():
                store.keep_code(role, file)
        stored = Run(run)
    approved = [f"Approved {file}" for file in trust.approve(stored)]
    print("\n".join(approved) or f"{run} names no code of its own, so it needs no approval.")
