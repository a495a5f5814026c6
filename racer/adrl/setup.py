"""Take a vehicle from whatever the last race left to rest on its pad, armed."""

import math

from policies.firmware import RateGains
from policies.spline import TRACKER_GAINS
from racer.adrl.structs import State
from racer.adrl.wire import Connection, RefusedError
from tracks.base.errors import RacerError

_RESET_PAUSE_S = 0.05
_STILL_SPEED = 0.02
"""A drone is still if it moves and turns more slowly than this, in m/s and rad/s."""
_STILL_FOR_NS = 60_000_000
_SETTLE_DEADLINE_S = 5.0
SETTINGS_PLACE = (
    "ADRL reads the settings.json beside its running executable, and only without one that in "
    "Documents/AirSim, which OneDrive may have moved."
)


def is_controlled(connection: Connection, vehicle: str) -> bool:
    """Return whether some client has API control of the vehicle. An unknown one is an error."""
    try:
        return bool(connection.call("isApiControlEnabled", vehicle))
    except RefusedError as error:
        raise RacerError(
            f"The simulator has no vehicle {vehicle!r}. Check --vehicle, and that its "
            f"settings.json names drone_1 and drone_2 under Vehicles. {SETTINGS_PLACE}"
        ) from error


def take_control(connection: Connection, vehicle: str) -> None:
    """Take API control of the vehicle, and arm it."""
    connection.call("enableApiControl", True, vehicle)
    connection.call("armDisarm", True, vehicle)


def set_rate_gains(connection: Connection, vehicle: str, gains: RateGains) -> None:
    """Set the firmware's rate gains. They outlast a reset, so each race sets its own."""
    connection.call("setAngleRateControllerGains", gains, (0.0,) * 3, (0.0,) * 3, vehicle)


def set_tracker_gains(connection: Connection, vehicle: str) -> None:
    """Set the gains of Move-On-Spline's tracker, which flies no route without them."""
    connection.call("setTrajectoryTrackerGains", TRACKER_GAINS, vehicle)


def reset_race(connection: Connection, vehicle: str) -> None:
    """End any race, and leave the vehicle at rest on its pad, armed and under our control.

    The order matters: `reset` hangs on a running command, and `simResetRace` keeps velocity.
    """
    take_control(connection, vehicle)
    connection.call("cancelLastTask", vehicle)
    connection.clock.sleep(_RESET_PAUSE_S)
    connection.call("reset")
    connection.clock.sleep(_RESET_PAUSE_S)
    # After a race that ended by itself, the first of these gives the other drone's pad.
    connection.call("simResetRace")
    connection.call("simResetRace")
    _wait_until_still(connection, vehicle)
    take_control(connection, vehicle)


def _wait_until_still(connection: Connection, vehicle: str) -> None:
    deadline = connection.clock.perf_counter() + _SETTLE_DEADLINE_S
    moved_ns = None
    while connection.clock.perf_counter() < deadline:
        state = connection.get(State, "getMultirotorState", vehicle)
        motion = state.kinematics_estimated
        speed = math.hypot(*motion.linear_velocity.xyz, *motion.angular_velocity.xyz)
        if speed > _STILL_SPEED or moved_ns is None:
            moved_ns = state.timestamp
        if state.timestamp - moved_ns >= _STILL_FOR_NS:
            return
        connection.clock.sleep(0.01)
    raise RacerError(
        f"{vehicle} did not come to rest on its pad, or the simulator's clock stands still. "
        "Restart the simulator."
    )
