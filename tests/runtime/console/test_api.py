import asyncio
import json
import socket

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request
from prometheus_client.parser import text_string_to_metric_families

from runtime.console.access import Listener
from runtime.errors import UserError
from tests.forking import QuickJob
from tests.support import REHEARSAL


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    with QuickJob(*REHEARSAL, cwd=tmp_path_factory.mktemp("api")) as job:
        yield job


@pytest.fixture(autouse=True)
def _nobody_has_control(job):
    job.status(lambda s: s["operator"] is None)


def test_status_and_metrics_agree(job):
    status = job.status()
    assert {"phase", "episode", "steps", "updates", "recent_returns", "last_test", "timing"} <= set(
        status
    )
    families = text_string_to_metric_families(job.request("/metrics")[1].decode())
    samples = {family.name: family.samples for family in families}
    assert samples["cozmo_rl_steps"][0].value == status["steps"]
    assert samples["cozmo_rl_phase"][0].labels == {"phase": "waiting"}


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "localhost.rebound.example"},
    ],
)
def test_another_site_can_neither_read_nor_drive(job, headers):
    assert job.request("/status", **headers)[0] == 403
    assert job.request("/ws", **headers)[0] == 403
    assert job.request("/command", b'{"command": "start"}', **headers)[0] == 403
    assert job.status()["mode"] == "idle"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"start", 400),
        (b'{"command": "fly"}', 400),
        (b'{"command": "drive", "speed": NaN}', 400),
        (b'{"command": "drive", "speed": 2}', 400),
        (b"[" * 3000, 400),
        (b" " * 5000, 413),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_message_gets_a_reason(job, body, code):
    answer = job.request("/command", body)
    assert answer[0] == code
    assert json.loads(answer[1])["error"]


def test_one_operator_at_a_time_and_anyone_may_stop(job):
    with job.present():
        job.drive(1)
        for command in ("start", "undo", "quit"):
            assert "api has control" in job.send(command, 409, client="other")["error"]
        job.send("drive", 409, client="other", speed=1)
        assert job.send("estop", client="other")["mode"] == "idle"
        job.send("release")
        assert job.send("put_back", client="other")["operator"] == "other"


async def test_a_flood_is_refused_but_its_stop_is_not(job):
    async with aiohttp.ClientSession() as session, session.ws_connect(job.url + "/ws") as ws:
        await ws.send_json({"command": "start"})
        for _ in range(400):
            await ws.send_json({"command": "heartbeat"})
        await ws.send_json({"command": "estop"})
        refusal = None
        async with asyncio.timeout(30):
            while not refusal:
                refusal = (await ws.receive_json()).get("error")
            while (await ws.receive_json()).get("status", {}).get("mode") != "idle":
                pass
    assert "commands a second" in refusal
    assert "silent" not in job.status()["notice"]["text"]


async def test_a_closed_socket_loses_control_and_stops_the_robot(job):
    async with aiohttp.ClientSession() as session, session.ws_connect(job.url + "/ws") as ws:
        await ws.send_json({"command": "drive", "speed": 1, "client": "tab"})
        while (message := await ws.receive_json())["status"]["robot"]["speed"] == 0:
            pass
        assert message["view"]["camera"].startswith("data:image/jpeg")
    assert job.status(lambda s: s["operator"] is None)["robot"]["speed"] == 0


async def test_beyond_loopback_everything_needs_the_token():
    listener = Listener("0.0.0.0", 0)
    listener.socket.close()

    async def answer(path, **headers):
        async def handler(request):
            return web.Response()

        request = make_mocked_request("GET", path, {"Host": "laptop:1", **headers})
        return (await listener.guard(request, handler)).status

    assert all(url.endswith(f"?token={listener.token}") for url in listener.urls)
    assert [await answer(path) for path in ("/", "/status", "/ws?token=é")] == [403] * 3
    assert await answer(f"/?token={listener.token}") == 200
    assert await answer("/status", Authorization=f"Bearer {listener.token}") == 200


def test_a_taken_port_matters_only_if_it_was_named():
    first, second = Listener("127.0.0.1", None), Listener("127.0.0.1", None)
    with first.socket, second.socket, socket.create_server(("127.0.0.1", 0)) as taken:
        assert first.port != second.port
        with pytest.raises(UserError, match="is in use"):
            Listener("127.0.0.1", taken.getsockname()[1])
