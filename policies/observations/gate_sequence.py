"""What `lookahead` sees: three gates, nearby frames, floor, ceiling and its own attitude.

Directions are in the next gate's heading frame, as its action is. Every input is of order one
however long the leg, so that a policy meets no distance that it has not trained on. Some inputs
are products and ratios of others, which a small network is slow to find for itself.
"""

import numpy as np

from policies.controller import View
from policies.drone import drag_force
from tracks.base.arrays import Array, Record
from tracks.base.jit import f32, inlined, kernel
from tracks.base.vectors import Vec, as_quat, as_vec, clip, cross, dot, norm, put, rotate, unit, vec
from tracks.geometry import from_gate, locate, nearby, off_frames, to_gate, to_heading
from tracks.track import DRONE_RADIUS_M

SIZE = 88
_FRAME_RANGE_M = 2.0
_FRAME_FORESIGHT_S = 0.2
_PATH_FORESIGHT_S, _BERTH_M = 1.2, 1.5


@inlined
def _squashed(v: Vec, scale: float) -> Vec:
    """Linear well below `scale`, and never longer than two."""
    return v * (f32(2) / (norm(v) + f32(scale)))


@inlined
def _closeness(distance: float, scale: float) -> float:
    return f32(2 * scale) / (max(f32(distance), f32(0)) + f32(scale))


@inlined
def _tightness(half_size: float) -> float:
    return f32(0.5) / max(half_size - f32(DRONE_RADIUS_M), f32(0.25))


@inlined
def _encode_self(inputs: Array, state: Record, gate: Record, course: Record) -> None:
    """17 inputs."""
    quat, vel, up = as_quat(state.quat), as_vec(state.vel), vec(0.0, 0.0, -1.0)
    put(inputs, to_heading(gate, vel) * 0.15, 0)
    put(inputs, (to_heading(gate, rotate(quat, up)) - up) * 1.5, 3)
    put(inputs, to_heading(gate, rotate(quat, cross(as_vec(state.rates), up))) * 0.25, 6)
    put(inputs, _squashed(to_heading(gate, drag_force(quat, vel)), 6.0), 9)
    inputs[12] = _closeness(norm(vel), 4.0)
    # The floor and the ceiling: now, and were the drone to coast for half a second.
    below, above = course.floor - state.pos[2], state.pos[2] - course.ceiling
    inputs[13] = _closeness(below - DRONE_RADIUS_M, 1.0)
    inputs[14] = _closeness(above - DRONE_RADIUS_M, 1.0)
    inputs[15] = _closeness(below - 0.5 * vel.z + 1, 1.0)
    inputs[16] = _closeness(above + 0.5 * vel.z + 1, 1.0)


@inlined
def _encode_next_gate(inputs: Array, pos: Vec, vel: Vec, gate: Record) -> None:
    """22 inputs."""
    to_centre = to_heading(gate, as_vec(gate.centre) - pos)
    put(inputs, _squashed(to_centre, 2.0), 0)
    put(inputs, _squashed(to_centre, 15.0), 3)
    put(inputs, to_heading(gate, as_vec(gate.normal)), 6)

    # The offset from the gate's axis: now, and at its plane were the drone to coast.
    local, local_vel = locate(gate, pos), to_gate(gate, vel)
    eta = clip(-local.y / max(local_vel.y, f32(1)), 0.0, 1.5)
    offset = vec(local.x, 0.0, local.z)
    miss = offset + vec(local_vel.x, 0.0, local_vel.z) * eta
    tight_x, tight_z = _tightness(gate.half_size[0]), _tightness(gate.half_size[2])
    miss = vec(miss.x * tight_x, 0.0, miss.z * tight_z)
    put(inputs, _squashed(to_heading(gate, from_gate(gate, offset)), 1.0), 9)
    put(inputs, _squashed(to_heading(gate, from_gate(gate, miss)), 1.0), 12)
    put(inputs, vec(2 * local.y / (abs(local.y) + 2), 0.15 * local_vel.y, 1.5 * eta), 15)
    put(inputs, vec(tight_x, tight_z, abs(gate.across[2])), 18)
    inputs[21] = 1.5 * dot(unit(local), vec(0.0, 1.0, 0.0)) + 1


@inlined
def _encode_later_gate(inputs: Array, gate: Record, before: Record, later: Record) -> None:
    """10 inputs."""
    leg = as_vec(later.centre) - as_vec(before.centre)
    put(inputs, _squashed(to_heading(gate, leg), 4.0), 0)
    put(inputs, to_heading(gate, as_vec(later.normal)), 3)
    inputs[6] = _closeness(norm(leg), 8.0)
    inputs[7] = _tightness(min(later.half_size[0], later.half_size[2]))
    inputs[8] = 2 - 2 * dot(unit(leg), as_vec(before.normal))
    inputs[9] = 2 - 2 * dot(unit(leg), as_vec(later.normal))


