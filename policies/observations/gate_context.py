"""What `lookahead` sees: the inputs of `gate_sequence`, and more of the gates that stand near.

A drone that turns back must miss the frame that it has just left, and among stacked or crowded
gates it must miss those that are still to come. Directions are in `leg_axes`.

Each `_encode` function writes its inputs from the place `at` on, and returns the next free place.
"""

import math

import numpy as np

from policies.controller import View
from policies.drone import GRAVITY, drag_force
from policies.observations import gate_sequence
from policies.observations.axes import Axes, into, leg_axes
from policies.observations.scales import closeness, put_number, put_vector, squashed
from policies.state import thrust_axis
from tracks.base.arrays import Array, Record
from tracks.base.jit import f32, inlined, kernel
from tracks.base.vectors import Vec, as_quat, as_vec, clip, dot, norm, unit, vec
from tracks.distance import frame_surface
from tracks.geometry import is_near, locate, nearby, to_gate
from tracks.surface import Surface, nearer

SIZE = 144
"""This is the number of inputs. Trained networks depend on their order, which a test pins."""

_NEIGHBOUR_SIZE = 12
_NEIGHBOUR_RANGE_M = 8.0
_PROBE_RANGE_M = 1.8
_PROBES_S = (0.12, 0.3, 0.55)
_BYSTANDER_RANGE_M = 3.0
_BYSTANDER_FORESIGHT_M = 14.0


@inlined
def _encode_neighbour(
    inputs: Array, at: int, axes: Axes, pos: Vec, gate: Record, weight: float
) -> int:
    """Encode a gate as an obstacle whose opening is solid too, in so far as `weight` says."""
    distance, away = frame_surface(gate, pos, True)
    local = locate(gate, pos)
    beside = math.sqrt(local.x**2 + local.z**2) - gate.bounding_radius
    at = put_vector(inputs, at, squashed(into(axes, as_vec(gate.centre) - pos), 3.0) * weight)
    at = put_vector(inputs, at, into(axes, as_vec(gate.normal)) * weight)
    at = put_vector(inputs, at, into(axes, away) * (weight * distance / (distance + f32(0.3))))
    place = squashed(vec(beside, local.y, 0.0), 1.5)
    return put_vector(inputs, at, vec(place.x, place.y, 0.4 * gate.bounding_radius) * weight)


@inlined
def _encode_if_near(inputs: Array, at: int, axes: Axes, pos: Vec, gate: Record) -> int:
    """Encode a gate as a neighbour, which fades to nothing as it gets far."""
    gap = norm(as_vec(gate.centre) - pos) - gate.bounding_radius
    weight = clip(1.5 * (1 - gap / _NEIGHBOUR_RANGE_M), 0.0, 1.0)
    return _encode_neighbour(inputs, at, axes, pos, gate, weight)


@inlined
def _encode_bystander(
    inputs: Array, at: int, axes: Axes, pos: Vec, gates: Array, course: Record, index: int
) -> int:
    """Encode the gate nearest to the straight way on, of those that are not its neighbours."""
    to_next = as_vec(gates[index].centre) - pos
    ahead = unit(to_next)
    range_m = min(norm(to_next), f32(_BYSTANDER_FORESIGHT_M))
    half = range_m * f32(0.5)
    before = gates[max(index - 1, course.first)].frame
    after = gates[min(index + 1, course.first + course.count - 1)].frame
    nearest = index
    least_gap = f32(_BYSTANDER_RANGE_M)
    for other in nearby(gates, course, index, pos + ahead * half, half + least_gap):
        if gates[other].frame not in (before, gates[index].frame, after):
            to_centre = as_vec(gates[other].centre) - pos
            along = clip(dot(to_centre, ahead), 0.0, range_m)
            gap = norm(to_centre - ahead * along) - gates[other].bounding_radius
            if gap < least_gap - f32(1e-3):  # Of one frame's passes, the first stands for all.
                nearest = other
                least_gap = gap
    weight = clip(1.5 * (1 - least_gap / _BYSTANDER_RANGE_M), 0.0, 1.0)
    return _encode_neighbour(inputs, at, axes, pos, gates[nearest], weight)


