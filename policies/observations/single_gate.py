"""What the paper's policies see: position and velocity in the next gate's heading frame."""

import numpy as np

from policies.controller import View
from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined, kernel
from tracks.base.vectors import as_vec, put, times, vec
from tracks.geometry import from_heading, to_heading
from tracks.track import OPENING_M

LOW = np.array([-6.0, -12.5, -3.0, -7.5, -5.0, -5.0], np.float32)
HIGH = np.array([6.0, 0.0, 3.0, 7.5, 15.0, 5.0], np.float32)
"""The HJB problem is solved in this box of x, y, z, vx, vy and vz."""
_UPRIGHT_COSINE = 0.9
_TYPICAL_GATE_STATE = np.array([2, 5, 1, 4, 8, 3], np.float32)


@kernel
def gate_states(view: View) -> Array:
    """Return (N, 6) x, y, z, vx, vy and vz. In front of the gate, y is negative."""
    states = np.empty((len(view.states), 6), np.float32)
    for i, state in enumerate(view.states):
        gate = view.gates[view.next_gate[i]]
        put(states[i], to_heading(gate, as_vec(state.pos) - as_vec(gate.centre)))
        put(states[i], to_heading(gate, as_vec(state.vel)), 3)
    return states


@inlined
def _scale(gate: Record, axis: int) -> float:
    return float(max(OPENING_M / 2 / gate.half_size[axis], 1.0))


@kernel
def rescaled_states(view: View) -> Array:
    """Return `gate_states`, with x, z, vx and vz scaled as if the opening had the nominal size.

    Only a smaller opening is rescaled. The nominal line fits through a larger one as it is, and
    would stray toward the floor if it were stretched.
    """
    states = gate_states(view)
    for i, index in enumerate(view.next_gate):
        for axis in (0, 2):
            states[i, axis] *= _scale(view.gates[index], axis)
            states[i, axis + 3] *= _scale(view.gates[index], axis)
    return states


@kernel
def slopes_in_world(view: View, slopes: Array) -> Array:
    """Turn (N, 6) slopes by the `rescaled_states` into slopes by world position and velocity."""
    world = np.empty_like(slopes)
    for i, index in enumerate(view.next_gate):
        gate = view.gates[index]
        scales = vec(_scale(gate, 0), 1.0, _scale(gate, 2))
        for first in (0, 3):
            put(world[i], from_heading(gate, times(as_vec(slopes[i, first:]), scales)), first)
    return world


def scale_gate_states(states: Array) -> Array:
    """Return (N, 6) gate states as a network's inputs, each of order one."""
    return np.asarray(states / _TYPICAL_GATE_STATE)


def observe(view: View) -> Array:
    """Return the (N, 6) inputs of the paper's networks."""
    return scale_gate_states(rescaled_states(view))


@kernel
def to_world(view: View, vectors: Array) -> Array:
    """Turn (N, 3) vectors from each drone's heading frame into world axes."""
    world = np.empty((len(vectors), 3), np.float32)
    for i, index in enumerate(view.next_gate):
        put(world[i], from_heading(view.gates[index], as_vec(vectors[i])))
    return world


@inlined
def is_upright(gate: Record) -> bool:
    """Return whether the gate is upright enough for a policy that knows only its heading."""
    return bool(abs(gate.down[2]) > _UPRIGHT_COSINE)


def in_box(view: View) -> Array:
    """Return whether each drone is in the box of an upright gate, at whatever velocity."""
    return _in_box(view, gate_states(view))


@kernel
def _in_box(view: View, states: Array) -> Array:
    inside = np.empty(len(states), np.bool_)
    for i, index in enumerate(view.next_gate):
        inside[i] = is_upright(view.gates[index])
        for axis in range(3):
            inside[i] &= LOW[axis] <= states[i, axis] <= HIGH[axis]
    return inside
