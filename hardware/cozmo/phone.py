"""Reaches the Cozmo app on a phone on USB: Android through adb, iOS through usbmuxd.

The SDK's default connector fails on today's Python, and its Android one blocks the event loop and
hides why it failed.
"""

import asyncio
import contextlib
import os
import subprocess
from collections.abc import Callable
from typing import Any

from cozmo.run import COZMO_PORT
from cozmo.usbmux import usbmux

from hardware.robot import RobotError

ADB_TIMEOUT_S = 8.0  # the first call starts adb's server
USBMUX_TIMEOUT_S = 3.0
SDK_MODE_REMEDY = "In the Cozmo app, connect to the robot, open Settings and tap Enable SDK."

Factory = Callable[[], Any]


async def open_address(factory: Factory, host: str, port: int) -> Any:
    try:
        async with asyncio.timeout(3):
            return (await asyncio.get_running_loop().create_connection(factory, host, port))[1]
    except OSError as error:
        raise RobotError(
            f"No Cozmo app listens at {host}:{port}. Check the address. {SDK_MODE_REMEDY}"
        ) from error


async def open_phone(factory: Factory, exits: contextlib.AsyncExitStack) -> Any:
    """The protocol made by `factory`, connected to the first phone found."""
    try:
        return await _open_android(factory, exits)
    except RobotError as android:
        try:
            return await _open_ios(factory, exits)
        except RobotError as ios:
            raise RobotError(f"No phone found. Android: {android} iOS: {ios}") from ios


async def _adb(*arguments: str) -> str:
    command = [os.environ.get("ANDROID_ADB_PATH", "adb"), *arguments]
    try:
        result = await asyncio.to_thread(
            subprocess.run, command, capture_output=True, text=True, timeout=ADB_TIMEOUT_S
        )
    except OSError as error:
        raise RobotError("adb is missing; install the Android platform tools.") from error
    except subprocess.TimeoutExpired as error:
        raise RobotError("adb does not answer; run `adb kill-server`.") from error
    if result.returncode:
        raise RobotError(f"adb failed ({' '.join(result.stderr.split())}); replug the phone.")
    return result.stdout


async def _open_android(factory: Factory, exits: contextlib.AsyncExitStack) -> Any:
    rows = (line.split("\t") for line in (await _adb("devices")).splitlines())
    serials = {row[1]: row[0] for row in rows if len(row) == 2}
    if "device" not in serials:
        if "unauthorized" in serials:
            raise RobotError("unlock the phone and allow USB debugging from this computer.")
        raise RobotError("plug the phone in and turn on USB debugging.")
    forward = ("-s", serials["device"], "forward")
    port = int(await _adb(*forward, "tcp:0", f"tcp:{COZMO_PORT}"))

    @exits.push_async_callback
    async def remove_forward() -> None:
        with contextlib.suppress(RobotError):  # it goes by itself when the phone is unplugged
            await _adb(*forward, "--remove", f"tcp:{port}")

    return await open_address(factory, "127.0.0.1", port)


async def _open_ios(factory: Factory, exits: contextlib.AsyncExitStack) -> Any:
    try:
        async with asyncio.timeout(USBMUX_TIMEOUT_S):
            mux = await usbmux.connect_to_usbmux(
                usbmux.DEFAULT_SOCKET_PATH, usbmux.DEFAULT_SOCKET_PORT
            )
    except (OSError, usbmux.USBMuxError) as error:
        raise RobotError(
            "usbmuxd is not running; plug the phone in, and install usbmuxd (Linux) or iTunes"
            " (Windows)."
        ) from error
    exits.callback(mux.transport.close)
    try:
        async with asyncio.timeout(USBMUX_TIMEOUT_S):
            return (await mux.connect_to_first_device(factory, COZMO_PORT))[2]
    except OSError as error:
        if mux.attached:
            raise RobotError(f"the app is not in SDK mode. {SDK_MODE_REMEDY}") from error
        raise RobotError("plug the phone in, unlock it and trust this computer.") from error
