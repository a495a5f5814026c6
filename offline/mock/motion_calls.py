"""ADRL's motion commands, each of which answers when it ends, and the gains that shape them."""

import math
from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from offline.mock.dispatch import rpc
from offline.mock.quirks import Quirk
from offline.mock.vehicle import Motion, Vehicle
from offline.mock.world import World
from offline.sim.firmware import MAX_RATE, POSITION, VELOCITY
from offline.sim.spline_tracker import STOP
from policies.controller import Route
from policies.firmware import STEP_S
from racer.adrl.structs import Vector
from tracks.base.arrays import Array
from tracks.base.vectors import yaw_of

Gains = tuple[float, float, float]
Drivetrain = Literal[0, 1]
"""A drivetrain says whether the yaw is free, or the nose is kept along the track."""
_FREE_YAW = 0
_FORWARD_ONLY = 1

_TAKE_OFF_M = 2.0
_TAKE_OFF_M_S = 0.5
_TAKE_OFF_WITHIN_M = 0.5
_STILL_M_S = 0.05
_ARRIVED_M = 0.1


class YawMode(Struct):
    """A yaw mode says where the nose is to point during a motion, or how fast it is to turn."""

    is_rate: bool = True
    yaw_or_rate: float = 0.0
    """It is in degrees, or in degrees a second."""

    def rate(self, vehicle: Vehicle, velocity: Array, drivetrain: int) -> float:
        """Return the yaw rate in rad/s for a vehicle that is to fly at this velocity."""
        wanted = math.radians(self.yaw_or_rate)
        if drivetrain == _FORWARD_ONLY:
            wanted = math.atan2(velocity[1], velocity[0]) + wanted * (not self.is_rate)
        elif self.is_rate:
            return wanted
        error = math.remainder(wanted - yaw_of(vehicle.attitude()), math.tau)
        return float(np.clip(vehicle.get("level_kp")[2] * error, -1, 1) * MAX_RATE)


def _serve_gains(wire_name: str, **fields: str) -> None:
    """Serve one of the calls that set a loop's gains. `fields` says where each term goes."""

    @rpc(wire_name)
    async def set_gains(world: World, kp: Gains, ki: Gains, kd: Gains, name: str) -> None:
        terms = {"kp": kp, "ki": ki, "kd": kd}
        if any(any(terms[term]) for term in terms.keys() - fields.keys()):
            raise NotImplementedError(f"the mock models only {' and '.join(fields)} of this loop")
        for term, field in fields.items():
            world.vehicle(name).set(field, terms[term])
        world.vehicle(name).set("fresh", 1)


_serve_gains("setAngleRateControllerGains", kp="kp", ki="ki", kd="kd")
_serve_gains("setAngleLevelControllerGains", kp="level_kp")
_serve_gains("setVelocityControllerGains", kp="velocity_kp", ki="velocity_ki")
_serve_gains("setPositionControllerGains", kp="position_kp")


def _repeat(send: Callable[[], None], duration_s: float) -> Motion:
    if duration_s > 0:
        for _ in range(math.ceil(duration_s / STEP_S - 1e-6)):
            send()
            yield
        send()
    return True


@rpc("moveByAngleRatesThrottle")
async def move_by_rates(
    world: World, p: float, q: float, r: float, throttle: float, duration_s: float, name: str
) -> bool:
    """Hold body rates in rad/s and a throttle. Answer false if another command cuts in."""
    vehicle = world.vehicle(name)
    if world.has(Quirk.LOST_CANCEL):
        await vehicle.queue_behind_a_newcomer(world.clock.time_ns)
    return await vehicle.run(_repeat(lambda: vehicle.send_rates((p, q, r, throttle)), duration_s))


@rpc("moveByVelocity")
async def move_by_velocity(
    world: World, vx: float, vy: float, vz: float, duration_s: float,
    drivetrain: Drivetrain, yaw: YawMode, name: str,
) -> bool:  # fmt: skip
    """Hold a world velocity in m/s. Answer false if another command cuts in."""
    vehicle = world.vehicle(name)
    velocity = np.array([vx, vy, vz])

    def send() -> None:
        vehicle.send_goal(VELOCITY, (*velocity, yaw.rate(vehicle, velocity, drivetrain)))

    return await vehicle.run(_repeat(send, duration_s))


