"""Against the real donkeycar, which `make test-donkey` installs in a venv of its own."""

import asyncio
import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import aiohttp
import numpy as np
import psutil
import pytest
from PIL import Image

from hardware.emulators.donkey import DonkeyEmulator
from harness.job import Job, cli, sets, until
from runtime import load_policy
from tests.support import QUICK, command

PYTHON = Path(os.environ["DONKEY_PYTHON"]).absolute()
EXAMPLE = Path(__file__).parents[2] / "examples" / "donkey_pilot.py"
PICTURES = 12


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    """As `donkey createcar` makes it, with some pictures for a camera and no motors."""
    folder, world = tmp_path_factory.mktemp("stock") / "mycar", DonkeyEmulator.default_world()
    subprocess.run([PYTHON.with_name("donkey"), "createcar", "--path", folder], check=True)
    for number in range(PICTURES):
        world.place(np.random.default_rng(number))
        world.picture().save(folder / f"{number}_.jpg")
    with (folder / "myconfig.py").open("a") as config:
        config.write(
            '\nCAMERA_TYPE, PATH_MASK, DRIVE_TRAIN_TYPE = "IMAGE_LIST", "*_.jpg", "MOCK"\n'
        )
    return folder


class Car:
    def __init__(self, folder):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.port = spare.getsockname()[1]
        self.options = "--robot", "donkey", "--address", f"127.0.0.1:{self.port}"

    def install(self):
        program = subprocess.check_output([sys.executable, "-m", "hardware.donkey"])
        subprocess.run([PYTHON, "-", self.folder], input=program, check=True)

    def without_joystick(self):
        with (self.folder / "myconfig.py").open("a") as config:
            config.write("USE_JOYSTICK_AS_DEFAULT = False\n")

    @contextlib.contextmanager
    def running(self, *arguments):
        program = [str(PYTHON), "-I", str(Path(__file__).with_name("car.py"))]
        env = os.environ | {"WEB_CONTROL_PORT": str(self.port)}
        with Job(*arguments, program=program, cwd=self.folder, env=env) as job:
            until(lambda: job.process.poll() is not None or len(self.applied()) > 10)
            assert job.process.poll() is None
            yield job

    async def choose_mode(self, mode):
        """As the car's page does."""
        url = f"http://127.0.0.1:{self.port}/wsDrive"
        async with aiohttp.ClientSession() as session, session.ws_connect(url) as page:
            await page.send_json({"drive_mode": mode})

    def applied(self):
        """Time, steering and throttle, at each tick."""
        (path := self.folder / "applied.txt").touch()
        return np.reshape([x.split() for x in path.read_text().split("\n")[:-1]], (-1, 3)).astype(
            float
        )


@pytest.fixture
def car(stock, tmp_path, here):
    return Car(shutil.copytree(stock, tmp_path / "mycar"))


def test_a_stock_car_gets_no_throttle(car):
    car.without_joystick()
    with car.running():
        refusal = cli(*car.options, "--port", 0, check=False)
        assert refusal.returncode and "no watchdog" in refusal.stderr
        assert "no watchdog" in cli("doctor", "--move", *car.options, check=False).stdout
    assert not car.applied()[:, 2].any()


def test_doctor_names_the_joystick_default(car):
    car.install()
    with car.running():
        assert "USE_JOYSTICK_AS_DEFAULT" in cli("doctor", *car.options, check=False).stdout


@pytest.mark.parametrize("fate", ["kill", "suspend"])
def test_our_link_drives_it_and_its_end_zeroes_the_throttle(car, fate):
    car.without_joystick()
    for _ in range(2):
        car.install()
    assert (car.folder / "manage.py").read_text().count("rl_watchdog.attach") == 1
    with car.running(), Job(*car.options, "--port", 0) as job, job.present():
        job.drive(15)
        tree = [ours := psutil.Process(job.process.pid), *ours.children(recursive=True)]
        ended_s = time.time()
        for each in tree:
            getattr(each, fate)()
        until(lambda: car.applied()[-1, 0] > ended_s + 1.5)
        for each in tree:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()
        job.process.wait()
    times_s, steering, throttle = car.applied().T
    assert 0.3 < throttle[times_s < ended_s][-1] <= throttle.max() <= 0.4 and steering.std()
    zeroed_s = times_s[throttle.nonzero()[0][-1] + 1] - ended_s
    assert zeroed_s < 0.5


def test_an_exported_policy_drives_it_with_nothing_else_of_ours(car):
    command("--body", "donkey", "--steps", 60, "--run-dir", "run", *QUICK, *sets(commands=0))
    command("export", "run")
    for path in (EXAMPLE, "run/export/driver.onnx"):
        shutil.copy(path, car.folder)
    with car.running("donkey_pilot.py", "driver.onnx") as job:
        assert not car.applied()[:, 2].any(), "it waits to be started"
        asyncio.run(car.choose_mode("local"))
        until(lambda: np.count_nonzero(car.applied()[:, 2]) > 2 * PICTURES)
        job.process.terminate()
        job.wait()
    assert car.applied()[-1, 2] == 0

    policy, body = load_policy("run"), DonkeyEmulator.default_world().body
    pictures = [Image.open(car.folder / f"{number}_.jpg") for number in range(PICTURES)]
    frames = [body.frame_of(picture).transpose(2, 0, 1) for picture in pictures]
    actions = [policy(np.concatenate([frames[i - 1], frames[i]])) for i in range(PICTURES)]
    expected = np.sort([body.drive_arguments(*action.tolist()) for action in actions], axis=0)
    driven = car.applied()[car.applied()[:, 2] > 0][-PICTURES:, 1:]
    assert np.sort(driven, axis=0) == pytest.approx(expected, abs=2e-3)
