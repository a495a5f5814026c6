"""Recovery: after a bounce, an overshoot or a shove, go back and take the gate from the front.

It is slow and careful, works in the gate's own frame so that any tilt will do, and flies until
the gate is passed.
"""

import math

import numpy as np

from policies.control.detour import round_obstacles
from policies.control.start_area import (
    OVER_WALLS_M,
    START_AREA_M,
    climb_velocity,
    distance_from_pad,
    has_climbed,
    holding_height,
)
from policies.firmware import STEP_S
from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined
from tracks.base.vectors import Vec, as_vec, clip, dot, limit, norm, put, unit, vec
from tracks.distance import frame_surface
from tracks.geometry import from_gate, locate

RECOVERY = np.dtype(
    [
        ("corner", "f4", 3),  # a place that the drone has stayed near
        ("cornered_s", "f4"),  # for how long it has
        ("walls_m", "f4"),  # how far from the pad it stays over the start box's walls
    ]
)
_STAND_OFF_M = 1.2
"""Recovery lines up this far in front of the gate."""
_BERTH_M = 0.8
"""It goes round a frame this far outside it."""
_SPEED_PER_M = 1.5
_MAX_SPEED_M_S = 6.0
_THROUGH_M_S = 2.5
_CORNER_M = 1.0
_CORNERED_S = 3.0
_WAY_OUT_M_S = 4.0
_BEYOND_WALL_M = 1.2
_AT_FRAME_M = 0.7


@inlined
def _way_round(gate: Record, course: Record, local: Vec) -> Vec:
    """Return the shortest gate-frame direction round the frame that is not walled off."""
    side = unit(vec(local.x + 1e-3, 0.0, local.z))
    z = gate.centre[2] + from_gate(gate, side).z * (gate.bounding_radius + _BERTH_M)
    if course.ceiling + _BERTH_M < z < course.floor - _BERTH_M:
        return side
    horizontal = unit(vec(gate.down[2], 0.0, -gate.across[2]) + side * 1e-3)
    return horizontal * math.copysign(1.0, dot(horizontal, side))


@inlined
def _velocity_to_gate(gate: Record, course: Record, local: Vec, radius: float) -> Vec:
    """Return the gate-frame velocity to fly at, with no thought for anything but this gate."""
    off_axis = math.hypot(local.x, local.z)
    free = min(gate.half_size[0], gate.half_size[2]) - radius
    if local.y < 0 and (local.y < -0.6 * _STAND_OFF_M or off_axis < free):
        # In front, it closes in on the axis, and goes on through as fast as the aim allows.
        aim = clip(1.5 - 2.5 * off_axis / (free - 0.25 * local.y), 0.0, 1.0)
        lining_up = max(_SPEED_PER_M * (-_STAND_OFF_M - local.y), 0.0)
        going_through = max(_THROUGH_M_S, -local.y)
        return vec(-2 * local.x, lining_up * (1 - aim) + going_through * aim, -2 * local.z)
    if local.y < 0:
        return vec(0.0, -_THROUGH_M_S, 0.0)
    beside = _way_round(gate, course, local) * (gate.bounding_radius + _BERTH_M)
    is_clear = off_axis > gate.bounding_radius + _BERTH_M / 2
    goal_y = -2 * _STAND_OFF_M if is_clear else _STAND_OFF_M
    return (vec(beside.x, goal_y, beside.z) - local) * _SPEED_PER_M


@inlined
def _way_out(memory: Record, pos: Vec) -> Vec:
    """Return a velocity that slowly turns, for a drone that has stood still for long.

    Among close gates, the way to one can cancel against the berth round the others.
    """
    if norm(pos - as_vec(memory.corner)) > _CORNER_M:
        put(memory.corner, pos)
        memory.cornered_s = 0
    memory.cornered_s += STEP_S
    t = memory.cornered_s - _CORNERED_S
    direction = vec(math.sin(0.9 * t), math.cos(0.7 * t), math.sin(0.5 * t))
    return direction * (_WAY_OUT_M_S if t > 0 else 0.0)


@inlined
def note_first_leg_contact(memory: Record, gate: Record, course: Record, pos: Vec) -> None:
    """Take a contact near the pad, and away from the first gate, for one with the start box."""
    from_pad_m = distance_from_pad(course, pos)
    if from_pad_m < START_AREA_M and frame_surface(gate, pos, False).distance > _AT_FRAME_M:
        memory.walls_m = max(memory.walls_m, from_pad_m + _BEYOND_WALL_M)
        memory.cornered_s = 0


@inlined
def recovery_velocity(
    memory: Record, pos: Vec, gate: Record, course: Record, scenery: Array, radius: float
) -> Vec:
    """Return the world velocity to fly at. Inside the start box's walls, it first climbs out."""
    to_gate = from_gate(gate, _velocity_to_gate(gate, course, locate(gate, pos), radius))
    to_gate = round_obstacles(limit(to_gate, _MAX_SPEED_M_S), pos, gate, course, scenery, radius)
    wanted = to_gate + _way_out(memory, pos)
    if distance_from_pad(course, pos) >= memory.walls_m or memory.cornered_s > _CORNERED_S:
        memory.walls_m = 0
        return wanted
    if has_climbed(course, pos, OVER_WALLS_M):
        return holding_height(wanted, course, pos, OVER_WALLS_M)
    return climb_velocity(course, pos, OVER_WALLS_M)
