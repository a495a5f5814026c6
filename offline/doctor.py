"""`doctor`: check a simulator's set-up, and how far its drone is from our model."""

import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from offline.sim.simulator import Simulator
from policies.attitude import RATE_KP, STEP_S
from policies.drone import TICK_S, Drone
from racer.adrl.link import AdrlLink
from racer.adrl.wire import Address, Connection, RefusedError
from racer.link import Reading
from tracks.courses import Courses
from tracks.errors import InputError, RacerError
from tracks.jit import Array

_FPV_CAMERA = {
    "CaptureSettings": [{"ImageType": 0, "FOV_Degrees": 90, "Width": 320, "Height": 240}],
    **{"X": 0.25, "Y": 0, "Z": 0, "Pitch": 0, "Roll": 0, "Yaw": 0},
}
_VEHICLE = {"VehicleType": "SimpleFlight", "X": 0, "Y": 0, "Z": 0}
SETTINGS: dict[str, Any] = {
    "SettingsVersion": 1.2,
    "SimMode": "Multirotor",
    "ClockSpeed": 1,
    "Vehicles": {"drone_1": {**_VEHICLE, "Cameras": {"fpv_cam": _FPV_CAMERA}}, "drone_2": _VEHICLE},
}

# Steps, roll rate, pitch rate, yaw rate, throttle: a hop, a rocking about each axis, and a hover.
_TEST_INPUTS = [
    (20, 0, 0, 0, 0.8),
    (16, 0, 0, 0, 0.4),
    *(
        (n, *np.eye(3)[axis] * rate, 0.6)
        for axis in range(3)
        for n, rate in ((6, 1), (12, -1), (6, 1))
    ),
    (15, 0, 0, 0, 0.6),
]
_THRUST_SCALES = np.linspace(0.75, 1.35, 121)
_CLOSE_THRUST, _CLOSE_RATES = 0.03, 0.3


def write_settings(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            print(json.dumps(SETTINGS, indent=2), file=file)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Move it, or give another path."
        ) from error


def examine(address: Address) -> list[dict[str, Any]]:
    """A row for each check, up to the first that stops the rest."""
    rows: list[dict[str, Any]] = []
    try:
        rows.extend(
            {"check": check, "ok": ok, "finding": text} for check, ok, text in _checks(address)
        )
    except RacerError as error:
        rows.append(
            {"check": "set-up" if rows else "connection", "ok": False, "finding": str(error)}
        )
    return rows


def _checks(address: Address) -> Iterator[tuple[str, bool, str]]:
    with closing(Connection(address)) as connection:
        yield "connection", True, f"{address}, server version {connection.call('getServerVersion')}"
        for name in SETTINGS["Vehicles"]:
            try:
                connection.call("isApiControlEnabled", name)
                yield "vehicle", True, name
            except RefusedError:
                yield (
                    "vehicle",
                    False,
                    f"No {name} in settings.json. --write-settings makes one that has it.",
                )
    with closing(AdrlLink(address)) as link:
        link.survey(None)
        track = link.prepare()
        yield "level", True, f"{track.name}, {len(track.gates)} gates"
        yield (
            "link",
            True,
            f"{1000 * link.feed.delay_s:.1f} ms round trip, clock at {link.feed.clock_rate:.1f}×",
        )
        commands = np.array(
            [row[1:] for row in _TEST_INPUTS for _ in range(int(row[0]))], np.float32
        )
        readings = [link.start()]
        for command in commands:
            link.send(command[None])
            readings.append(link.wait())
        link.prepare()  # back to the pad
        yield from _compare(link.courses, readings, commands)


def _compare(
    courses: Courses, readings: list[Reading], commands: Array
) -> Iterator[tuple[str, bool, str]]:
    """Replay the commands, at the times that they acted, on drones of many strengths."""
    if any(reading.touched for reading in readings):
        raise RacerError("The test flight hit something. Try a level with room over the pad.")
    sim = Simulator(courses.take(np.zeros(len(_THRUST_SCALES), int)), Drone())
    sim.set("kp", RATE_KP)
    sim.set("thrust_scale", _THRUST_SCALES)
    acted = np.rint(np.array([r.time_s + r.lag_s for r in readings[:-1]]) / TICK_S)
    seen = np.rint(np.array([reading.time_s for reading in readings]) / TICK_S).astype(int)
    model = []
    for tick in range(seen.max() + 1):
        model.append(sim.states())
        if (acted <= tick).any():
            sim.send(np.tile(commands[np.flatnonzero(acted <= tick)[-1]], (len(_THRUST_SCALES), 1)))
        sim.advance(1)
    real, modelled = np.array([reading.states for reading in readings]), np.array(model)[seen]
    drift = np.linalg.norm(modelled["pos"] - real["pos"], axis=-1).max(axis=0)
    ours, fit = (
        np.abs(_THRUST_SCALES - 1).argmin(),
        np.abs(modelled["pos"] - real["pos"])[..., 2].sum(axis=0).argmin(),
    )
    rates = float(np.sqrt(np.mean((modelled["rates"][:, fit] - real["rates"][:, 0]) ** 2)))
    flown_s = len(commands) * STEP_S
    yield (
        "thrust",
        bool(abs(_THRUST_SCALES[fit] - 1) <= _CLOSE_THRUST),
        (
            f"{_THRUST_SCALES[fit]:.3f} × our model's for its mass; "
            f"the paths part by {drift[ours]:.2f} m in {flown_s:.1f} s"
        ),
    )
    yield (
        "rate loop",
        rates <= _CLOSE_RATES,
        f"{rates:.3f} rad/s from our model's (RMS), on steps of 1 rad/s",
    )
