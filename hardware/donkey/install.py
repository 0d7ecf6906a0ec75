"""Puts the watchdog into a car's folder. This runs on the car, with Python 3.11."""

import re
import shutil
import sys
from pathlib import Path

CALL = b"rl_watchdog.attach(V)"
DRIVE_TRAIN = re.compile(rb"^([ \t]+)add_drivetrain\(V, *cfg\)[^\r\n]*(\r?\n)", re.MULTILINE)


def install(watchdog: str, folder: str = "~/mycar") -> None:
    manage = Path(folder).expanduser() / "manage.py"
    try:
        program = manage.read_bytes()
        if CALL not in program and len(DRIVE_TRAIN.findall(program)) != 1:
            sys.exit(f"{manage} must call add_drivetrain(V, cfg) once, as donkeycar 5's does.")
        manage.with_name("rl_watchdog.py").write_text(watchdog, encoding="utf-8")
        if CALL not in program:
            shutil.copy2(manage, manage.with_name("manage.py.before-watchdog"))
            added = rb"\1import rl_watchdog\2\1" + CALL + rb"\2\g<0>"
            manage.write_bytes(DRIVE_TRAIN.sub(added, program))
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}. Name the car's folder, such as mycar.")
    print(f"The watchdog is in {manage}. Start the car again: python manage.py drive")
