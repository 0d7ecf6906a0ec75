"""Your own simulator as a robot: python -m runtime --robot examples/mujoco_robot.py

A two-wheeled robot of Cozmo's size in a furnished room, with MuJoCo's contacts, lights and shadows.
It needs `pip install mujoco` and, on Linux with no screen, Mesa: `apt install libosmesa6`.
"""

import asyncio
import cmath
import io
import math
import os
import sys
from collections import deque
from collections.abc import AsyncIterator, Mapping
from typing import Self

import numpy as np
from PIL import Image, ImageDraw

from runtime.api import Reading, Settings, hookimpl

if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    os.environ.setdefault("MUJOCO_GL", "osmesa")  # it is read at import

import mujoco

STEP_S, SUBSTEPS = 1 / 15, 40
WHEEL_MM, AXLE_MM = 15, 56
RUG_MM, RUG_PIXELS = 1600, 2048
LANE_MM, TAPE_MM, OUT_MM = 100, 24, 45

# The centre line, as x + iy in mm: a bean, which bends both ways.
_ANGLES = np.linspace(0, math.tau, 1500, endpoint=False)
LINE = (430 + 130 * np.cos(2 * _ANGLES) + 25 * np.sin(3 * _ANGLES)) * np.exp(1j * _ANGLES)
_CHORDS = np.roll(LINE, -1) - LINE
TANGENTS, ALONG_MM = _CHORDS / abs(_CHORDS), abs(_CHORDS).cumsum()

WHEEL = """<body pos="0 {y} 0"><joint name="{name}" axis="0 1 0" armature="2e-6"/>
  <geom type="sphere" size=".015" mass=".01" friction="0.9"/></body>"""
ROOM = f"""<mujoco>
  <option timestep="{STEP_S / SUBSTEPS}" integrator="implicitfast"/>
  <statistic extent="1" center="0 0 0"/>
  <visual><quality shadowsize="1024" offsamples="0"/><map znear=".005"/>
    <headlight ambient=".35 .35 .35" diffuse="0 0 0" specular="0 0 0"/></visual>
  <asset><texture name="rug" type="2d" file="rug.png"/><material name="rug" texture="rug"/></asset>
  <worldbody>
    <light directional="true" pos="-1 -.5 2" dir=".5 .25 -1" diffuse=".5 .48 .42"/>
    <light pos="1 1 1.2" dir="-.7 -.7 -1" diffuse=".3 .28 .24" cutoff="60" castshadow="false"/>
    <geom type="plane" size="3 3 .1" pos="0 0 -.002" rgba=".55 .4 .25 1"/>
    <geom type="plane" size="{RUG_MM / 2000} {RUG_MM / 2000} .1" material="rug"/>
    <geom type="box" size=".7 .2 .25" pos="0 1 .25" rgba=".25 .3 .45 1"/>
    <geom type="box" size=".15 .4 .4" pos="1.05 -.1 .4" rgba=".9 .9 .85 1"/>
    <geom type="box" size=".25 .2 .012" pos="-.75 -.6 .4" rgba=".4 .25 .12 1"/>
    <geom type="cylinder" size=".015 .2" pos="-.55 -.5 .2" rgba=".4 .25 .12 1"/>
    <geom type="cylinder" size=".015 .2" pos="-.95 -.7 .2" rgba=".4 .25 .12 1"/>
    <geom type="sphere" size=".05" pos=".15 .02 .05" rgba=".8 .15 .1 1"/>
    <body name="robot" pos="0 0 .015"><freejoint/>
      <geom type="box" size=".025 .018 .012" pos="-.008 0 .006" mass=".14" rgba=".9 .9 .9 1"/>
      <geom type="sphere" size=".005" pos="-.035 0 -.01" mass=".001" condim="1" priority="1"/>
      <camera name="eye" pos=".02 0 .02" xyaxes="0 -1 0 .44 0 .9" fovy="45"/>
      {WHEEL.format(name="left", y=AXLE_MM / 2000)}{WHEEL.format(name="right", y=-AXLE_MM / 2000)}
    </body>
  </worldbody>
  <default><velocity kv=".002" forcerange="-.001 .001"/></default>
  <actuator><velocity joint="left"/><velocity joint="right"/></actuator>
</mujoco>"""


def on_rug(points_mm: np.ndarray, pixels: int) -> list[tuple[float, float]]:
    spots = (np.conj(points_mm) / RUG_MM + 0.5 + 0.5j) * pixels
    return list(zip(spots.real.tolist(), spots.imag.tolist(), strict=True))


def rug(pixels: int) -> Image.Image:
    pile = np.random.default_rng(0).normal((88, 104, 92), 14, (400, 400, 3)).clip(0, 255)
    picture = Image.fromarray(pile.astype(np.uint8)).resize((pixels, pixels))
    for side in (1j, -1j):
        middle = on_rug(LINE + side * TANGENTS * (LANE_MM + TAPE_MM) / 2, pixels)
        radius = TAPE_MM / 2 * pixels / RUG_MM
        for spot in middle:
            ImageDraw.Draw(picture).circle(spot, radius, fill=(236, 226, 196))
    return picture


class RoomSettings(Settings):
    delay_steps: int = 2
    """Steps from a command to the motors."""


