"""Turn a wanted acceleration into a thrust axis, within the thrust that the drone has."""

from typing import NamedTuple

from policies.drone import GRAVITY, body_drag, quadratic_drag
from policies.racing_line.estimator import Estimated
from policies.racing_line.samples import Point
from tracks.base.jit import inlined
from tracks.base.vectors import Vec, clip, cross, dot, limit, norm, unit, vec

_THRUST_SHARES = (0.1, 0.988)
_LEAST_FORCE = 3.0
"""A smaller force, in m/s², fixes no direction, so the axis then stays near to where it is."""
_NEWTON_STEPS = 3
_NEAR_ENOUGH = 0.02
_LONGEST_STEP = 8.0
_SLOW_M_S = 1.5
_GIVE_UP_SPEED = 8.0
_KEEP_BRAKING = -0.7
"""These weigh a change of the acceleration along the path against one across it. Speed is given up
gladly, but braking is not, since the drone would then be too fast for the bend."""


class Attitude(NamedTuple):
    """The world directions of the drone's nose and of its thrust."""

    nose: Vec
    axis: Vec


class Allocation(NamedTuple):
    """An acceleration, and the thrust axis and the thrust for each kg that give it."""

    acc: Vec
    axis: Vec
    thrust: float


@inlined
def thrust_along(drone: Estimated, axis: Vec, vel: Vec, acc: Vec) -> float:
    """Return the thrust for each kg that gives an acceleration's part along this thrust axis."""
    along = dot(vel - drone.wind, axis)
    force = dot(acc - drone.bias - vec(0.0, 0.0, GRAVITY), axis)
    return force - quadratic_drag(drone.drag.z, along, abs(along))


@inlined
def _exactly(drone: Estimated, present: Attitude, vel: Vec, acc: Vec) -> Allocation:
    """The sideways drag depends on the axis that is sought, so that is found by iteration."""
    airspeed = vel - drone.wind
    needed = acc - drone.bias - vec(0.0, 0.0, GRAVITY)
    force = needed + airspeed * (0.8 * drone.drag.x * norm(airspeed))
    for _ in range(2):
        axis = unit(force)
        right = unit(cross(present.nose, axis))
        forward = cross(axis, right)
        drag = body_drag(drone.drag, vec(dot(airspeed, forward), dot(airspeed, right), 0.0))
        force = needed - forward * drag.x - right * drag.y
    force = force + present.axis * max(_LEAST_FORCE - norm(force), 0.0)
    axis = unit(force)
    along = dot(airspeed, axis)
    return Allocation(acc, axis, norm(force) - quadratic_drag(drone.drag.z, along, abs(along)))


@inlined
def allocate(drone: Estimated, present: Attitude, goal: Point) -> Allocation:
    """Return the nearest acceleration that the drone can have. It gives up speed before line."""
    vel = goal.vel
    allocation = _exactly(drone, present, vel, goal.acc)
    airspeed = vel - drone.wind
    # A slow drone that gave up its climb would sink, so it gives up its tilt.
    ahead = unit(vel + vec(allocation.axis.x, allocation.axis.y, 0.0) * _SLOW_M_S)
    least, most = _THRUST_SHARES
    for _ in range(_NEWTON_STEPS):
        acc, axis, thrust = allocation
        excess = thrust - clip(thrust, least * drone.max_thrust, most * drone.max_thrust)
        if abs(excess) < _NEAR_ENOUGH:
            break
        along = dot(airspeed, axis)
        force = max(thrust + quadratic_drag(drone.drag.z, along, abs(along)), _LEAST_FORCE)
        slope = axis + (airspeed - axis * along) * (2 * drone.drag.z * abs(along) / force)
        forward = dot(slope, ahead)
        is_braking = forward <= 0 and excess > 0
        way = slope + ahead * (forward * (_KEEP_BRAKING if is_braking else _GIVE_UP_SPEED))
        step = limit(way * (excess / dot(way, slope)), _LONGEST_STEP)
        allocation = _exactly(drone, present, vel, acc - step)
    return allocation
