"""ADRL's motion commands that fly to a place, by chasing a point that moves ahead on a path."""

from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from offline.mock.dispatch import rpc
from offline.mock.motion_calls import periods
from offline.mock.notes import Topic
from offline.mock.vehicle import Motion, Vehicle, check_in_range
from offline.mock.world import World
from offline.mock.yaw import DISTANCE_ACCURACY_M, Drivetrain, YawMode
from offline.sim.firmware import VELOCITY
from racer.adrl.structs import Vector
from tracks.base.arrays import Array

_MAX_WAYPOINTS = 10_000
_COMMAND_PERIOD_S = 0.02
_TAKE_OFF_M = 2.0
_GENTLE_M_S = 0.5
_LANDING_M_S = 0.2
_STILL_M_S = 0.05
_STILL_PERIODS = 10
_AUTOMATIC = -1.0


class _Pursuit(NamedTuple):
    """These are the arguments of `moveOnPath` that say how the path is followed."""

    speed: float
    timeout_s: float
    drivetrain: Drivetrain = Drivetrain.FREE_YAW
    yaw: YawMode = YawMode()
    lookahead: float = _AUTOMATIC
    adaptive_lookahead: float = 1.0
    """The look-ahead grows by this many metres for each that the drone is off the path."""

    def lookahead_m(self) -> float:
        """Return the look-ahead on the path, or raise `ValueError` for one that AirSim refuses."""
        period_m = self.speed * _COMMAND_PERIOD_S
        if self.lookahead < 0:
            periods_ahead = 30 if self.adaptive_lookahead > 0 else 40
            return max(periods_ahead * period_m, 1.5 * DISTANCE_ACCURACY_M)
        if not self.lookahead >= (least_m := max(period_m, DISTANCE_ACCURACY_M)):
            raise ValueError(f"at this speed the look-ahead must be at least {least_m:g} m")
        return self.lookahead


class _Path:
    """A path is a polyline, on which a point is found by its distance from the start."""

    def __init__(self, corners: Array) -> None:
        legs = np.linalg.norm(np.diff(corners, axis=0), axis=1)
        self._distances = np.concatenate([[0], np.cumsum(legs)])
        self._coordinates = corners.T.copy()
        self.length = float(self._distances[-1])

    def at(self, distance: float) -> Array:
        """Return the point so many metres along, or the last one."""
        return np.array([np.interp(distance, self._distances, axis) for axis in self._coordinates])


def _steer(vehicle: Vehicle, target: Array, pursuit: _Pursuit) -> None:
    """Send a velocity toward the target. As in AirSim, a small error in height is left alone."""
    offset = target - vehicle.get("pos")
    distance = float(np.linalg.norm(offset))
    velocity = np.zeros(3)
    if distance >= DISTANCE_ACCURACY_M:
        velocity = offset * min(pursuit.speed / distance, 1 / _COMMAND_PERIOD_S)
    if abs(offset[2]) <= DISTANCE_ACCURACY_M:
        velocity[2] = 0
    vehicle.send_goal(VELOCITY, (*velocity, pursuit.yaw.rate(vehicle, offset, pursuit.drivetrain)))


def _pursue(vehicle: Vehicle, path: _Path, pursuit: _Pursuit, lookahead_m: float) -> Motion:
    """Reply true on passing the path's end, and false on coming to a halt just short of it."""
    covered_m = 0.0
    progress_m = 0.0
    off_path_m = 0.0
    for _ in periods(pursuit.timeout_s):
        ahead_m = covered_m + lookahead_m + pursuit.adaptive_lookahead * off_path_m
        if ahead_m > path.length and progress_m <= 0:
            break
        target = path.at(ahead_m)
        _steer(vehicle, target, pursuit)
        yield
        reached = path.at(covered_m)
        chord = target - reached
        if not chord.any():
            return True
        along = chord / np.linalg.norm(chord)
        flown = vehicle.get("pos") - reached
        progress_m = float(flown @ along)
        off_path_m = float(np.linalg.norm(flown - progress_m * along))
        covered_m += max(progress_m, 0)
    return False


