"""What `lookahead` sees: three gates, the nearest frame, floor, ceiling and its own attitude.

Directions are in the next gate's heading frame, as its action is. Every input is of order one
however long the leg, so that a policy meets no distance that it has not trained on.
"""

import numpy as np

from policies.policy import View
from tracks.geometry import from_gate, locate, off_frames, to_gate, to_heading
from tracks.jit import Array, Record, f32, inlined, kernel
from tracks.track import DRONE_RADIUS_M
from tracks.vectors import Vec, as_quat, as_vec, clip, cross, norm, put, rotate, vec

SIZE = 66
_FRAME_RANGE_M = 2.0
_FRAME_FORESIGHT_S = 0.25


@inlined
def _squashed(v: Vec, scale: float) -> Vec:
    """Linear well below `scale`, and never longer than two."""
    return v * (f32(2) / (norm(v) + f32(scale)))


@inlined
def _closeness(distance: float, scale: float) -> float:
    return f32(2 * scale) / (max(f32(distance), f32(0)) + f32(scale))


@inlined
def _see_self(inputs: Array, state: Record, gate: Record, course: Record) -> None:
    quat, up = as_quat(state.quat), vec(0.0, 0.0, -1.0)
    put(inputs, to_heading(gate, as_vec(state.vel)) * 0.15, 0)
    put(inputs, (to_heading(gate, rotate(quat, up)) - up) * 1.5, 3)
    put(inputs, to_heading(gate, rotate(quat, cross(as_vec(state.rates), up))) * 0.25, 6)
    inputs[9] = _closeness(course.floor - state.pos[2] - DRONE_RADIUS_M, 1.0)
    inputs[10] = _closeness(state.pos[2] - course.ceiling - DRONE_RADIUS_M, 1.0)
    inputs[11] = _closeness(norm(as_vec(state.vel)), 1.0)


@inlined
def _see_next_gate(inputs: Array, state: Record, gate: Record) -> None:
    to_centre = to_heading(gate, as_vec(gate.centre) - as_vec(state.pos))
    put(inputs, _squashed(to_centre, 2.0), 0)
    put(inputs, _squashed(to_centre, 15.0), 3)
    put(inputs, to_heading(gate, as_vec(gate.normal)), 6)

    # The offset from the gate's axis: now, and at its plane if the drone were to coast.
    pos, vel = locate(gate, as_vec(state.pos)), to_gate(gate, as_vec(state.vel))
    eta = clip(-pos.y / max(vel.y, f32(1)), 0.0, 1.5)
    offset = vec(pos.x, 0.0, pos.z)
    miss = offset + vec(vel.x, 0.0, vel.z) * eta
    put(inputs, _squashed(to_heading(gate, from_gate(gate, offset)), 1.0), 9)
    put(inputs, _squashed(to_heading(gate, from_gate(gate, miss)), 1.0), 12)

    free_x, free_z = gate.half_size[0] - DRONE_RADIUS_M, gate.half_size[2] - DRONE_RADIUS_M
    beyond = Vec(miss.x / f32(free_x), f32(0), miss.z / f32(free_z))
    put(inputs, _squashed(to_heading(gate, from_gate(gate, beyond)), 2.0), 15)
    put(inputs, vec(2 * pos.y / (abs(pos.y) + 2), 0.15 * vel.y, 1.5 * eta), 18)
    put(inputs, vec(0.5 / max(free_x, 0.25), 0.5 / max(free_z, 0.25), abs(gate.across[2])), 21)


@inlined
def _see_later_gate(inputs: Array, gate: Record, before: Record, later: Record) -> None:
    leg = to_heading(gate, as_vec(later.centre) - as_vec(before.centre))
    put(inputs, _squashed(leg, 4.0), 0)
    put(inputs, to_heading(gate, as_vec(later.normal)), 3)
    inputs[6] = _closeness(norm(leg), 8.0)
    inputs[7] = 0.5 / max(min(later.half_size[0], later.half_size[2]) - DRONE_RADIUS_M, 0.25)


@inlined
def _see_frame(inputs: Array, gates: Array, course: Record, gate: Record, point: Vec) -> None:
    """The way off the nearest frame of any gate, growing from nothing as it comes near."""
    offset = off_frames(gates, course, point, _FRAME_RANGE_M)
    distance = norm(offset)
    nearness = (f32(_FRAME_RANGE_M) - distance) ** 2 * f32(0.6)
    put(inputs, to_heading(gate, offset) * (nearness / (distance + f32(0.05))), 0)
    inputs[3] = nearness


@kernel
def observe(view: View) -> Array:
    """(N, `SIZE`) inputs. Those for a gate past the last are zero."""
    inputs = np.zeros((len(view.states), SIZE), np.float32)
    for i, state in enumerate(view.states):
        gates, course, index, mine = view.gates, view.courses[i], view.next_gate[i], inputs[i]
        gate, pos, vel = gates[index], as_vec(state.pos), as_vec(state.vel)
        _see_self(mine[0:12], state, gate, course)
        _see_next_gate(mine[12:36], state, gate)
        for ahead in range(1, min(3, course.first + course.count - index)):
            _see_later_gate(
                mine[28 + 8 * ahead :], gate, gates[index + ahead - 1], gates[index + ahead]
            )
        for ahead in range(3):
            point = pos + vel * (ahead * _FRAME_FORESIGHT_S / 2)
            _see_frame(mine[52 + 4 * ahead :], gates, course, gate, point)
        # The floor and the ceiling, were the drone to coast for half a second.
        mine[64] = _closeness(course.floor - (pos.z + 0.5 * vel.z) + 1, 1.0)
        mine[65] = _closeness(pos.z + 0.5 * vel.z - course.ceiling + 1, 1.0)
    return inputs
