"""ADRL's motion commands that hold one goal. Each answers when it ends, or false if replaced.

Angles and rates are in radians about the forward, right and down axes. Only `rotateToYaw`,
`rotateByYawRate` and a `YawMode` are in degrees.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import count, takewhile

import numpy as np

from offline.mock.dispatch import rpc
from offline.mock.quirks import Quirk
from offline.mock.vehicle import Motion, Vehicle
from offline.mock.world import World
from offline.mock.yaw import Drivetrain, YawMode, rate_toward, yaw_error
from offline.sim.firmware import (
    MOTORS,
    POSITION,
    RATES_Z,
    TILT_THROTTLE,
    TILT_Z,
    VELOCITY,
    VELOCITY_Z,
)
from policies.firmware import STEP_S

_STILL_RAD_S = 0.01


def periods(duration_s: float) -> Iterator[int]:
    """Count the command periods that begin within a duration, which may be infinite."""
    end = duration_s / STEP_S - 1e-6
    return takewhile(lambda period: period < end, count())


def _repeat(send: Callable[[], None], duration_s: float) -> Motion:
    if duration_s > 0:
        for _ in periods(duration_s):
            send()
            yield
        send()
    return True


async def _hold(
    vehicle: Vehicle, mode: int, goal: Callable[[], Sequence[float]], duration_s: float
) -> bool:
    """Send the outer loops a goal in every command period, for so many seconds."""
    return await vehicle.run(_repeat(lambda: vehicle.send_goal(mode, goal()), duration_s))


@rpc("moveByAngleRatesThrottle")
async def move_by_rates(
    world: World, p: float, q: float, r: float, throttle: float, duration_s: float, name: str
) -> bool:
    """Hold body rates in rad/s and a throttle. Answer false if another command cuts in."""
    vehicle = world.vehicle(name)
    if world.has(Quirk.LOST_CANCEL):
        await vehicle.queue_behind_a_newcomer(world.clock.time_ns)
    return await vehicle.run(_repeat(lambda: vehicle.send_rates((p, q, r, throttle)), duration_s))


@rpc("moveByAngleRatesZ")
async def move_by_rates_at_z(
    world: World, p: float, q: float, r: float, z: float, duration_s: float, name: str
) -> bool:
    """Hold body rates in rad/s, and a z of the local frame."""
    vehicle = world.vehicle(name)
    return await _hold(vehicle, RATES_Z, lambda: (p, q, vehicle.origin[2] + z, r), duration_s)


def _serve_tilt(wire_name: str, mode: int, yaw_is_rate: bool) -> None:
    """Serve a call that holds roll and pitch, a yaw or its rate, and a local z or a throttle."""

    @rpc(wire_name)
    async def move_by_tilt(
        world: World, roll: float, pitch: float, yaw: float, vertical: float, duration_s: float,
        name: str,
    ) -> bool:  # fmt: skip
        vehicle = world.vehicle(name)
        if mode == TILT_Z:
            vertical += vehicle.origin[2]

        def goal() -> Sequence[float]:
            return (roll, pitch, vertical, yaw if yaw_is_rate else rate_toward(vehicle, yaw))

        return await _hold(vehicle, mode, goal, duration_s)


_serve_tilt("moveByRollPitchYawZ", TILT_Z, yaw_is_rate=False)
_serve_tilt("moveByRollPitchYawrateZ", TILT_Z, yaw_is_rate=True)
_serve_tilt("moveByRollPitchYawThrottle", TILT_THROTTLE, yaw_is_rate=False)
_serve_tilt("moveByRollPitchYawrateThrottle", TILT_THROTTLE, yaw_is_rate=True)


@rpc("moveByMotorPWMs")
async def move_by_motors(
    world: World, front_right: float, rear_left: float, front_left: float, rear_right: float,
    duration_s: float, name: str,
) -> bool:  # fmt: skip
    """Hold each rotor's signal, from 0 to 1, with no control at all."""
    signals = np.clip([front_right, rear_left, front_left, rear_right], 0, 1).tolist()
    return await _hold(world.vehicle(name), MOTORS, lambda: signals, duration_s)


@rpc("moveByVelocity")
async def move_by_velocity(
    world: World, vx: float, vy: float, vz: float, duration_s: float,
    drivetrain: Drivetrain, yaw: YawMode, name: str,
) -> bool:  # fmt: skip
    """Hold a world velocity in m/s."""
    vehicle = world.vehicle(name)

    def goal() -> Sequence[float]:
        return (vx, vy, vz, yaw.rate(vehicle, np.array([vx, vy]), drivetrain))

    return await _hold(vehicle, VELOCITY, goal, duration_s)


@rpc("moveByVelocityZ")
async def move_by_velocity_at_z(
    world: World, vx: float, vy: float, z: float, duration_s: float,
    drivetrain: Drivetrain, yaw: YawMode, name: str,
) -> bool:  # fmt: skip
    """Hold a horizontal velocity in m/s and a local z. As in AirSim, no duration gives false."""
    vehicle = world.vehicle(name)

    def goal() -> Sequence[float]:
        return (vx, vy, vehicle.origin[2] + z, yaw.rate(vehicle, np.array([vx, vy]), drivetrain))

    return await _hold(vehicle, VELOCITY_Z, goal, duration_s) and duration_s > 0


@rpc("rotateByYawRate")
async def rotate_by_yaw_rate(world: World, rate_deg_s: float, duration_s: float, name: str) -> bool:
    """Turn on the spot, to the right for a positive rate."""
    vehicle = world.vehicle(name)
    goal = (*vehicle.get("pos"), math.radians(rate_deg_s))
    return await _hold(vehicle, POSITION, lambda: goal, duration_s)


@rpc("rotateToYaw")
async def rotate_to_yaw(
    world: World, yaw_deg: float, timeout_s: float, margin_deg: float, name: str
) -> bool:
    """Turn on the spot, and answer true once the nose is at rest within the margin."""
    vehicle = world.vehicle(name)
    spot = vehicle.get("pos").copy()
    yaw = math.radians(yaw_deg)

    def turn() -> Motion:
        for _ in periods(timeout_s):
            is_there = abs(yaw_error(vehicle, yaw)) <= math.radians(margin_deg)
            vehicle.send_goal(POSITION, (*spot, 0.0 if is_there else rate_toward(vehicle, yaw)))
            if is_there and abs(vehicle.get("rates")[2]) <= _STILL_RAD_S:
                return True
            yield
        return timeout_s <= 0

    return await vehicle.run(turn())


@rpc("cancelLastTask")
async def cancel(world: World, name: str) -> None:
    """End the running command. The firmware's 60 ms time-out then holds the position."""
    world.vehicle(name).cancel()


@rpc("hover")
async def hover(world: World, name: str) -> bool:
    """Hold the position, by ending the running command."""
    await cancel(world, name)
    return True