async def _follow(world: World, vehicle: Vehicle, waypoints: Array, pursuit: _Pursuit) -> bool:
    """Fly from where the vehicle is through (n, 3) global waypoints."""
    if pursuit.drivetrain == Drivetrain.FORWARD_ONLY and pursuit.yaw.is_rate:
        raise ValueError("the yaw cannot be a rate if the drivetrain is ForwardOnly")
    check_in_range(waypoints)
    lookahead_m = pursuit.lookahead_m()
    path = _Path(np.vstack([vehicle.get("pos"), waypoints]))
    if DISTANCE_ACCURACY_M < path.length < lookahead_m:
        world.notes.say(
            Topic.NO_MOTION,
            f"{vehicle.name} stays where it is, as in ADRL: its path of {path.length:.1f} m is "
            f"shorter than the look-ahead of {lookahead_m:.1f} m. Give a lower speed.",
            kind="short path",
        )
    return await vehicle.run(_pursue(vehicle, path, pursuit, lookahead_m))


@rpc("moveOnPath")
async def move_on_path(
    world: World, path: Annotated[list[Vector], Meta(max_length=_MAX_WAYPOINTS)],
    speed: float, timeout_s: float, drivetrain: Drivetrain, yaw: YawMode,
    lookahead: float, adaptive_lookahead: float, name: str,
) -> bool:  # fmt: skip
    """Fly through points of the local frame at a speed in m/s. An empty path gives true."""
    vehicle = world.vehicle(name)
    if not path:
        vehicle.cancel()
        return True
    pursuit = _Pursuit(speed, timeout_s, drivetrain, yaw, lookahead, adaptive_lookahead)
    return await _follow(world, vehicle, vehicle.origin + [point.xyz for point in path], pursuit)


@rpc("moveToPosition")
async def move_to_position(
    world: World, x: float, y: float, z: float, speed: float, timeout_s: float,
    drivetrain: Drivetrain, yaw: YawMode, lookahead: float, adaptive_lookahead: float, name: str,
) -> bool:  # fmt: skip
    """Fly straight to a point of the local frame."""
    path = [Vector(x, y, z)]
    return await move_on_path(
        world, path, speed, timeout_s, drivetrain, yaw, lookahead, adaptive_lookahead, name
    )


@rpc("moveToZ")
async def move_to_z(
    world: World, z: float, speed: float, timeout_s: float, yaw: YawMode,
    lookahead: float, adaptive_lookahead: float, name: str,
) -> bool:  # fmt: skip
    """Climb or sink to a z of the local frame."""
    vehicle = world.vehicle(name)
    target = np.append(vehicle.get("pos")[:2], vehicle.origin[2] + z)
    pursuit = _Pursuit(speed, timeout_s, Drivetrain.FREE_YAW, yaw, lookahead, adaptive_lookahead)
    return await _follow(world, vehicle, target, pursuit)


@rpc("takeoff")
async def take_off(world: World, timeout_s: float, name: str) -> bool:
    """Climb from rest to about 1.5 m. A vehicle that is moving is refused."""
    vehicle = world.vehicle(name)
    if np.linalg.norm(vehicle.get("vel")) > _STILL_M_S:
        raise RuntimeError("cannot take off: the vehicle is already moving")
    target = vehicle.get("pos") - np.array([0, 0, _TAKE_OFF_M])
    return await _follow(world, vehicle, target, _Pursuit(_GENTLE_M_S, timeout_s))


@rpc("goHome")
async def go_home(world: World, timeout_s: float, name: str) -> bool:
    """Fly slowly to the spawn point, which is the origin of the local frame."""
    vehicle = world.vehicle(name)
    return await _follow(world, vehicle, vehicle.origin, _Pursuit(_GENTLE_M_S, timeout_s))


@rpc("land")
async def land(world: World, timeout_s: float, name: str) -> bool:
    """Sink slowly, and answer true once the vehicle has stopped sinking."""
    vehicle = world.vehicle(name)

    def sink() -> Motion:
        still_periods = 0
        for _ in periods(timeout_s):
            vehicle.send_goal(VELOCITY, (0.0, 0.0, _LANDING_M_S, 0.0))
            still_periods = still_periods + 1 if vehicle.get("vel")[2] <= _STILL_M_S else 0
            if still_periods > _STILL_PERIODS:
                if vehicle.get("vel")[2] < -_STILL_M_S:
                    world.notes.say(
                        Topic.NO_MOTION,
                        f"land answers true in mid-air, as in ADRL, because {vehicle.name} is "
                        "still climbing. Let it hover first.",
                    )
                return True
            yield
        return False

    return await vehicle.run(sink())
