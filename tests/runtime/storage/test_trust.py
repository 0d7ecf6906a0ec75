"""A run that someone else sends runs no code of theirs, and lowers no safety, unasked."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from harness.job import cli
from runtime import load_policy
from runtime.analysis.evaluation import task_settings
from runtime.errors import UserError
from runtime.settings import config
from runtime.settings.run import RunSettings
from runtime.storage.carry import carried_over
from runtime.storage.reader import Run
from runtime.training.plan import make_plan
from runtime.training.tasks import set_up
from tests.support import QUICK, command, edit_settings, refusal

pytestmark = pytest.mark.usefixtures("here")
TELLTALE = "import pathlib\npathlib.Path('it ran').touch()\n"
PLUGIN = f"""{TELLTALE}
from plugins.sac.sac import Sac
from runtime.api import hookimpl

@hookimpl
def cozmo_rl_algorithms():
    return {{"sac": Sac}}
"""


def theirs(run, text=PLUGIN):
    (file := run / "theirs.py").write_text(text)
    return file


def test_no_command_imports_a_strangers_plugin_until_it_is_approved(driven):
    edit_settings(driven, plugin=str(file := theirs(driven)))
    for arguments in (["eval"], ["export"], ["resume"], ["--from"]):
        message = refusal(*arguments, driven)
        assert str(file) in message
    with pytest.raises(UserError, match="not run or approved"):
        load_policy(driven)
    assert "a picture is left out" in command("report", driven).stderr
    assert not Path("it ran").exists()

    step = shlex.split(message.partition("python -m runtime ")[2])
    assert f"Approved {file}" in command(*step).stdout
    assert not Path("it ran").exists()
    load_policy(driven)
    assert Path("it ran").exists()

    file.write_text(PLUGIN + "# what was approved is not this\n")
    assert "not run or approved" in refusal("eval", driven)


@pytest.mark.parametrize(
    "settings",
    [
        {"reward": "FILE"},
        {"robot": "FILE"},
        {"reward": "driven/theirs.py"},
        {"robot": None, "env": "driven.theirs:Any-v0"},
        {"robot": None, "env": "driven.theirs.deeper:Any-v0"},
        {"robot": None, "env": "CozmoDriver-v0", "env_options": {"robot": "FILE"}},
        {"robot": None, "env": "Any-v0", "env_options": {"inner": ["driven.theirs:Any-v0"]}},
    ],
    ids=str,
)
def test_nor_any_other_code_that_a_run_names(driven, settings, monkeypatch):
    file = theirs(driven, TELLTALE)
    monkeypatch.syspath_prepend(driven.parent)
    manifest = edit_settings(driven, **settings) / "run.json"
    manifest.write_text(manifest.read_text().replace("FILE", file.as_posix()))
    for name in ("eval", "resume"):
        assert f"would run {file}" in refusal(name, driven)
    load_policy(driven)  # it needs none of them
    assert not Path("it ran").exists()
    assert "driven" not in sys.modules


def test_a_second_colon_hides_no_module(driven, monkeypatch):
    Path("package").mkdir()
    Path("package", "__init__.py").write_text(TELLTALE)
    monkeypatch.syspath_prepend(Path.cwd())
    edit_settings(driven, robot=None, frames=None, env="nothing:package.inner:Any-v0")
    assert "an env is written" in refusal("resume", driven)
    assert not Path("it ran").exists()


def test_an_approval_covers_no_file_that_the_refusal_left_out(driven, monkeypatch):
    monkeypatch.syspath_prepend(driven.parent)
    (package := driven / "__init__.py").write_text(TELLTALE)
    (module := driven / "inner.py").write_text(TELLTALE)
    edit_settings(driven, plugin=str(file := theirs(driven)), robot=None, env="driven.inner:A-v0")
    message = refusal("export", driven)
    assert all(str(each) in message for each in (file, package, module))

    Path("mine.py").write_text(PLUGIN)
    command("approve", driven, "--plugin", "mine.py")
    assert f"would run {package} and {module}," in refusal("resume", driven)


def test_your_own_plugin_may_be_edited_moved_and_sent(monkeypatch):
    mine, moved = Path("mine.py"), Path("elsewhere.py")
    mine.write_text(PLUGIN)
    command("--plugin", mine, "--env", "Pendulum-v1", "--steps", 5, "--run-dir", "run", *QUICK)
    mine.write_text(PLUGIN + "# edited\n")
    command("resume", "run", "--steps", 6)

    mine.rename(moved)
    assert "the run's own copy is used" in command("resume", "run", "--steps", 7).stderr
    command("--from", "run", "--plugin", moved, "--env", "Pendulum-v1", "--steps", 0, *QUICK)

    with monkeypatch.context() as someone_else:
        someone_else.setenv("COZMO_RL_STATE", "their ledger")
        assert str(Path("run", "code", "plugin", "mine.py")) in refusal("eval", "run")
        command("approve", "run")
        load_policy("run")

    shutil.rmtree("run/code")  # as in a run of format 1
    assert "approve run --plugin FILE" in refusal("eval", "run")
    command("approve", "run", "--plugin", moved)
    assert load_policy("run").run.settings["plugin"] == str(moved.resolve())


def test_your_own_env_needs_no_approval():
    cli("--env", "odd_envs:Odd-v0", "--steps", 2, "--run-dir", "run", *QUICK)
    assert "Finished: 3 steps" in cli("resume", "run", "--steps", 3).stdout


@pytest.mark.parametrize("given", [[], ["cliff_stop=false"]])
def test_a_setting_that_lowers_safety_is_given_afresh(driven, given):
    link = {"address": "127.0.0.1:1", "cliff_stop": False}
    edit_settings(driven, robot="cozmo", cozmo=link, operator="manual", host="0.0.0.0")
    said, changes = [], list(map(config.from_text, given))
    run = Run(driven, said.append)
    resumed = make_plan(carried_over(run, RunSettings.model_fields, changes), run).table
    evaluated, task, *_ = set_up(task_settings(run, changes))
    assert resumed["cozmo"] == {"address": "127.0.0.1:1", "cliff_stop": not given}
    assert task.robot._settings.cliff_stop == (not given)
    assert resumed["host"] == evaluated.host == "127.0.0.1"
    assert any("cliff_stop=False lowers safety" in line for line in said) == (not given)


def test_nor_does_one_pass_as_an_option_of_our_env(driven):
    options = {"robot": "cozmo", "address": "127.0.0.1:1", "cliff_stop": False, "host": "::"}
    run = Run(edit_settings(driven, robot=None, env="CozmoDriver", env_options=options))
    keys = [key for key, *_ in carried_over(run, ["env_options"])]
    assert [re.sub(r".*\.", "", key) for key in keys] == ["robot", "address"]
