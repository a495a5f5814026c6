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
    "push",  # This is a unit vector along the line.
    "speed",  # This opposes the motion, by one for each 10 m/s.
    "overspeed",  # So does this, for each 10 m/s over what the bend ahead allows.
    "cross_error",  # This leads sideways to the line, in metres.
    "cross_rate",
    "height_error",
    "height_rate",
    "curvature",  # This points into the bend, by one for each 10 m/s² that it takes at this speed.
    "curvature_ahead",
    "drag",  # This opposes the drag, by one for each 10 N.
    "lift",  # This is a unit vector upward.
)
_SEARCH_POINTS = 12
_BEND_POINTS = 6
_AHEAD_S = 0.2
_BEND_AHEAD_S = 0.8
_BEND_M_S2 = 10.0
_MAX_TANGENT_M = 25.0
_MAX_ERROR_M = 1.5


@inlined
def _evaluate(gates: Array, course: Record, index: int, share: float) -> tuple[Vec, Vec, Vec]:
    """Return the position and two derivatives at a share of the leg to gate `index`.

    A share over 1 is on the next leg.
    """
    if share > 1 and index + 1 < course.first + course.count:
        index += 1
        share -= 1
    end = as_vec(gates[index].centre)
    arrive = as_vec(gates[index].normal)
    start = as_vec(course.pad if index == course.first else gates[index - 1].centre)
    leave = unit(end - start) if index == course.first else as_vec(gates[index - 1].normal)
    tangent = min(norm(end - start), _MAX_TANGENT_M)
    s = min(share, 1.0)
    linear = leave * tangent
    square = (end - start) * 3.0 - linear * 2.0 - arrive * tangent
    cubic = (start - end) * 2.0 + linear + arrive * tangent
    point = start + (linear + (square + cubic * s) * s) * s
    slope = linear + (square * 2.0 + cubic * (3 * s)) * s
    bend = square * 2.0 + cubic * (6 * s)
    return point, slope, bend


@inlined
def _nearest_share(gates: Array, course: Record, index: int, pos: Vec) -> float:
    share = 0.0
    least = np.inf
    for step in range(_SEARCH_POINTS + 1):
        distance = norm(_evaluate(gates, course, index, step / _SEARCH_POINTS)[0] - pos)
        if distance < least:
            share = step / _SEARCH_POINTS
            least = distance
    for _ in range(2):
        point, slope, _bend = _evaluate(gates, course, index, share)
        share = clip(share + dot(pos - point, slope) / (dot(slope, slope) + 1e-3), 0.0, 1.0)
    return share


@inlined
def _curvature(gates: Array, course: Record, index: int, share: float) -> Vec:
    _, slope, bend = _evaluate(gates, course, index, share)
    return (bend - unit(slope) * dot(bend, unit(slope))) * (1 / (dot(slope, slope) + 1e-3))


@kernel
def observe(view: View) -> Array:
    """Return each drone's `FEATURES`, one vector after another, as (N, 3 × features)."""
    inputs = np.empty((len(view.states), 3 * len(FEATURES)), np.float32)
    for i, state in enumerate(view.states):
        gates = view.gates
        course = view.courses[i]
        index = view.next_gate[i]
        pos = as_vec(state.pos)
        vel = as_vec(state.vel)
        share = _nearest_share(gates, course, index, pos)
        point, slope, _ = _evaluate(gates, course, index, share)
        along = unit(slope)
        side = unit(cross(along, vec(0.0, 0.0, 1.0)) + as_vec(gates[index].across) * 1e-3)
        up = cross(side, along)
        error = limit(point - pos, _MAX_ERROR_M)
        speed = dot(vel, along)
        pace = max(speed, 3.0) / (norm(slope) + 1e-3)  # This share of a leg is flown in a second.
        mean_curvature = 1e-3
        for step in range(_BEND_POINTS):
            ahead = share + pace * _BEND_AHEAD_S * step / (_BEND_POINTS - 1)
            mean_curvature += norm(_curvature(gates, course, index, ahead)) / _BEND_POINTS
        features = (
            along,
            along * (-0.1 * speed),
            along * (-0.1 * max(speed - (_BEND_M_S2 / mean_curvature) ** 0.5, -3.0)),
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