class RoomRobot:
    """A small robot in a MuJoCo room. It names no `body`, and so has Cozmo's."""

    Settings = RoomSettings
    signals = frozenset({"x_mm", "y_mm", "heading_rad", "progress_mm", "true_x_mm", "true_y_mm"})
    signals |= {"true_heading_rad", "lane_offset_mm", "lane_heading_rad"}
    lap_mm = float(ALONG_MM[-1])

    def __init__(self, settings: RoomSettings) -> None:
        self.realtime, self._delay_steps, self._steps = False, settings.delay_steps, 0
        self._command, self._changed = (0.0, 0.0), asyncio.Event()
        self._map = rug(320)

    async def __aenter__(self) -> Self:
        rug(RUG_PIXELS).save(texture := io.BytesIO(), "PNG", compress_level=0)
        self._model = mujoco.MjModel.from_xml_string(ROOM, {"rug.png": texture.getvalue()})
        self._data = mujoco.MjData(self._model)
        self._renderer = mujoco.Renderer(self._model, 96, 128)
        self.place(0)
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        self._renderer.close()

    async def readings(self) -> AsyncIterator[Reading]:
        loop = asyncio.get_running_loop()
        due_s = loop.time()
        while True:
            self._changed.clear()
            yield self._read()
            if self.realtime:
                due_s = max(due_s + STEP_S, loop.time())
                await asyncio.sleep(due_s - loop.time())
                self._advance()
            else:
                await self._changed.wait()

    def drive(self, left_mm_s: float, right_mm_s: float) -> None:
        self._command = left_mm_s, right_mm_s
        if not self.realtime:
            self._advance()
            self._changed.set()

    def stop(self) -> None:
        self._command = (0.0, 0.0)

    def place(self, seed: int, near: Reading | None = None) -> None:
        self._rng = rng = np.random.default_rng(seed)
        index = rng.integers(len(LINE))
        if near:
            position = complex(near.signals["true_x_mm"], near.signals["true_y_mm"])
            heading_rad, index = near.signals["true_heading_rad"], abs(LINE - position).argmin()
        if not near or near.failure:
            position = LINE[index] + 1j * TANGENTS[index] * rng.uniform(-8, 8)
            heading_rad = cmath.phase(TANGENTS[index]) + rng.uniform(-0.15, 0.15)
        mujoco.mj_resetData(self._model, self._data)
        self._data.qpos[:2] = position.real / 1000, position.imag / 1000
        self._data.qpos[3:7] = math.cos(heading_rad / 2), 0, 0, math.sin(heading_rad / 2)
        mujoco.mj_forward(self._model, self._data)
        self._on_their_way = deque([(0.0, 0.0)] * self._delay_steps)
        self._odometry, self._turned_rad, self._progress_mm, self._index = 0j, 0.0, 0.0, index
        self.stop()
        self._changed.set()

    def overhead(self, signals: Mapping[str, float]) -> np.ndarray:
        """Drawn by hand: it is called on any thread, and OpenGL's context is bound to one."""
        picture, at = self._map.copy(), np.array([signals["true_x_mm"] + 1j * signals["true_y_mm"]])
        ImageDraw.Draw(picture).circle(on_rug(at, picture.width)[0], 6, fill=(230, 60, 40))
        return np.asarray(picture)

    def markings(self) -> list[np.ndarray]:
        return [LINE + side * TANGENTS * (LANE_MM + TAPE_MM) / 2 for side in (1j, -1j)]

    def _advance(self) -> None:
        self._on_their_way.append(self._command)
        self._data.ctrl[:] = np.array(self._on_their_way.popleft()) / WHEEL_MM
        before_rad = self._data.qpos[7:].copy()
        mujoco.mj_step(self._model, self._data, SUBSTEPS)
        left_mm, right_mm = (WHEEL_MM * (self._data.qpos[7:] - before_rad)).tolist()
        turn_rad = (right_mm - left_mm) / AXLE_MM
        self._odometry += cmath.rect((left_mm + right_mm) / 2, self._turned_rad + turn_rad / 2)
        self._turned_rad, self._steps = self._turned_rad + turn_rad, self._steps + 1

    def _read(self) -> Reading:
        body = self._data.body("robot")
        position, facing = 1000 * complex(*body.xpos[:2]), complex(body.xmat[0], body.xmat[3])
        before, index = self._index, abs(LINE - position).argmin()
        self._progress_mm += math.remainder(ALONG_MM[index] - ALONG_MM[before], self.lap_mm)
        self._index, offset_mm = index, ((position - LINE[index]) / TANGENTS[index]).imag
        off_course_rad = cmath.phase(facing / TANGENTS[index])
        signals = {
            "x_mm": self._odometry.real,
            "y_mm": self._odometry.imag,
            "heading_rad": self._turned_rad,
            "progress_mm": self._progress_mm,
            "true_x_mm": position.real,
            "true_y_mm": position.imag,
            "true_heading_rad": cmath.phase(facing),
            "lane_offset_mm": float(offset_mm),
            "lane_heading_rad": off_course_rad,
        }
        self._renderer.update_scene(self._data, "eye")
        picture = Image.fromarray(self._renderer.render())
        grey = picture.convert("L").resize((64, 64), Image.Resampling.BOX)
        frame = self._rng.normal(np.asarray(grey), 3).clip(0, 255).astype(np.uint8)
        turned = "turned_back" if abs(off_course_rad) > math.pi / 2 else None
        failure = "left_lane" if abs(offset_mm) > OUT_MM else turned
        return Reading(frame, self._steps * STEP_S, signals, np.asarray(picture), failure=failure)


@hookimpl
def cozmo_rl_robots() -> dict[str, type]:
    return {"room": RoomRobot}
