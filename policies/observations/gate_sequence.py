"""The observation `gate_sequence`: three gates, nearby frames, floor, ceiling and the attitude.

Directions are in the next gate's heading frame, as its action is. Every input is of order one
however long the leg, so that a policy meets no distance that it has not trained on. Some inputs
are products and ratios of others, which a small network is slow to find for itself.

Each `_encode` function writes its inputs from the place `at` on, and returns the next free place.
"""

import numpy as np

from policies.controller import View
from policies.drone import drag_force
from policies.observations.axes import Axes, heading_axes, into
from policies.observations.scales import closeness, put_number, put_vector, squashed, tightness
from policies.state import thrust_axis
from tracks.base.arrays import Array, Record
from tracks.base.jit import f32, inlined, kernel
from tracks.base.vectors import Vec, as_quat, as_vec, clip, cross, dot, norm, rotate, unit, vec
from tracks.distance import CEILING, FLOOR, FRAMES, nearest_surface
from tracks.geometry import from_gate, locate, nearby, to_gate

SIZE = 88
"""This is the number of inputs. Trained networks depend on their order, which a test pins."""

_LATER_GATE_SIZE = 10
_FRAME_RANGE_M = 2.0
_FRAME_FORESIGHT_S = 0.2
_PATH_FORESIGHT_S = 1.2
_BERTH_M = 1.5


@inlined
def _encode_motion(inputs: Array, at: int, axes: Axes, state: Record, drone: Record) -> int:
    """Encode the velocity, the thrust axis and its motion, the drag and the speed."""
    quat = as_quat(state.quat)
    vel = as_vec(state.vel)
    up = vec(0.0, 0.0, -1.0)
    axis_rate = rotate(quat, cross(as_vec(state.rates), up))
    drag_acc = drag_force(drone, quat, vel) * (f32(1) / drone.mass)
    at = put_vector(inputs, at, into(axes, vel) * 0.15)
    at = put_vector(inputs, at, (into(axes, thrust_axis(state)) - up) * 1.5)
    at = put_vector(inputs, at, into(axes, axis_rate) * 0.25)
    at = put_vector(inputs, at, squashed(into(axes, drag_acc), 6.0))
    return put_number(inputs, at, closeness(norm(vel), 4.0))


@inlined
def _encode_planes(
    inputs: Array, at: int, pos: Vec, vel: Vec, gates: Array, course: Record, radius: float
) -> int:
    """Encode the floor and the ceiling: now, and were the drone to coast for half a second."""
    below = nearest_surface(gates, course, range(0), pos, np.inf, FLOOR).distance
    above = nearest_surface(gates, course, range(0), pos, np.inf, CEILING).distance
    at = put_number(inputs, at, closeness(below - radius, 1.0))
    at = put_number(inputs, at, closeness(above - radius, 1.0))
    at = put_number(inputs, at, closeness(below - 0.5 * vel.z + 1, 1.0))
    return put_number(inputs, at, closeness(above + 0.5 * vel.z + 1, 1.0))


@inlined
def _encode_next_gate(
    inputs: Array, at: int, axes: Axes, pos: Vec, vel: Vec, gate: Record, radius: float
) -> int:
    """Encode where the next gate is, how it faces, and how well the drone is aimed at it."""
    to_centre = into(axes, as_vec(gate.centre) - pos)
    at = put_vector(inputs, at, squashed(to_centre, 2.0))
    at = put_vector(inputs, at, squashed(to_centre, 15.0))
    at = put_vector(inputs, at, into(axes, as_vec(gate.normal)))

    # The offset from the gate's axis is taken now, and at its plane were the drone to coast.
    local = locate(gate, pos)
    local_vel = to_gate(gate, vel)
    arrival_s = clip(-local.y / max(local_vel.y, f32(1)), 0.0, 1.5)
    offset = vec(local.x, 0.0, local.z)
    miss = offset + vec(local_vel.x, 0.0, local_vel.z) * arrival_s
    tight_x = tightness(gate.half_size[0], radius)
    tight_z = tightness(gate.half_size[2], radius)
    miss = vec(miss.x * tight_x, 0.0, miss.z * tight_z)
    approach = vec(2 * local.y / (abs(local.y) + 2), 0.15 * local_vel.y, 1.5 * arrival_s)
    at = put_vector(inputs, at, squashed(into(axes, from_gate(gate, offset)), 1.0))
    at = put_vector(inputs, at, squashed(into(axes, from_gate(gate, miss)), 1.0))
    at = put_vector(inputs, at, approach)
    at = put_vector(inputs, at, vec(tight_x, tight_z, abs(gate.across[2])))
    return put_number(inputs, at, 1.5 * dot(unit(local), vec(0.0, 1.0, 0.0)) + 1)


@inlined
def _encode_later_gate(
    inputs: Array, at: int, axes: Axes, before: Record, later: Record, radius: float
) -> int:
    """Encode the leg from `before` to `later`, and the turns at both its ends."""
    leg = as_vec(later.centre) - as_vec(before.centre)
    at = put_vector(inputs, at, squashed(into(axes, leg), 4.0))
    at = put_vector(inputs, at, into(axes, as_vec(later.normal)))
    at = put_number(inputs, at, closeness(norm(leg), 8.0))
    at = put_number(inputs, at, tightness(min(later.half_size[0], later.half_size[2]), radius))
    at = put_number(inputs, at, 2 - 2 * dot(unit(leg), as_vec(before.normal)))
    return put_number(inputs, at, 2 - 2 * dot(unit(leg), as_vec(later.normal)))


