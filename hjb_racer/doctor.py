"""`doctor`: check a simulator's set-up, and how far its drone is from our model."""

import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from offline.sim.simulator import Simulator
from policies.catalog import BEST, enter
from policies.control.attitude import RATE_KP
from policies.control.start_area import OVER_WALLS_M, START_AREA_M
from policies.drone import Drone
from policies.firmware import STEP_S, TICK_S
from racer.adrl.link import AdrlLink
from racer.adrl.setup import SETTINGS_PLACE
from racer.adrl.wire import Address, Connection, RefusedError
from racer.link import Reading
from racer.loop import fly
from tracks.base.arrays import Array
from tracks.base.errors import RacerError
from tracks.base.writing import write_file
from tracks.courses import Courses
from tracks.track import Track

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
_LAUNCH_S = 3.0
_THRUST_SCALES = np.linspace(0.75, 1.35, 121)
_CLOSE_THRUST, _CLOSE_RATES = 0.03, 0.3


def write_settings(path: Path) -> dict[str, Any]:
    """Write the settings.json that ADRL needs, and return a row that says where it belongs."""
    write_file(path, json.dumps(SETTINGS, indent=2) + "\n")
    return {"check": "settings", "ok": True, "finding": f"Wrote {path}. {SETTINGS_PLACE}"}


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
                    f"No {name} in settings.json. --write-settings makes one that has it. "
                    + SETTINGS_PLACE,
                )
    with closing(AdrlLink(address)) as link:
        link.survey(None)
        track = link.prepare()
        yield "level", True, f"{track.name}, {len(track.gates)} gates"
        yield (
            "link",
            True,
            f"{1000 * link.feed.delay_s:.1f} ms round trip, clock speed {link.feed.clock_rate:.1f}",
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
        yield "launch", *_try_launches(link, track)


def _try_launches(link: AdrlLink, track: Track) -> tuple[bool, str]:
    """A race leaves the pad low and at once, which the walls of a start box may not allow."""
    if _launch_is_clear(link, track, 0.0):
        return True, f"{BEST} leaves the start without touching anything"
    advice = f"race with --takeoff-height {OVER_WALLS_M:g}"
    if _launch_is_clear(link, track, OVER_WALLS_M):
        return False, f"{BEST} hits something beside the pad, so {advice}, which clears it"
    return False, f"{BEST} hits something beside the pad, even if you {advice}. Try a greater one."


def _launch_is_clear(link: AdrlLink, track: Track, takeoff_height_m: float) -> bool:
    """Fly a race's start until the drone is away from the pads, and put it back on its own."""
    pad = np.array(track.start.position)

    def is_decided(scores: Array) -> Array:
        from_pad_m = np.linalg.norm((scores["pos"] - pad)[:, :2], axis=1)
        return np.asarray((from_pad_m > START_AREA_M) | (scores["collisions"] > 0))

    results = fly(
        link,
        enter(BEST).on([track], takeoff_height_m).policy,
        takeoff_height_m=takeoff_height_m,
        limit_s=_LAUNCH_S,
        abort_if=is_decided,
    )
    link.prepare()
    return not results.scores["collisions"][0]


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
            f"{_THRUST_SCALES[fit]:.3f} times our model's for its mass; "
            f"the paths part by {drift[ours]:.2f} m in {flown_s:.1f} s"
        ),
    )
    yield (
        "rate loop",
        rates <= _CLOSE_RATES,
        f"{rates:.3f} rad/s from our model's (RMS), on steps of 1 rad/s",
    )