@inlined
def _swerve(pos: Vec, vel: Vec, gate: Record, time_s: float) -> Vec:
    """The constant acceleration that would put the drone at the gate's centre at that time."""
    return (as_vec(gate.centre) - pos - vel * time_s) * (f32(2) / f32(time_s) ** 2)


@inlined
def _encode_swerve(inputs: Array, gate: Record, swerve: Vec) -> None:
    """4 inputs."""
    closeness = _closeness(norm(swerve), 10.0)
    put(inputs, to_heading(gate, swerve) * (closeness * f32(0.1)), 0)
    inputs[3] = f32(2) - closeness


@inlined
def _encode_bends(
    inputs: Array, pos: Vec, vel: Vec, gate: Record, second: Record, third: Record
) -> None:
    """16 inputs: how hard the path through the coming gates bends, at the present speed."""
    pace = f32(1) / max(norm(vel), f32(4))
    soon = f32(0.1)
    first_s = norm(as_vec(gate.centre) - pos) * pace
    second_s = norm(as_vec(second.centre) - as_vec(gate.centre)) * pace
    third_s = norm(as_vec(third.centre) - as_vec(second.centre)) * pace
    to_first = _swerve(pos, vel, gate, max(first_s, soon))
    to_second = _swerve(pos, vel, second, max(first_s + second_s, soon))
    to_third = _swerve(pos, vel, third, max(first_s + second_s + third_s, soon))
    # A cubic through the first two gates would begin with this acceleration.
    to_both = to_first + (to_first - to_second) * (first_s / max(second_s, soon))
    _encode_swerve(inputs[0:], gate, to_first)
    _encode_swerve(inputs[4:], gate, to_second)
    _encode_swerve(inputs[8:], gate, to_third)
    _encode_swerve(inputs[12:], gate, to_both)


@inlined
def _encode_frame(inputs: Array, gates: Array, course: Record, index: int, point: Vec) -> None:
    """4 inputs: the way off the nearest frame, growing from nothing as it comes near."""
    offset = off_frames(
        gates, nearby(gates, course, index, point, _FRAME_RANGE_M), point, _FRAME_RANGE_M
    )
    distance = norm(offset)
    nearness = (f32(_FRAME_RANGE_M) - distance) ** 2 * f32(0.6)
    put(inputs, to_heading(gates[index], offset) * (nearness / (distance + f32(0.05))), 0)
    inputs[3] = nearness


@inlined
def _encode_obstacle(
    inputs: Array, pos: Vec, vel: Vec, gates: Array, course: Record, index: int
) -> None:
    """5 inputs: the way round any other gate that stands between the drone and its next."""
    ahead = unit(vel)
    reach = min(norm(vel) * f32(_PATH_FORESIGHT_S), norm(as_vec(gates[index].centre) - pos))
    half = reach * f32(0.5)
    for other in nearby(gates, course, index, pos + ahead * half, half + f32(_BERTH_M)):
        to_centre = as_vec(gates[other].centre) - pos
        along = dot(to_centre, ahead)
        if other != index and 0 < along < reach:
            aside = ahead * along - to_centre
            overlap = min(gates[other].bounding_radius + f32(_BERTH_M) - norm(aside), f32(2))
            if overlap > inputs[3]:
                put(inputs, to_heading(gates[index], unit(aside)) * overlap, 0)
                inputs[3], inputs[4] = overlap, overlap * (1 - along / reach)


@inlined
def _encode_all(inputs: Array, state: Record, gates: Array, course: Record, index: int) -> None:
    last, pos, vel = course.first + course.count - 1, as_vec(state.pos), as_vec(state.vel)
    gate, second, third = gates[index], gates[min(index + 1, last)], gates[min(index + 2, last)]
    _encode_self(inputs[0:], state, gate, course)
    _encode_next_gate(inputs[17:], pos, vel, gate)
    if index + 1 <= last:
        _encode_later_gate(inputs[39:], gate, gate, second)
    if index + 2 <= last:
        _encode_later_gate(inputs[49:], gate, second, third)
    _encode_bends(inputs[59:], pos, vel, gate, second, third)
    _encode_frame(inputs[75:], gates, course, index, pos)
    _encode_frame(inputs[79:], gates, course, index, pos + vel * _FRAME_FORESIGHT_S)
    _encode_obstacle(inputs[83:], pos, vel, gates, course, index)


@kernel
def observe(view: View) -> Array:
    """(N, `SIZE`) inputs. Those for a gate past the last are zero."""
    inputs = np.zeros((len(view.states), SIZE), np.float32)
    for i, state in enumerate(view.states):
        _encode_all(inputs[i, :SIZE], state, view.gates, view.courses[i], view.next_gate[i])
    return inputs
