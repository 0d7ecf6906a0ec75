"""Puts a training run together: new, or resumed from its directory."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from runtime import registry
from runtime.control.cockpit import Cockpit
from runtime.control.pilot import Actor, Pilot
from runtime.control.session import Session
from runtime.control.station import Service, operate
from runtime.learning.process import LearnerProcess
from runtime.learning.trainer import Trainer
from runtime.plan import Plan
from runtime.storage.claim import fresh_folder
from runtime.storage.store import Store
from runtime.storage.writer import Writer

RUNS = Path("runs")


async def train(
    plan: Plan,
    learner: LearnerProcess,
    place: Store | Path | None,
    cockpit: Cockpit,
    services: Sequence[Service],
) -> Session | None:
    """Train in an open store, or in a new run directory: the one given, or one under runs/.

    Nothing is written until the robot has connected and the learner is built. Returns None if
    the cockpit closed before that.
    """
    task, reuse = plan.task.format, plan.reuse
    built = learner.call("build", plan.table, task)
    pilot = Pilot(Actor(plan.algorithm(task.spaces, plan.algorithm_settings, "cpu"), task))
    session: Session | None = None

    def create(state: bytes, warn: Callable[[str], None]) -> Store:
        assert not isinstance(place, Store)
        path = place or fresh_folder(RUNS, Path(plan.settings.plugin).stem)
        return Store.create(path, plan.table, task, state, warn, reuse.episodes, reuse.steps)

    async def prepare() -> Session:
        nonlocal session
        await built
        if reuse.state:
            await learner.call("start_from", reuse.state)
        if isinstance(place, Store):
            store = place
        else:
            store = await asyncio.to_thread(create, await learner.call("state"), cockpit.tell)
        writer = Writer(store)
        stack.callback(writer.close)
        cockpit.log = writer.log
        store.run.warn = cockpit.tell
        named = {role: store.run.settings[role] for role in registry.FINDERS}
        await writer(store.update_settings, plan.table | named)  # not the run's own copies
        for role in named:
            if registry.is_file(plan.table[role] or ""):
                await writer(store.keep_code, role, plan.table[role])
        writer.log.info("start", settings=plan.table)
        trainer = Trainer(learner, lockstep=not plan.task.paced)
        opening = Session(cockpit, plan, pilot, trainer, writer)
        await opening.open()
        cockpit.checks += [learner.check, pilot.check]
        session = opening
        return session

    with ExitStack() as stack:
        stack.callback(pilot.close)
        try:
            await operate(cockpit, prepare, services)
        except Exception as error:
            if cockpit.log:
                cockpit.log.error("failed", exc_info=error)
            raise
    return session
