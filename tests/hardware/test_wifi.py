"""The faults of PyCozmo that the direct link mends."""

import asyncio
import threading

import pytest
from pycozmo.protocol_declaration import MAX_SEQ

from hardware.cozmo import wifi_channel, wifi_sender
from hardware.robot import RobotError


async def test_lost_datagrams_block_neither_connecting_nor_stop_nor_the_parting_stop(wifi):
    wifi.faults.lose_next = 1
    async with wifi.robot(address=wifi.emulator.address.replace("127.0.0.1", "localhost")) as robot:
        await wifi.drive(robot)
        wifi.faults.lose_next = 1
        robot.drive(80, 80)
        robot.stop()
        await wifi.stopped()
        await wifi.drive(robot)
        wifi.faults.lose_next = 1
        robot.stop()
        await wifi.stopped()
        await wifi.drive(robot)
        wifi.faults.lose_next = 4
    assert wifi.commands[-1].is_stop
    await wifi.until(lambda: wifi.emulator._client is None)
    robot.stop()
    await asyncio.sleep(0.1)
    assert wifi.emulator.after_disconnect == 0


async def test_old_commands_do_not_replay_after_an_outage(wifi):
    async with wifi.robot() as robot:
        await wifi.drive(robot)
        wifi.faults.outage = True
        for speed_mm_s in range(1, 100):  # more than PyCozmo's window holds
            robot.drive(speed_mm_s, speed_mm_s)
        robot.stop()
        await asyncio.sleep(0.2)
        wifi.faults.outage = False
        await wifi.stopped()
        await wifi.read(robot)
        await wifi.drive(robot, 150, 150)
    assert set(wifi.drives()) == {100, 150}


async def test_a_robot_that_is_heard_but_cannot_hear_counts_as_lost(wifi, monkeypatch):
    async with wifi.robot() as robot:
        monkeypatch.setattr(wifi_sender, "IGNORED_TICKS", wifi_sender.STALE_TICKS + 8)
        wifi.faults.deaf = True
        robot.drive(50, 50)
        with pytest.raises(RobotError, match="no longer takes commands"):
            await wifi.read(robot, lambda reading: False)
        wifi.faults.deaf = False
        executed = len(wifi.commands)
    assert len(wifi.commands) > executed and wifi.drives() == []


async def test_commands_go_on_where_the_sequence_numbers_wrap(wifi):
    """That happens after 73 minutes of driving."""
    async with wifi.robot() as robot:
        sender = robot._link[0]._client.sender
        await wifi.until(lambda: not sender.window.get())
        sender.window.expected_seq = sender.window.next_seq = MAX_SEQ - 3
        wifi.emulator._expected = MAX_SEQ - 3
        for speed_mm_s in range(1, 8):
            wifi.faults.lose_next = 1
            await wifi.drive(robot, speed_mm_s, speed_mm_s)
    assert wifi.commands[-1].is_stop


@pytest.mark.parametrize("before_wrap", [1, 2])
async def test_the_robots_own_numbers_wrap_too(wifi, before_wrap):
    async with wifi.robot() as robot:
        channel, emulator = robot._link[0], wifi.emulator
        await wifi.until(lambda: not emulator._replies)
        received, first = channel._client.conn.recv_thread.window, MAX_SEQ - before_wrap
        received.expected_seq, received.last_seq = first, (first + received.size - 1) % MAX_SEQ
        emulator._oldest_reply = first
        for _ in range(3):  # each is answered, and that answer must be acknowledged
            before = emulator._oldest_reply
            channel.lower_head_and_raise_lift(-0.4)
            await wifi.until(lambda before=before: emulator._oldest_reply != before)
            await wifi.until(lambda: not emulator._replies)
        assert channel._client.conn.recv_thread.discarded_frames == 0


@pytest.mark.parametrize("before_wrap", [1, 3, 7])
async def test_the_guards_stop_works_across_the_wrap(wifi, before_wrap):
    async with wifi.robot() as robot:
        sender = robot._link[0]._client.sender
        await wifi.until(lambda: not sender.window.get())
        sender.window.expected_seq = sender.window.next_seq = MAX_SEQ - before_wrap
        wifi.emulator._expected = MAX_SEQ - before_wrap
        stop, _ = sender.last_words()
        await wifi.drive(robot)
        sender._send_raw_frame(stop)
        await wifi.stopped()
        # Until the sender hears of those stops, its next command would reuse one's number.
        await wifi.until(lambda: sender.window.expected_seq == wifi.emulator._expected)
        await wifi.drive(robot, 20, 20)


async def test_the_wrong_wifi_is_explained_and_no_thread_is_left(wifi, monkeypatch):
    monkeypatch.setattr(wifi_channel, "ANSWER_S", 0.2)
    wifi.faults.disconnected = True
    with pytest.raises(RobotError, match=r"^No robot answers .* join the Wi-Fi .*$"):
        await wifi.robot().__aenter__()
    assert not {"SendThread", "ReceiveThread"} & {thread.name for thread in threading.enumerate()}


async def test_factory_firmware_is_explained_and_left_alone(wifi):
    wifi.faults.factory_firmware = True
    with pytest.raises(RobotError, match=r"factory firmware.*Cozmo app"):
        await wifi.robot().__aenter__()
    assert wifi.firmware.head_angle_rad == 0 and wifi.drives() == []
