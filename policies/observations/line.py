"""A smooth line through the gates, and what a drone can measure of it.

Each leg is a cubic that leaves one gate and meets the next along their normals. Each feature is a
vector in the next gate's heading frame, so a linear policy needs one gain for each.
"""

import numpy as np

from policies.controller import View
from policies.drone import drag_force
from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined, kernel
from tracks.base.vectors import Vec, as_quat, as_vec, clip, cross, dot, limit, norm, put, unit, vec
from tracks.geometry import to_heading

FEATURES = (
    "push",  # along the line, constant
    "speed",  # against the motion, for each 10 m/s
    "overspeed",  # against the motion, for each 10 m/s over what the bend ahead allows
    "cross_error",  # toward the line, sideways, for each metre
    "cross_rate",
    "height_error",
    "height_rate",
    "curvature",  # into the bend, for each 10 m/s² that it takes at this speed
    "curvature_ahead",
    "drag",  # against the drag, for each 10 N
    "lift",  # upward, constant
)
_SEARCH_POINTS, _BEND_POINTS = 12, 6
_AHEAD_S, _BEND_AHEAD_S, _BEND_M_S2 = 0.2, 0.8, 10.0
_LONGEST_TANGENT_M, _LARGEST_ERROR_M = 25.0, 1.5


@inlined
def _at(gates: Array, course: Record, index: int, share: float) -> tuple[Vec, Vec, Vec]:
    """Position and two derivatives on the leg to gate `index`. A share over 1 is on the next."""
    if share > 1 and index + 1 < course.first + course.count:
        index, share = index + 1, share - 1
    end, arrive = as_vec(gates[index].centre), as_vec(gates[index].normal)
    start = as_vec(course.pad if index == course.first else gates[index - 1].centre)
    leave = unit(end - start) if index == course.first else as_vec(gates[index - 1].normal)
    tangent, s = min(norm(end - start), _LONGEST_TANGENT_M), min(share, 1.0)
    linear = leave * tangent
    square = (end - start) * 3.0 - linear * 2.0 - arrive * tangent
    cubic = (start - end) * 2.0 + linear + arrive * tangent
    point = start + (linear + (square + cubic * s) * s) * s
    return point, linear + (square * 2.0 + cubic * (3 * s)) * s, square * 2.0 + cubic * (6 * s)


@inlined
def _nearest(gates: Array, course: Record, index: int, pos: Vec) -> float:
    share, least = 0.0, np.inf
    for step in range(_SEARCH_POINTS + 1):
        distance = norm(_at(gates, course, index, step / _SEARCH_POINTS)[0] - pos)
        if distance < least:
            share, least = step / _SEARCH_POINTS, distance
    for _ in range(2):
        point, slope, _bend = _at(gates, course, index, share)
        share = clip(share + dot(pos - point, slope) / (dot(slope, slope) + 1e-3), 0.0, 1.0)
    return share


@inlined
def _curvature(gates: Array, course: Record, index: int, share: float) -> Vec:
    _, slope, bend = _at(gates, course, index, share)
    return (bend - unit(slope) * dot(bend, unit(slope))) * (1 / (dot(slope, slope) + 1e-3))


@kernel
def observe(view: View) -> Array:
    """(N, 3 × features)."""
    inputs = np.empty((len(view.states), 3 * len(FEATURES)), np.float32)
    for i, state in enumerate(view.states):
        gates, course, index = view.gates, view.courses[i], view.next_gate[i]
        pos, vel = as_vec(state.pos), as_vec(state.vel)
        share = _nearest(gates, course, index, pos)
        point, slope, _ = _at(gates, course, index, share)
        along = unit(slope)
        side = unit(cross(along, vec(0.0, 0.0, 1.0)) + as_vec(gates[index].across) * 1e-3)
        up, error, speed = cross(side, along), limit(point - pos, _LARGEST_ERROR_M), dot(vel, along)
        pace = max(speed, 3.0) / (norm(slope) + 1e-3)  # shares of a leg each second
        sharpest = 1e-3
        for step in range(_BEND_POINTS):
            ahead = share + pace * _BEND_AHEAD_S * step / (_BEND_POINTS - 1)
            sharpest += norm(_curvature(gates, course, index, ahead)) / _BEND_POINTS
        features = (
            along,
            along * (-0.1 * speed),
            along * (-0.1 * max(speed - (_BEND_M_S2 / sharpest) ** 0.5, -3.0)),
            side * dot(error, side),
            side * -dot(vel, side),
            up * dot(error, up),
            up * -dot(vel, up),
            limit(_curvature(gates, course, index, share) * (0.1 * speed**2), 2.0),
            limit(
                _curvature(gates, course, index, share + pace * _AHEAD_S) * (0.1 * speed**2), 2.0
            ),
            drag_force(view.drone, as_quat(state.quat), vel) * -0.1,
            vec(0.0, 0.0, -1.0),
        )
        for slot, feature in enumerate(features):
            put(inputs[i], to_heading(gates[index], feature), 3 * slot)
    return inputs
