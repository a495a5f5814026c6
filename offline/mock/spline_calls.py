"""ADRL's Move-On-Spline calls."""

from typing import Annotated

from msgspec import Meta

from offline.mock.dispatch import rpc
from offline.mock.vehicle import Motion, Vehicle
from offline.mock.world import World
from offline.sim.firmware import VELOCITY
from offline.sim.spline_tracker import STOP
from policies.controller import Route
from racer.adrl.structs import Vector

_Vectors = Annotated[list[Vector], Meta(max_length=500)]
"""The time to plan a spline grows with the square of its length, and the clock waits for it."""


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
    world: World, waypoints: _Vectors, velocities: _Vectors,
    add_position: bool, add_velocity: bool, add_acceleration: bool, vel_max: float, acc_max: float,
    draw: bool, rgba: list[float], replan: bool, lookahead_s: float, name: str,
) -> bool:  # fmt: skip
    """Fly a spline through waypoints of the local frame, with a velocity at each."""
    vehicle = world.vehicle(name)
    points = [Vector.of(vehicle.origin + point.xyz).xyz for point in waypoints]
    flags = (add_position, add_velocity, add_acceleration, replan)
    route = Route(
        points, vel_max, acc_max, *flags, lookahead_s, [v.xyz for v in velocities] or None
    )
    return await _move_on_spline(vehicle, route)


@rpc("moveOnSpline")
async def move_on_spline(
    world: World, waypoints: _Vectors,
    add_position: bool, add_velocity: bool, add_acceleration: bool, vel_max: float, acc_max: float,
    draw: bool, rgba: list[float], replan: bool, lookahead_s: float, name: str,
) -> bool:  # fmt: skip
    """Fly a spline through waypoints of the local frame, and stop at the last."""
    return await move_on_spline_with_velocities(
        world, waypoints, [], add_position, add_velocity, add_acceleration, vel_max, acc_max,
        draw, rgba, replan, lookahead_s, name,
    )  # fmt: skip
