"""Recovery: after a bounce, an overshoot or a shove, go back and take the gate from the front.

It is slow and careful, works in the gate's own frame so that any tilt will do, and flies until
the gate is passed.
"""

import math

from tracks.base.arrays import Record
from tracks.base.jit import inlined
from tracks.base.vectors import Vec, clip, dot, limit, unit, vec
from tracks.geometry import from_gate, locate
from tracks.track import DRONE_RADIUS_M

_STAND_OFF_M = 1.2
"""It lines up this far in front of the gate."""
_BERTH_M = 0.8
"""It goes round a frame this far outside it."""
_SPEED_PER_M, _MAX_SPEED_M_S = 1.5, 6.0
_THROUGH_M_S = 2.5
CORNERED_S = 3.0


@inlined
def _way_round(gate: Record, course: Record, local: Vec) -> Vec:
    """The gate-frame direction in which to clear the frame: the shortest that is not walled off."""
    side = unit(vec(local.x + 1e-3, 0.0, local.z))
    z = gate.centre[2] + from_gate(gate, side).z * (gate.bounding_radius + _BERTH_M)
    if course.ceiling + _BERTH_M < z < course.floor - _BERTH_M:
        return side
    horizontal = unit(vec(gate.down[2], 0.0, -gate.across[2]) + side * 1e-3)
    return horizontal * math.copysign(1.0, dot(horizontal, side))


@inlined
def _wanted_velocity(gate: Record, course: Record, local: Vec) -> Vec:
    """In the gate frame, with no thought for anything but this gate."""
    off_axis = math.hypot(local.x, local.z)
    free = min(gate.half_size[0], gate.half_size[2]) - DRONE_RADIUS_M
    if local.y < 0 and (local.y < -0.6 * _STAND_OFF_M or off_axis < free):
        # In front: close in on the axis, and go on through as fast as the aim allows.
        aim = clip(1.5 - 2.5 * off_axis / (free - 0.25 * local.y), 0.0, 1.0)
        ahead = max(_SPEED_PER_M * (-_STAND_OFF_M - local.y), 0.0) * (1 - aim) + aim * max(
            _THROUGH_M_S, -local.y
        )
        return vec(-2 * local.x, ahead, -2 * local.z)
    if local.y < 0:
        return vec(0.0, -_THROUGH_M_S, 0.0)
    beside = _way_round(gate, course, local) * (gate.bounding_radius + _BERTH_M)
    is_clear = off_axis > gate.bounding_radius + _BERTH_M / 2
    goal_y = -2 * _STAND_OFF_M if is_clear else _STAND_OFF_M
    return (vec(beside.x, goal_y, beside.z) - local) * _SPEED_PER_M


@inlined
def way_out(cornered_s: float) -> Vec:
    """Among close gates, the way to one can cancel against the berth round the others. A drone
    that has stood still for long is sent off in a direction that slowly turns."""
    t = cornered_s - CORNERED_S
    return vec(math.sin(0.9 * t), math.cos(0.7 * t), math.sin(0.5 * t)) * (4.0 if t > 0 else 0.0)


@inlined
def recovery_velocity(pos: Vec, gate: Record, course: Record) -> Vec:
    """The world velocity to fly at."""
    return limit(from_gate(gate, _wanted_velocity(gate, course, locate(gate, pos))), _MAX_SPEED_M_S)
