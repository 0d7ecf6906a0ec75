from typing import Annotated

from typer import Context

from runtime.cli.options import RunDir, gather, text
from runtime.errors import UserError

Moved = Annotated[str | None, text("Where that file of the run's is now.", "FILE")]


def approve(
    ctx: Context,
    run: RunDir,
    plugin: Moved = None,
    reward: Moved = None,
    robot: Moved = None,
    env: Moved = None,
) -> None:
    """Allow the code that a run names to be imported. Read it first."""
    from contextlib import closing

    from runtime.settings import registry, resolve
    from runtime.storage import trust
    from runtime.storage.claim import lock
    from runtime.storage.reader import Run
    from runtime.storage.store import Store

    stored = Run(run)
    moved = gather(ctx.params)
    if not moved:
        approved = [f"Approved {file}" for file in trust.approve(stored)]
        print("\n".join(approved) or f"{run} names no code of its own, so it needs no approval.")
    for role, given, _ in moved:
        file = getattr(resolve.run_settings(moved), role)
        if not (registry.is_file(file) and registry.is_file(stored.settings[role] or "")):
            raise UserError(f"--{role} is for a .py file of the run's that has moved")
        found = registry.FINDERS[role](file) if role != "env" else None
        if found and found.settings.model_fields and found.name not in stored.settings:
            raise UserError(f"{given} offers {found.name}, which {run} was not made with")
        trust.remember_own({role: file})
        with closing(Store(stored.path, lock(stored.path), stored.warn)) as store:
            store.update_settings(store.run.settings | {role: file})
            store.keep_code(role, file)
        print(f"{run} now uses {file}")