def _fly_to(
    vehicle: Vehicle, target: Array, speed: float, timeout_s: float, drivetrain: int, yaw: YawMode
) -> Motion:
    """Fly at a constant speed, until the drone is abreast of the target."""
    path = target - vehicle.get("pos")
    direction = path / np.linalg.norm(path)
    while timeout_s > 0:
        left = target - vehicle.get("pos")
        if left @ direction < _ARRIVED_M:
            vehicle.send_goal(POSITION, (*target, 0.0))
            return True
        velocity = speed * left / np.linalg.norm(left)
        vehicle.send_goal(VELOCITY, (*velocity, yaw.rate(vehicle, velocity, drivetrain)))
        timeout_s -= STEP_S
        yield
    return False


@rpc("moveToPosition")
async def move_to_position(
    world: World, x: float, y: float, z: float, speed: float, timeout_s: float,
    drivetrain: Drivetrain, yaw: YawMode, lookahead: float, adaptive_lookahead: float, name: str,
) -> bool:  # fmt: skip
    """Fly straight to a point of the local frame. As in ADRL, one that is too near gives false."""
    vehicle = world.vehicle(name)
    target = np.add(world.origin, (x, y, z))
    if np.linalg.norm(target - vehicle.get("pos")) < max(0.6 * speed, 0.75):
        vehicle.cancel()
        return False
    return await vehicle.run(_fly_to(vehicle, target, speed, timeout_s, drivetrain, yaw))


@rpc("takeoff")
async def take_off(world: World, timeout_s: float, name: str) -> bool:
    """Climb from rest to about 1.5 m. A vehicle that is moving is refused."""
    vehicle = world.vehicle(name)
    if np.linalg.norm(vehicle.get("vel")) > _STILL_M_S:
        raise RuntimeError("cannot take off: the vehicle is already moving")
    climb_m = _TAKE_OFF_M - _TAKE_OFF_WITHIN_M + _ARRIVED_M
    target = vehicle.get("pos") - np.array([0, 0, climb_m])
    motion = _fly_to(vehicle, target, _TAKE_OFF_M_S, timeout_s, _FREE_YAW, YawMode())
    return await vehicle.run(motion)


@rpc("cancelLastTask")
async def cancel(world: World, name: str) -> None:
    """End the running command. The firmware's 60 ms time-out then holds the position."""
    world.vehicle(name).cancel()


@rpc("hover")
async def hover(world: World, name: str) -> bool:
    """Hold the position, by ending the running command."""
    await cancel(world, name)
    return True


@rpc("setTrajectoryTrackerGains")
async def set_tracker_gains(
    world: World, gains: Annotated[list[float], Meta(min_length=14)], name: str
) -> None:
    """Set the 14 gains of the spline tracker. Any more are ignored."""
    world.vehicle(name).tracker.gains = gains[:14]


@rpc("clearTrajectory")
async def clear_trajectory(world: World, name: str) -> None:
    """Stop the vehicle, and forget the curve that it was on."""
    vehicle = world.vehicle(name)
    vehicle.cancel()
    vehicle.send_goal(VELOCITY, STOP)
    vehicle.tracker.cancelled_ahead = None


async def _move_on_spline(vehicle: Vehicle, route: Route) -> bool:
    goals = vehicle.tracker.follow(route)

    def chase() -> Motion:
        try:
            for goal in goals:
                vehicle.send_goal(VELOCITY, goal)
                yield
        finally:
            vehicle.send_goal(VELOCITY, STOP)
        return True

    await vehicle.run(chase())
    return True


@rpc("moveOnSplineVelConstraints")
async def move_on_spline_with_velocities(
    world: World, waypoints: list[Vector], velocities: list[Vector],
    add_position: bool, add_velocity: bool, add_acceleration: bool, vel_max: float, acc_max: float,
    draw: bool, rgba: list[float], replan: bool, lookahead_s: float, name: str,
) -> bool:  # fmt: skip
    """Fly a spline through waypoints of the local frame, with a velocity at each."""
    points = [Vector.of(world.origin + point.xyz).xyz for point in waypoints]
    flags = (add_position, add_velocity, add_acceleration, replan)
    route = Route(
        points, vel_max, acc_max, *flags, lookahead_s, [v.xyz for v in velocities] or None
    )
    return await _move_on_spline(world.vehicle(name), route)


@rpc("moveOnSpline")
async def move_on_spline(
    world: World, waypoints: list[Vector],
    add_position: bool, add_velocity: bool, add_acceleration: bool, vel_max: float, acc_max: float,
    draw: bool, rgba: list[float], replan: bool, lookahead_s: float, name: str,
) -> bool:  # fmt: skip
    """Fly a spline through waypoints of the local frame, and stop at the last."""
    return await move_on_spline_with_velocities(
        world, waypoints, [], add_position, add_velocity, add_acceleration, vel_max, acc_max,
        draw, rgba, replan, lookahead_s, name,
    )  # fmt: skip
