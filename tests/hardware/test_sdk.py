"""The way to the phone app. The adb and the usbmuxd here are fakes made by these tests."""

import asyncio
import gc
import inspect
import plistlib
import socket
import struct
import sys
import tempfile
from pathlib import Path

import pytest
from cozmo.usbmux import usbmux

from hardware.cozmo import phone, sdk_channel
from hardware.robot import RobotError

posix = pytest.mark.skipif(sys.platform == "win32", reason="the fakes need sh and Unix sockets")


@pytest.fixture(autouse=True)
def usb(monkeypatch):
    """Points the link at a directory with no adb and no usbmuxd in it."""
    with tempfile.TemporaryDirectory() as name:  # tmp_path is too long for a socket on macOS
        monkeypatch.setenv("ANDROID_ADB_PATH", f"{name}/adb")
        monkeypatch.setattr(usbmux, "DEFAULT_SOCKET_PATH", f"{name}/usbmuxd")
        yield Path(name)


def install_adb(usb, device_state, port=0):
    (usb / "adb").write_text(f"""#!/bin/sh
echo "$@" >> {usb}/calls
case "$*" in
  devices) printf 'List of devices attached\\nPHONE\\t{device_state}\\n\\n' ;;
  *tcp:0*) echo {port} ;;
esac
""")
    (usb / "adb").chmod(0o755)


async def start_usbmuxd(usb, app_address):
    """One iPhone, whose app is at `app_address`, or out of SDK mode if that is None."""

    async def relay(reader, writer):
        try:
            while data := await reader.read(65536):
                writer.write(data)
            writer.write_eof()
        except OSError:
            pass

    async def serve(reader, writer):
        async def reply(**message):
            body = plistlib.dumps(message)
            writer.write(struct.pack("4I", 16 + len(body), 1, 8, 1) + body)
            await asyncio.sleep(0.05)

        length = struct.unpack("4I", await reader.readexactly(16))[0]
        request = plistlib.loads(await reader.readexactly(length - 16))
        if request["MessageType"] == "Listen":
            await reply(MessageType="Result", Number=0)
            await reply(MessageType="Attached", Properties={"DeviceID": 7})
            await reader.read()
        elif app_address and socket.ntohs(request["PortNumber"]) == 5106:
            await reply(MessageType="Result", Number=0)
            from_app, to_app = await asyncio.open_connection(*app_address.split(":"))
            await asyncio.gather(relay(reader, to_app), relay(from_app, writer))
            to_app.close()
        else:
            await reply(MessageType="Result", Number=3)
        writer.close()

    return await asyncio.start_unix_server(serve, usb / "usbmuxd")


async def refusal(robot):
    with pytest.raises(RobotError) as raised:
        await robot.__aenter__()
    assert "\n" not in str(raised.value)
    return str(raised.value)


@posix
async def test_android(app, usb):
    port = app.emulator.address.split(":")[1]
    install_adb(usb, "device", port)
    async with app.robot(address=None) as robot:
        await app.drive(robot)
    assert app.commands[-1].is_stop
    assert (usb / "calls").read_text().splitlines()[1:] == [
        "-s PHONE forward tcp:0 tcp:5106",
        f"-s PHONE forward --remove tcp:{port}",
    ]


@posix
async def test_ios(app, usb):
    async with await start_usbmuxd(usb, app.emulator.address), app.robot(address=None) as robot:
        await app.drive(robot)
    assert app.commands[-1].is_stop


@posix
async def test_each_missing_piece_on_usb_is_named(app, usb, monkeypatch):
    robot = app.robot(address=None)
    message = await refusal(robot)
    assert "adb is missing" in message and "usbmuxd is not running" in message
    install_adb(usb, "offline")
    assert "turn on USB debugging" in await refusal(robot)
    install_adb(usb, "unauthorized")
    assert "allow USB debugging" in await refusal(robot)
    monkeypatch.setattr(phone, "USBMUX_TIMEOUT_S", 0.6)
    async with await start_usbmuxd(usb, None):
        assert "iOS: the app is not in SDK mode" in await refusal(robot)


async def test_an_app_out_of_sdk_mode_is_explained(app):
    app.faults.disconnected = True  # adb accepts the connection, then closes it
    assert "not in SDK mode" in await refusal(app.robot())


async def test_a_wrong_address_is_explained(app):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert f"No Cozmo app listens at {address}" in await refusal(app.robot(address=address))


@pytest.mark.parametrize(
    ("version", "wheel"),
    [("3.6.0", "cozmoclad-3.6.6-py3-none-any.whl"), ("3.2.1", '"cozmoclad==3.2.*"')],
)
async def test_another_app_version_names_the_cozmoclad_that_it_needs(app, version, wheel, capfd):
    app.faults.app_version = version
    message = await refusal(app.robot())
    assert f"cozmoclad {version[:3]}" in message and "DDLbots/cozmo-python-sdk" in message
    assert "pip install --no-deps" in message and message.endswith(wheel)
    assert app.commands == [] and capfd.readouterr().err == ""


async def test_an_app_whose_robot_needs_an_update_is_explained(app, monkeypatch):
    monkeypatch.setattr(sdk_channel, "ANSWER_S", 0.8)
    app.faults.factory_firmware = True
    assert "firmware update" in await refusal(app.robot())


async def test_a_link_that_breaks_during_start_up_leaves_no_traceback(app, monkeypatch, caplog):
    obey = app.emulator._obey

    def break_at_start_up(name, message):
        if name == "DeleteAllCustomObjects":
            app.faults.disconnected = True
        else:
            obey(name, message)

    monkeypatch.setattr(app.emulator, "_obey", break_at_start_up)
    await refusal(app.robot())
    await asyncio.sleep(0.05)
    gc.collect()
    assert [record for record in caplog.records if record.name == "asyncio"] == []


def test_the_shim_leaves_asyncio_alone():
    assert "loop" not in inspect.signature(asyncio.wait_for).parameters
    assert asyncio.wait_for.__module__ == "asyncio.tasks"
