"""Starts a process that outlives this one, however that ends."""

import asyncio
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

_HAND_ON = "import subprocess, sys; subprocess.Popen(sys.argv[1:], stdin=0, stdout=1, close_fds=0)"


async def start_orphan(
    arguments: Sequence[str], pass_fds: Sequence[int] = ()
) -> asyncio.subprocess.Process:
    """Python, with these arguments. A go-between starts it and exits, so whoever kills this program
    and its descendants misses it. Only the end of its output shows that it has gone.
    """
    # Its own session or group keeps the terminal's Ctrl-C, Ctrl-Z and hang-up away from it.
    options: dict[str, Any] = {"start_new_session": True, "pass_fds": pass_fds}
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        options = {"creationflags": flags}
    options |= {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    command = sys.executable, "-I", "-S", "-c", _HAND_ON, sys.executable, *arguments
    return await asyncio.create_subprocess_exec(*command, **options)