@inlined
def _acceleration_to(pos: Vec, vel: Vec, gate: Record, time_s: float) -> Vec:
    """Return the constant acceleration that would reach the gate's centre at that time."""
    return (as_vec(gate.centre) - pos - vel * time_s) * (f32(2) / f32(time_s) ** 2)


@inlined
def _encode_acceleration(inputs: Array, at: int, axes: Axes, acc: Vec) -> int:
    gentleness = closeness(norm(acc), 10.0)
    at = put_vector(inputs, at, into(axes, acc) * (gentleness * f32(0.1)))
    return put_number(inputs, at, f32(2) - gentleness)


@inlined
def _encode_bends(
    inputs: Array,
    at: int,
    axes: Axes,
    pos: Vec,
    vel: Vec,
    gate: Record,
    second: Record,
    third: Record,
) -> int:
    """Encode how hard the path through the coming gates bends, at the present speed."""
    pace = f32(1) / max(norm(vel), f32(4))
    soon = f32(0.1)
    first_s = norm(as_vec(gate.centre) - pos) * pace
    second_s = norm(as_vec(second.centre) - as_vec(gate.centre)) * pace
    third_s = norm(as_vec(third.centre) - as_vec(second.centre)) * pace
    to_first = _acceleration_to(pos, vel, gate, max(first_s, soon))
    to_second = _acceleration_to(pos, vel, second, max(first_s + second_s, soon))
    to_third = _acceleration_to(pos, vel, third, max(first_s + second_s + third_s, soon))
    # A cubic through the first two gates would begin with this acceleration.
    to_both = to_first + (to_first - to_second) * (first_s / max(second_s, soon))
    at = _encode_acceleration(inputs, at, axes, to_first)
    at = _encode_acceleration(inputs, at, axes, to_second)
    at = _encode_acceleration(inputs, at, axes, to_third)
    return _encode_acceleration(inputs, at, axes, to_both)


@inlined
def _encode_frame(
    inputs: Array, at: int, axes: Axes, gates: Array, course: Record, index: int, point: Vec
) -> int:
    """Encode the way off the nearest frame, which grows from nothing as that comes near."""
    frames = nearby(gates, course, index, point, _FRAME_RANGE_M)
    distance, normal = nearest_surface(gates, course, frames, point, _FRAME_RANGE_M, FRAMES)
    nearness = (f32(_FRAME_RANGE_M) - distance) ** 2 * f32(0.6)
    weight = nearness * distance / (distance + f32(0.05))
    at = put_vector(inputs, at, into(axes, normal) * weight)
    return put_number(inputs, at, nearness)


@inlined
def _encode_gate_in_the_way(
    inputs: Array, at: int, axes: Axes, pos: Vec, vel: Vec, gates: Array, course: Record, index: int
) -> int:
    """Encode the way round any other gate that stands between the drone and its next."""
    ahead = unit(vel)
    range_m = min(norm(vel) * f32(_PATH_FORESIGHT_S), norm(as_vec(gates[index].centre) - pos))
    half = range_m * f32(0.5)
    worst_overlap = urgency = f32(0)
    way_round = vec(0.0, 0.0, 0.0)
    for other in nearby(gates, course, index, pos + ahead * half, half + f32(_BERTH_M)):
        to_centre = as_vec(gates[other].centre) - pos
        along = dot(to_centre, ahead)
        if gates[other].frame != gates[index].frame and 0 < along < range_m:
            aside = ahead * along - to_centre
            overlap = min(gates[other].bounding_radius + f32(_BERTH_M) - norm(aside), f32(2))
            if overlap > worst_overlap:
                worst_overlap = overlap
                way_round = into(axes, unit(aside)) * overlap
                urgency = overlap * (f32(1) - along / range_m)
    at = put_vector(inputs, at, way_round)
    at = put_number(inputs, at, worst_overlap)
    return put_number(inputs, at, urgency)


@inlined
def encode(
    inputs: Array,
    axes: Axes,
    state: Record,
    gates: Array,
    course: Record,
    index: int,
    drone: Record,
) -> int:
    """Write one drone's inputs over zeros, and return how many there are."""
    pos = as_vec(state.pos)
    vel = as_vec(state.vel)
    radius = drone.radius
    last = course.first + course.count - 1
    gate = gates[index]
    second = gates[min(index + 1, last)]
    third = gates[min(index + 2, last)]
    at = _encode_motion(inputs, 0, axes, state, drone)
    at = _encode_planes(inputs, at, pos, vel, gates, course, radius)
    at = _encode_next_gate(inputs, at, axes, pos, vel, gate, radius)
    if index + 1 <= last:
        _encode_later_gate(inputs, at, axes, gate, second, radius)
    at += _LATER_GATE_SIZE
    if index + 2 <= last:
        _encode_later_gate(inputs, at, axes, second, third, radius)
    at += _LATER_GATE_SIZE
    at = _encode_bends(inputs, at, axes, pos, vel, gate, second, third)
    at = _encode_frame(inputs, at, axes, gates, course, index, pos)
    at = _encode_frame(inputs, at, axes, gates, course, index, pos + vel * _FRAME_FORESIGHT_S)
    return _encode_gate_in_the_way(inputs, at, axes, pos, vel, gates, course, index)


@kernel
def observe(view: View) -> Array:
    """Return (N, `SIZE`) inputs. Those for a gate past the last are zero."""
    inputs = np.zeros((len(view.states), SIZE), np.float32)
    for i, state in enumerate(view.states):
        index = view.next_gate[i]
        axes = heading_axes(view.gates[index])
        encode(inputs[i], axes, state, view.gates, view.courses[i], index, view.drone)
    return inputs
