"""The observation `gate_sequence`: three gates, nearby frames, floor, ceiling and the attitude.

Directions are in the next gate's heading frame, as its action is. Every input is of order one
however long the leg, so that a policy meets no distance that it has not trained on. Some inputs
are products and ratios of others, which a small network is slow to find for itself.

Each `_encode` function writes its inputs from the place `at` on, and returns the next free place.
"""

from typing import NamedTuple

import numpy as np

from policies.controller import View
from policies.drone import drag_force
from policies.observations.axes import Axes, heading_axes, into
from policies.observations.lanes import (
    LANES,
    as_numbers,
    fill,
    from_lanes,
    gate_in,
    holds_all_within,
    nearest_of,
    planes_in,
    state_in,
    tile_with,
)
from policies.observations.scales import closeness, put_number, put_vector, squashed, tightness
from policies.state import thrust_axis
from tracks.base.arrays import Array, Record
from tracks.base.jit import SQUARE, f32, inlined, kernel
from tracks.base.vectors import Vec, as_quat, as_vec, clip, cross, dot, norm, rotate, unit, vec
from tracks.distance import ceiling_surface, floor_surface, nearest_frame
from tracks.geometry import around, from_gate, locate, to_gate
from tracks.surface import Surface

SIZE = 88
"""This is the number of inputs. Trained networks depend on their order, which a test pins."""

_WAY_SIZE = 75
"""So many inputs come before those of what is nearby."""
_TILE = tile_with(("inputs", "f4", (SIZE, LANES)), ("search_radius", "f4", (LANES,)))
_LATER_GATE_SIZE = 10
_FRAME_RANGE_M = 2.0
_FRAME_FORESIGHT_S = 0.2
_PATH_FORESIGHT_S = 1.2
_BERTH_M = 1.5


class _Obstruction(NamedTuple):
    """How a gate stands in a drone's way: the direction round it, by how much, and how soon."""

    way_round: Vec
    overlap: float
    urgency: float


class _Model(NamedTuple):
    """These are the drone's parameters that matter here, in a form that stays in registers."""

    mass: float
    drag: Vec
    radius: float


_CLEAR = _Obstruction(vec(0.0, 0.0, 0.0), f32(0), f32(0))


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
    inputs: Array, at: int, pos: Vec, vel: Vec, course: Record, radius: float
) -> int:
    """Encode the floor and the ceiling: now, and were the drone to coast for half a second."""
    below = floor_surface(course, pos).distance
    above = ceiling_surface(course, pos).distance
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
def _encode_frame(inputs: Array, at: int, axes: Axes, nearest: Surface) -> int:
    """Encode the way off the nearest frame, which grows from nothing as that comes near."""
    distance = min(nearest.distance, f32(_FRAME_RANGE_M))
    nearness = (f32(_FRAME_RANGE_M) - distance) ** 2 * f32(0.6)
    weight = nearness * distance / (distance + f32(0.05))
    at = put_vector(inputs, at, into(axes, nearest.normal) * weight)
    return put_number(inputs, at, nearness)


@inlined
def _path_ahead_m(pos: Vec, vel: Vec, gate: Record) -> float:
    """Return how far along its velocity a drone looks for a gate that is in its way."""
    return min(norm(vel) * f32(_PATH_FORESIGHT_S), norm(as_vec(gate.centre) - pos))


@inlined
def _worse(worst: _Obstruction, other: Record, pos: Vec, vel: Vec, gate: Record) -> _Obstruction:
    """Return how `other` stands between the drone and its next gate, if that is the worst yet."""
    ahead = unit(vel)
    range_m = _path_ahead_m(pos, vel, gate)
    to_centre = as_vec(other.centre) - pos
    along = dot(to_centre, ahead)
    if other.frame != gate.frame and 0 < along < range_m:
        aside = ahead * along - to_centre
        overlap = min(other.bounding_radius + f32(_BERTH_M) - norm(aside), f32(2))
        if overlap > worst.overlap:
            return _Obstruction(unit(aside), overlap, overlap * (f32(1) - along / range_m))
    return worst


@inlined
def _encode_nearby(
    inputs: Array, axes: Axes, now: Surface, soon: Surface, worst: _Obstruction
) -> int:
    """Encode the nearest frame now and soon, and the way round the gate that is most in the way."""
    at = _encode_frame(inputs, _WAY_SIZE, axes, now)
    at = _encode_frame(inputs, at, axes, soon)
    at = put_vector(inputs, at, into(axes, worst.way_round) * worst.overlap)
    at = put_number(inputs, at, worst.overlap)
    return put_number(inputs, at, worst.urgency)


