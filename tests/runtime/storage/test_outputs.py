"""No command overwrites a user's file, or follows a link out of a run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.job import COMMAND
from runtime import load_policy
from runtime.errors import UserError
from tests.support import command, contents, refusal

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ("report RUN --out mine", "index.html"),
        ("report RUN --out mine", "runs.csv"),
        ("export RUN --out mine", "policy.onnx"),
        ("eval RUN --gif mine/cat.gif", "cat.gif"),
        ("doctor --frame mine/cat.png", "cat.png"),
    ],
)
def test_a_users_file_is_never_replaced(swung, arguments, name):
    Path("mine").mkdir()
    Path("mine", name).write_text("mine")
    assert f"{name} is in the way" in refusal(*arguments.replace("RUN", swung.name).split())
    assert contents(Path("mine")) == {Path("mine", name): b"mine"}


def test_our_own_files_are_replaced_and_others_beside_them_stay(swung):
    notes = Path("out", "episodes-v0", "notes.txt")
    notes.parent.mkdir(parents=True)
    notes.write_text("mine")
    for _ in range(2):
        command("export", swung, "--minari", "--out", "out")
    assert notes.read_text() == "mine"


def test_a_sweeps_own_report_is_replaced_on_any_machine(swung):
    shutil.copytree(swung, "sweep/trial-000-seed-0")
    Path("sweep/report").mkdir()
    for name in ("sweep.json", "report/index.html"):
        Path("sweep", name).write_text("from elsewhere")
    command("report", "sweep")
    assert "Results" in Path("sweep/report/index.html").read_text(encoding="utf-8")


def test_a_default_name_gives_way(driven):
    Path("eval.gif").write_text("mine")
    for _ in range(2):
        assert "Film: eval-2.gif" in command("eval", "starter", "--episodes", 1).stdout
    assert Path("eval.gif").read_text() == "mine"


@pytest.mark.skipif(sys.platform == "win32", reason="a folder there has no read-only mode")
def test_eval_works_on_a_read_only_run(driven):
    driven.chmod(0o555)
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    arguments = [*unprivileged, *COMMAND, "eval", driven, "--episodes", "1"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "Film: eval.gif" in done.stdout
    assert Path("eval.gif").read_bytes().startswith(b"GIF")


@pytest.mark.skipif(sys.platform == "win32", reason="links there need a privilege")
@pytest.mark.parametrize(
    "name", ["run.json", "log.jsonl", "lock", "episodes/000001.npz", "checkpoints", "report"]
)
def test_a_link_in_a_run_is_not_followed(swung, name):
    outside = Path("outside", name).absolute()
    outside.parent.mkdir(parents=True)
    if (swung / name).exists():
        shutil.move(swung / name, outside)
    (swung / name).symlink_to(outside)
    before = contents(Path("outside"))
    with pytest.raises(UserError, match=f"{name} is a link"):
        load_policy(swung)
    assert f"{name} is a link" in refusal("resume", swung, "--steps", 210)
    assert contents(Path("outside")) == before
