import asyncio
import subprocess
import sys

from hardware.cozmo.robot import SdkRobot

COMMAND = [sys.executable, "-m", "hardware.emulators", "cozmo"]


async def test_a_user_can_connect_and_put_the_robot_back():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    emulator = await asyncio.create_subprocess_exec(*COMMAND, **pipes)
    try:
        async with asyncio.timeout(30):
            address = (await emulator.stdout.readline()).decode().split()[-1]
            assert address.startswith("127.0.0.1:")
            async with SdkRobot(SdkRobot.Settings(address=address)) as robot:
                emulator.stdin.write(b"\n")
                async for reading in robot.readings():
                    if reading.picked_up:
                        break
    finally:
        emulator.kill()
        await emulator.wait()


def test_a_port_in_use_is_one_line(app):
    port = app.emulator.address.split(":")[1]
    result = subprocess.run([*COMMAND, "--port", port], capture_output=True, text=True, timeout=30)
    assert result.returncode == 1
    assert result.stderr.startswith(f"Cannot listen on port {port}")
    assert result.stderr.count("\n") == 1