@inlined
def _encode_way(
    inputs: Array,
    axes: Axes,
    state: Record,
    coming: tuple[Record, Record, Record],
    gates_left: int,
    course: Record,
    drone: Record,
) -> int:
    """Encode the drone and its coming gates. This searches for nothing, so it vectorises."""
    pos = as_vec(state.pos)
    vel = as_vec(state.vel)
    radius = drone.radius
    gate, second, third = coming
    at = _encode_motion(inputs, 0, axes, state, drone)
    at = _encode_planes(inputs, at, pos, vel, course, radius)
    at = _encode_next_gate(inputs, at, axes, pos, vel, gate, radius)
    if gates_left >= 1:
        _encode_later_gate(inputs, at, axes, gate, second, radius)
    at += _LATER_GATE_SIZE
    if gates_left >= 2:
        _encode_later_gate(inputs, at, axes, second, third, radius)
    at += _LATER_GATE_SIZE
    return _encode_bends(inputs, at, axes, pos, vel, gate, second, third)


@inlined
def _encode_among(
    inputs: Array,
    axes: Axes,
    state: Record,
    gates: Array,
    frames: range,
    index: int,
) -> int:
    """Search these frames, and encode what is nearby."""
    pos = as_vec(state.pos)
    vel = as_vec(state.vel)
    coasted = pos + vel * _FRAME_FORESIGHT_S
    now = nearest_frame(gates, frames, pos, _FRAME_RANGE_M)
    soon = nearest_frame(gates, frames, coasted, _FRAME_RANGE_M)
    worst = _CLEAR
    for other in frames:
        worst = _worse(worst, gates[other], pos, vel, gates[index])
    return _encode_nearby(inputs, axes, now, soon, worst)


@inlined
def _encode_neighbours(
    inputs: Array, axes: Axes, state: Record, left: Record, gate: Record, second: Record
) -> int:
    """Do what `_encode_among` does for three frames. It has no loop, so it vectorises."""
    pos = as_vec(state.pos)
    vel = as_vec(state.vel)
    now = nearest_of(left, gate, second, pos)
    soon = nearest_of(left, gate, second, pos + vel * _FRAME_FORESIGHT_S)
    worst = _worse(_worse(_CLEAR, left, pos, vel, gate), second, pos, vel, gate)
    return _encode_nearby(inputs, axes, now, soon, worst)


@inlined
def _search_radius(state: Record, gate: Record) -> float:
    """Return how far from the next gate's centre a frame can matter to `_encode_nearby`."""
    pos = as_vec(state.pos)
    vel = as_vec(state.vel)
    offset = pos - as_vec(gate.centre)
    half = _path_ahead_m(pos, vel, gate) * f32(0.5)
    for_frames = max(norm(offset), norm(offset + vel * _FRAME_FORESIGHT_S))
    for_path = norm(offset + unit(vel) * half) + half
    return max(for_frames + f32(_FRAME_RANGE_M), for_path + f32(_BERTH_M))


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
    last = course.first + course.count - 1
    gate = gates[index]
    coming = (gate, gates[min(index + 1, last)], gates[min(index + 2, last)])
    _encode_way(inputs, axes, state, coming, last - index, course, drone)
    frames = around(gates, course, index, _search_radius(state, gate))
    return _encode_among(inputs, axes, state, gates, frames, index)


@inlined
def _encode_lanes(tile: Record, lanes: int, drone: Record) -> None:
    """Encode each lane, as if only the next gate and its two neighbours could be near."""
    model = _Model(drone.mass, as_vec(drone.drag), drone.radius)
    tile.inputs[:] = 0
    for lane in range(lanes):
        state = state_in(tile, lane)
        gate = gate_in(tile, 0, lane)
        coming = (gate, gate_in(tile, 1, lane), gate_in(tile, 2, lane))
        inputs = tile.inputs[:, lane]
        axes = heading_axes(gate)
        _encode_way(
            inputs, axes, state, coming, tile.gates_left[lane], planes_in(tile, lane), model
        )
        _encode_neighbours(inputs, axes, state, gate_in(tile, -1, lane), gate, coming[1])
        tile.search_radius[lane] = _search_radius(state, gate)


@inlined
def _look_further(inputs: Array, view: View, drone: int, search_radius: float) -> None:
    """Encode what is nearby again, among all the frames within the radius."""
    index = view.next_gate[drone]
    course = view.courses[drone]
    frames = around(view.gates, course, index, search_radius)
    axes = heading_axes(view.gates[index])
    _encode_among(inputs[drone], axes, view.states[drone], view.gates, frames, index)


@kernel
def observe(view: View) -> Array:
    """Return (N, `SIZE`) inputs. Those for a gate past the last are zero."""
    count = len(view.states)
    inputs = np.empty((count + -count % SQUARE, SIZE), np.float32)
    states = as_numbers(view.states)
    gates = as_numbers(view.gates)
    tile: Record
    for tile in np.zeros(1, _TILE):  # The loop keeps the tile's array alive.
        for first in range(0, count, LANES):
            drones = range(first, min(first + LANES, count))
            fill(tile, view, drones, states, gates)
            _encode_lanes(tile, len(drones), view.drone)
            from_lanes(tile.inputs, len(drones), inputs[first:])
            for lane, drone in enumerate(drones):
                if not holds_all_within(tile, lane, tile.search_radius[lane]):
                    _look_further(inputs, view, drone, tile.search_radius[lane])
    return inputs[:count]
