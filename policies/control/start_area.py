"""Flying out of, and staying out of, the place where a race starts.

ADRL's two pads are 1.5 m apart, inside a box that is open at the top. A drone may stay parked on
the other pad, and the box's walls may stay up. No call reports either.
"""

from policies.control.avoidance import braking_path
from tracks.base.arrays import Record
from tracks.base.jit import inlined
from tracks.base.vectors import Vec, as_vec, clip, dot, limit, norm, vec

START_AREA_M = 3.5
"""The other pad and the walls lie within this horizontal distance of ours, with room to spare."""
OVER_WALLS_M = 1.6
"""A drone this far above its pad clears walls of 1 m."""

_UNDER_CEILING_M = 1.0
_CLIMB_PER_M = 4.0
_CLIMB_M_S = 4.0
_ARRIVED_M = 0.15
_OVER_PAD_M = 1.0
_CENTRING_PER_M = 3.0
_PASSING_HEIGHT_M = 2.2


@inlined
def _flat(v: Vec) -> Vec:
    return vec(v.x, v.y, 0.0)


@inlined
def distance_from_pad(course: Record, pos: Vec) -> float:
    """The horizontal distance from the pad, in metres."""
    return norm(_flat(pos - as_vec(course.pad)))


@inlined
def _left_to_climb(course: Record, pos: Vec, height_m: float) -> float:
    """How far the drone is below that height over the pad, or below what the ceiling allows."""
    goal_z: float = max(course.pad[2] - height_m, course.ceiling + _UNDER_CEILING_M)
    return pos.z - goal_z


@inlined
def has_climbed(course: Record, pos: Vec, height_m: float) -> bool:
    """Whether the drone is about that far above its pad, or as high as the ceiling allows."""
    return _left_to_climb(course, pos, height_m) < _ARRIVED_M


@inlined
def holding_height(wanted: Vec, course: Record, pos: Vec, height_m: float) -> Vec:
    """The wanted velocity, with its vertical part replaced by one that seeks that height."""
    climb = clip(_CLIMB_PER_M * _left_to_climb(course, pos, height_m), -1.0, _CLIMB_M_S)
    return vec(wanted.x, wanted.y, -climb)


@inlined
def climb_velocity(course: Record, pos: Vec, height_m: float) -> Vec:
    """The velocity that takes a drone straight up, and keeps one that is over its pad centred."""
    to_pad = _flat(as_vec(course.pad) - pos)
    centring = limit(to_pad * _CENTRING_PER_M, 1.0) * (1.0 if norm(to_pad) < _OVER_PAD_M else 0.0)
    return holding_height(centring, course, pos, height_m)


@inlined
def stopping_velocity(course: Record, pos: Vec, vel: Vec) -> Vec:
    """The velocity to ask for after the race: none, unless braking leads into the start area.

    In that case the drone climbs as it brakes. Touching the parked drone would
    disqualify it, even after its finish.
    """
    to_pad = as_vec(course.pad) - pos
    path = _flat(braking_path(vel))
    share = clip(dot(to_pad, path) / (dot(path, path) + 1e-6), 0.0, 1.0)
    passes_by_m = norm(_flat(to_pad) - path * share)
    is_far_below = to_pad.z < -_PASSING_HEIGHT_M
    if passes_by_m > START_AREA_M or is_far_below or to_pad.z > _PASSING_HEIGHT_M:
        return vec(0.0, 0.0, 0.0)
    return holding_height(vec(0.0, 0.0, 0.0), course, pos, _PASSING_HEIGHT_M)
