"""`doctor`: check a simulator's set-up, and how far its drone is from our model."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from hjb_racer.arguments import DroneChoice, PathChoice, as_drone, as_path
from hjb_racer.commands.simulators import SimChoice, as_endpoint, check_one_simulator, private_mock
from hjb_racer.printing import print_line
from offline.rehearsal.preparation import prepare
from offline.sim.model_fit import fit_model, fly_test_inputs
from policies.catalog import BEST, enter
from policies.control.start_area import OVER_WALLS_M, START_AREA_M
from policies.drone import ADRL_DRONE
from policies.entrant import Setup
from racer.adrl.client import Client
from racer.adrl.level import line_up, open_level
from racer.adrl.link import AdrlLink
from racer.adrl.scene import Level
from racer.adrl.setup import SETTINGS_PLACE
from racer.adrl.wire import Connection, Endpoint, RefusedError
from racer.loop import fly
from tracks.base.arrays import Array
from tracks.base.errors import RacerError
from tracks.base.writing import write_file
from tracks.files import load_track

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

_LAUNCH_S = 3.0
_THRUST_TOLERANCE = 0.03
_RATE_TOLERANCE_RAD_S = 0.3


class Check(TypedDict):
    """What was checked, whether it passed, and what was found."""

    check: str
    ok: bool
    finding: str


def doctor(
    *,
    sim: "SimChoice | None" = None,
    drone: DroneChoice | None = None,
    write_settings: PathChoice | None = None,
) -> list[Check]:
    """Check a simulator's set-up, and fly a few seconds to compare its drone with our model.

    Args:
        sim: The "HOST" or "HOST:PORT" of a running simulator, or a `Mock`. Without it, a mock is
            started.
        drone: The mock's `Drone`, or a drone file. By default it is ADRL's.
        write_settings: If this is given, only the settings.json that ADRL needs is written there.

    Returns:
        A dict for each check, up to the first that stops the rest, with the name of the `check`,
        whether it is `ok`, and the `finding` in words.
    """
    if write_settings is not None:
        return [_write_settings(as_path("write_settings", write_settings))]
    address = as_endpoint(sim)
    mocked = as_drone(drone)
    check_one_simulator(address, drone=mocked)
    rows: list[Check] = []
    own_mock = private_mock(load_track(), mocked or ADRL_DRONE, lockstep=True)
    with nullcontext(address) if address else own_mock as at:
        try:
            rows.extend(_check_vehicles(at))
            rows.extend(_check_flight(at))
        except RacerError as error:
            rows.append(_row("set-up" if rows else "connection", False, str(error)))
    return rows


def _row(check: str, ok: bool, finding: str) -> Check:
    return Check(check=check, ok=ok, finding=finding)


def _write_settings(path: Path) -> Check:
    write_file(path, json.dumps(SETTINGS, indent=2) + "\n")
    return _row("settings", True, f"Wrote {path}. {SETTINGS_PLACE}")


def _check_vehicles(address: Endpoint) -> Iterator[Check]:
    with closing(Connection(address)) as connection:
        version = connection.call("getServerVersion")
        yield _row("connection", True, f"{address}, server version {version}")
        for name in SETTINGS["Vehicles"]:
            try:
                connection.call("isApiControlEnabled", name)
                yield _row("vehicle", True, name)
            except RefusedError:
                lack = f"No {name} in settings.json. --write-settings makes one that has it."
                yield _row("vehicle", False, f"{lack} {SETTINGS_PLACE}")


def _check_flight(address: Endpoint) -> Iterator[Check]:
    with closing(Client(address)) as client:
        level = open_level(client, None)
        link = line_up(client, level)
        yield _row("level", True, f"{link.track.name}, {len(link.track.gates)} gates")
        round_trip = f"{1000 * link.timing.delay_s:.1f} ms round trip"
        yield _row("link", True, f"{round_trip}, clock speed {link.timing.clock_rate:.1f}")

        readings = fly_test_inputs(link)
        line_up(client, level)  # The drone goes back to its pad.
        if any(reading.touched for reading in readings):
            raise RacerError("The test flight hit something. Try a level with room over the pad.")
        fit = fit_model(link.courses, readings)
        yield _row(
            "thrust",
            abs(fit.thrust_scale - 1) <= _THRUST_TOLERANCE,
            f"{fit.thrust_scale:.3f} times our model's for its mass; "
            f"the paths part by {fit.drift_m:.2f} m in {fit.flown_s:.1f} s",
        )
        yield _row(
            "rate loop",
            fit.rate_error <= _RATE_TOLERANCE_RAD_S,
            f"{fit.rate_error:.3f} rad/s from our model's (RMS), on steps of 1 rad/s",
        )
        launch = _check_launch(client, level)
        line_up(client, level)
        yield launch


def _check_launch(client: Client, level: Level) -> Check:
    """Try a race's start, which is low and sudden. The walls of a start box may not allow it."""
    if _launch_is_clear(line_up(client, level), 0.0):
        return _row("launch", True, f"{BEST} leaves the start without touching anything")
    hit = f"{BEST} hits something beside the pad"
    advice = f"race with --takeoff-height {OVER_WALLS_M:g}"
    if _launch_is_clear(line_up(client, level), OVER_WALLS_M):
        return _row("launch", False, f"{hit}, so {advice}, which clears it")
    return _row("launch", False, f"{hit}, even if you {advice}. Try a greater one.")


def _launch_is_clear(link: AdrlLink, takeoff_height_m: float) -> bool:
    """Fly a race's start until the drone is away from the pads, or has touched something."""
    pad = np.array(link.track.start.position)

    def is_decided(scores: Array) -> Array:
        from_pad_m = np.linalg.norm((scores["pos"] - pad)[:, :2], axis=1)
        return np.asarray((from_pad_m > START_AREA_M) | (scores["collisions"] > 0))

    [chosen] = prepare(enter(BEST), [link.track], Setup(takeoff_height_m=takeoff_height_m))
    results = fly(
        link,
        chosen.controller,
        takeoff_height_m=takeoff_height_m,
        limit_s=_LAUNCH_S,
        abort_if=is_decided,
    )
    return not results.scores["collisions"][0]


def print_checks(rows: Sequence[Check]) -> None:
    """Print the rows that `doctor` returned, one to a line."""
    for row in rows:
        print_line(f"{'ok' if row['ok'] else 'FAIL':5} {row['check']:11} {row['finding']}")