@inlined
def _encode_probe(
    inputs: Array, at: int, axes: Axes, gates: Array, course: Record, index: int, point: Vec
) -> int:
    """Encode the way off the gate nearest to a point. Only the leg's own two gates are open."""
    before = gates[max(index - 1, course.first)].frame
    nearest = Surface(f32(_PROBE_RANGE_M), vec(0.0, 0.0, 0.0))
    for other in nearby(gates, course, index, point, _PROBE_RANGE_M):
        gate = gates[other]
        if is_near(gate, point, nearest.distance):
            is_closed = gate.frame not in (before, gates[index].frame)
            nearest = nearer(nearest, frame_surface(gate, point, is_closed))
    nearness = (f32(_PROBE_RANGE_M) - nearest.distance) ** 2 * f32(0.7)
    weight = nearness * nearest.distance / (nearest.distance + f32(0.1))
    at = put_vector(inputs, at, into(axes, nearest.normal) * weight)
    return put_number(inputs, at, nearness)


@inlined
def _encode_approach(
    inputs: Array, at: int, axes: Axes, pos: Vec, vel: Vec, acc: Vec, gate: Record
) -> int:
    """Encode how near the next gate is, and where the present curve will cross its plane."""
    local = locate(gate, pos)
    local_vel = to_gate(gate, vel)
    distance = norm(local)
    arrival_s = clip(abs(local.y) / max(abs(local_vel.y), f32(1)), 0.0, 0.7)
    crossing = pos + (vel + acc * (arrival_s * f32(0.5))) * arrival_s
    at = put_vector(inputs, at, squashed(into(axes, crossing - as_vec(gate.centre)), 1.0))
    beside = math.sqrt(local.x**2 + local.z**2) - gate.bounding_radius
    at = put_number(inputs, at, 2 * beside / (abs(beside) + 1.5))
    at = put_number(inputs, at, closeness(distance / max(norm(vel), f32(2)), 0.7))
    return put_number(inputs, at, 0.15 * dot(vel, unit(as_vec(gate.centre) - pos)) - 1)


@inlined
def encode(
    inputs: Array, state: Record, gates: Array, course: Record, index: int, drone: Record
) -> int:
    """Write one drone's inputs over zeros, and return how many there are."""
    pos = as_vec(state.pos)
    vel = as_vec(state.vel)
    axes = leg_axes(gates, course, index)
    # A racing drone is nearly always at full throttle, so its attitude tells its acceleration.
    force = thrust_axis(state) * drone.max_thrust + drag_force(drone, as_quat(state.quat), vel)
    acc = force * (f32(1) / drone.mass) + vec(0.0, 0.0, GRAVITY)
    gates_left = course.first + course.count - 1 - index

    at = gate_sequence.encode(inputs, axes, state, gates, course, index, drone)
    at = _encode_approach(inputs, at, axes, pos, vel, acc, gates[index])
    at = put_number(inputs, at, index == course.first)
    at = put_number(inputs, at, gates_left == 0)
    if index > course.first:
        _encode_if_near(inputs, at, axes, pos, gates[index - 1])
    at += _NEIGHBOUR_SIZE
    if gates_left:
        _encode_if_near(inputs, at, axes, pos, gates[index + 1])
    at += _NEIGHBOUR_SIZE
    at = _encode_bystander(inputs, at, axes, pos, gates, course, index)
    for ahead_s in _PROBES_S:
        point = pos + (vel + acc * (0.5 * ahead_s)) * ahead_s
        at = _encode_probe(inputs, at, axes, gates, course, index, point)
    return at


@kernel
def observe(view: View) -> Array:
    """Return (N, `SIZE`) inputs. Those for a gate that is far or absent are zero."""
    inputs = np.zeros((len(view.states), SIZE), np.float32)
    for i, state in enumerate(view.states):
        encode(inputs[i], state, view.gates, view.courses[i], view.next_gate[i], view.drone)
    return inputs
