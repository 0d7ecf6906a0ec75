"""Puts a training run together: new, or resumed from its directory."""

import asyncio
import threading
from contextlib import ExitStack
from pathlib import Path

from runtime.acting.policy import TaskPolicy
from runtime.acting.policy_thread import PolicyThread
from runtime.learning.process import LearnerProcess
from runtime.learning.trainer import Trainer
from runtime.settings import registry
from runtime.storage.claim import fresh_folder
from runtime.storage.store import Store
from runtime.storage.writer import Writer
from runtime.supervision.notices import Notices
from runtime.supervision.supervisor import Supervisor
from runtime.threads import Worker
from runtime.training.cores import kept_apart
from runtime.training.phases import Training
from runtime.training.plan import Plan

RUNS = Path("runs")


async def open_training(
    plan: Plan,
    learner: LearnerProcess,
    place: Store | Path | None,
    supervisor: Supervisor,
    notices: Notices,
    closing: ExitStack,
) -> Training:
    """In an open store, or in a new run directory: the one given, or one under runs/.

    Nothing is written until the learner is built.
    """
    task, reuse = plan.task.format, plan.reuse
    built = learner.call("build", plan.table, task)
    closing.callback((builder := Worker("builder")).close)  # a plugin's code may hang
    algorithm = await builder.submit(plan.algorithm, task.spaces, plan.algorithm_settings, "cpu")
    policy = PolicyThread(TaskPolicy(algorithm, task, plan.algorithm_settings))
    closing.callback(policy.close)
    await built
    if reuse.state:
        await learner.call("start_from", reuse.state)
    if not isinstance(place, Store):
        state = await learner.call("state")
        path = place or fresh_folder(RUNS, Path(plan.settings.plugin).stem)
        contents = plan.table, task, state, notices.tell, reuse.episodes, reuse.steps
        place = await asyncio.to_thread(Store.create, path, *contents)
    place.run.warn = notices.tell
    closing.callback((writer := Writer(place)).close)
    notices.log = writer.log
    named = {role: place.run.settings[role] for role in registry.ROLES}
    await writer(place.update_settings, plan.table | named)  # not the run's own copies
    for role in named:
        if registry.is_file(plan.table[role] or ""):
            await writer(place.keep_code, role, plan.table[role])
    writer.log.info("start", settings=plan.table)
    trainer = Trainer(learner, lockstep=not plan.task.mode.real_time)
    training = Training(plan, supervisor, policy, trainer, writer, notices)
    await training.open()
    if plan.task.mode.real_time:
        assert policy.native_id and learner.pid
        acting = threading.get_native_id(), policy.native_id
        closing.enter_context(kept_apart(acting, learner.pid, plan.settings.threads))
    return training
