"""Reads the owner's sdk_config.ini. No message quotes it, as any line may hold the guid."""

import configparser
from dataclasses import dataclass, field
from pathlib import Path

from hardware.links.address import split_address
from hardware.robot import RobotError
from hardware.vector.robot import VectorSettings

MOST_FILE_BYTES = 100_000
SET_UP = "Set the SDK up for your Vector: python -m anki_vector.configure_pod"


@dataclass(frozen=True)
class Login:
    address: str
    name: str
    certificate: str = field(repr=False)
    guid: str = field(repr=False)


def read_login(settings: VectorSettings) -> Login:
    path = Path(settings.sdk_config).expanduser()
    robot = _section(path, settings.serial)
    for key in ("name", "cert", "guid", *["ip"] * (not settings.address)):
        if not robot.get(key):
            raise RobotError(f"{path} has no `{key}` for this robot. {SET_UP}")
        if "\n" in robot[key]:
            raise RobotError(f"{path} has an indented line below `{key}`. Remove the indent.")
    address = settings.address or f"{robot['ip']}:{robot.get('port') or 443}"
    try:
        split_address(address)
    except ValueError:
        raise RobotError(f"{path} has an `ip` or a `port` that is none. {SET_UP}") from None
    certificate = _text(path.parent / Path(robot["cert"]).expanduser(), f"the `cert` of {path}")
    return Login(address, robot["name"], certificate, robot["guid"])


def _section(path: Path, serial: str | None) -> configparser.SectionProxy:
    parser = configparser.ConfigParser(strict=False, interpolation=None)
    try:
        parser.read_string(_text(path, str(path)))
    except configparser.Error:
        raise RobotError(f"{path} has a line that is no `key = value` under a [serial].") from None
    chosen = [
        parser[each]
        for each in parser.sections()
        if not serial or serial.lower() in (each.lower(), parser[each].get("name", "").lower())
    ]
    if len(chosen) == 1:
        return chosen[0]
    if not parser.sections():
        raise RobotError(f"{path} names no robot. {SET_UP}")
    serials = ", ".join(each[:8] for each in parser.sections())
    raise RobotError(f"{path} has the robots {serials}. Choose one with --set serial=SERIAL.")


def _text(path: Path, what: str) -> str:
    try:
        if path.stat().st_size > MOST_FILE_BYTES:
            raise RobotError(f"Cannot read {what}: it is over {MOST_FILE_BYTES:,} bytes.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise RobotError(f"Cannot read {what}: {error.strerror}. {SET_UP}") from None
    except ValueError:
        raise RobotError(f"Cannot read {what}: save it as UTF-8.") from None
