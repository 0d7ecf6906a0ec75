"""Brings the manifest of an older format to today's, in memory. No other file has changed."""

from typing import Any


def upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    if manifest["format"] == 1:
        _from_format_1(manifest["settings"])
        manifest["task"]["pace"] = (15, 150) if manifest["settings"]["robot"] else None
    manifest["settings"].setdefault("action_repeat", 1)
    if manifest["settings"]["robot"] == "sim":
        _with_later_settings(manifest["settings"]["sim"])
    return manifest


def _with_later_settings(sim: dict[str, Any]) -> None:
    sim.setdefault("mats_only", sim["scene"] is not None or sim["randomise"])
    for name in ("delay_spread_steps", "speed_share", "spacing_mm", "dead_band_mm_s"):
        sim.setdefault(name, None)
    sim |= {"body": "cozmo", "obstacles": False, "range_sensor": True} | sim
    sim |= {"dead_band": 0.23, "top_throttle": 0.4} | sim


def _from_format_1(settings: dict[str, Any]) -> None:
    if not settings["pixels"]:  # it stored these even where they had no effect
        settings["frame_size"] = None
        settings["frames"] = None if settings["env"] else settings["frames"]
    options = settings["env_options"]
    if "CozmoDriver" in (settings["env"] or "") and options.keys() & {"scene", "randomise"}:
        options["mats_only"] = True
    if settings["robot"] == "sim":
        track = settings["sim"]["track"]
        track["by_seed"] = track["name"] == f"random:{settings['seed']}"
        track["look"], settings["sim"]["home"] = None, "mat"
