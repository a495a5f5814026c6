"""Bend an aid's velocity round whatever is in its way. Policies get no such help."""

import math

from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined
from tracks.base.vectors import Vec, as_vec, cross, dot, norm, unit, vec
from tracks.geometry import is_near, locate, nearby, off_frame, off_plate
from tracks.track import DRONE_RADIUS_M, PAD_RADIUS_M

_KEEP_OFF_M = 0.25
_KEEP_OFF_NEXT_GATE_M = 0.1
_APPROACH_PER_M, _RETREAT_PER_M = 1.5, 4.0
"""Speed toward a surface for each metre of gap, and away from it for each metre too near."""
_SENSING_M = 6.0
_REACTION_S, _BRAKING_M_S2 = 0.35, 10.0
_SWERVE_ABOVE_M_S, _SWERVE_PER_SPEED = 5.0, 1.2


@inlined
def _kept_off(wanted: Vec, vel: Vec, distance: float, normal: Vec, keep_m: float) -> Vec:
    """Approach a surface no faster than the gap allows, and slide along it instead."""
    gap = distance - DRONE_RADIUS_M - keep_m + min(dot(vel, normal), 0.0) * _REACTION_S
    excess = -dot(wanted, normal) - gap * (_APPROACH_PER_M if gap > 0 else _RETREAT_PER_M)
    if excess <= 0:
        return wanted
    along = wanted - normal * dot(wanted, normal)
    if norm(along) < 0.3 * excess:  # head on, so any way round will do
        wanted = wanted + unit(cross(normal, vec(0.1, 0.2, 1.0))) * (0.5 * excess)
    return wanted + normal * excess


@inlined
def braking_path(vel: Vec) -> Vec:
    """How far a drone goes before an aid can stop it."""
    return vel * (_REACTION_S + norm(vel) / (2 * _BRAKING_M_S2))


@inlined
def _swerve(gate: Record, pos: Vec, vel: Vec) -> Vec:
    """Sideways, if braking alone would not keep the drone out of this gate."""
    before, after = locate(gate, pos), locate(gate, pos + braking_path(vel))
    if before.y < 0 < after.y:
        at = before + (after - before) * (before.y / (before.y - after.y))
        if norm(at) < gate.bounding_radius + DRONE_RADIUS_M:
            return as_vec(gate.across) * math.copysign(_SWERVE_PER_SPEED * norm(vel), at.x)
    return vec(0.0, 0.0, 0.0)


@inlined
def kept_clear(wanted: Vec, state: Record, gates: Array, course: Record, next_gate: int) -> Vec:
    pos, vel = as_vec(state.pos), as_vec(state.vel)
    swerving = norm(vel) > _SWERVE_ABOVE_M_S and locate(gates[next_gate], pos).y > 0
    for index in nearby(gates, course, next_gate, pos, norm(braking_path(vel)) + _SENSING_M):
        gate = gates[index]
        if index > next_gate and swerving:
            wanted = wanted + _swerve(gate, pos, vel)
        if is_near(gate, pos, _SENSING_M):
            # Crossing a later gate would forfeit the next, so its opening counts as solid.
            offset = off_plate(gate, pos) if index > next_gate else off_frame(gate, pos)
            keep_m = _KEEP_OFF_NEXT_GATE_M if index == next_gate else _KEEP_OFF_M
            wanted = _kept_off(wanted, vel, norm(offset), unit(offset), keep_m)
    wanted = _kept_off(wanted, vel, course.floor - pos.z, vec(0.0, 0.0, -1.0), _KEEP_OFF_M)
    wanted = _kept_off(wanted, vel, pos.z - course.ceiling, vec(0.0, 0.0, 1.0), _KEEP_OFF_M)

    over_pad = as_vec(course.pad) - pos
    if over_pad.z > -0.01 and math.hypot(over_pad.x, over_pad.y) < PAD_RADIUS_M + DRONE_RADIUS_M:
        return _kept_off(wanted, vel, over_pad.z, vec(0.0, 0.0, -1.0), 0.0)
    return wanted
