"""Bend an aid's velocity round whatever is in its way. Policies get no such help."""

import math

from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined
from tracks.base.vectors import Vec, as_vec, cross, dot, norm, unit, vec
from tracks.boxes import box_surface
from tracks.distance import solids, surface_of
from tracks.geometry import is_near, locate, nearby
from tracks.passes import skips_ahead, stands_for_frame
from tracks.scenery import next_obstacle
from tracks.surface import Surface
from tracks.track import PAD_RADIUS_M

_KEEP_OFF_M = 0.25
_KEEP_OFF_NEXT_GATE_M = 0.1
_APPROACH_PER_M = 1.5
"""The drone may approach a surface at this speed for each metre of gap."""
_RETREAT_PER_M = 4.0
"""It backs off at this speed for each metre by which it is too near."""
_SENSING_M = 6.0
_REACTION_S = 0.35
_BRAKING_M_S2 = 10.0
_SWERVE_ABOVE_M_S = 5.0
_SWERVE_PER_SPEED = 1.2


@inlined
def _kept_off(wanted: Vec, vel: Vec, surface: Surface, keep_m: float) -> Vec:
    """Approach a surface no faster than the gap allows, and slide along it instead."""
    distance, normal = surface
    gap = distance - keep_m + min(dot(vel, normal), 0.0) * _REACTION_S
    excess = -dot(wanted, normal) - gap * (_APPROACH_PER_M if gap > 0 else _RETREAT_PER_M)
    if excess <= 0:
        return wanted
    along = wanted - normal * dot(wanted, normal)
    if norm(along) < 0.3 * excess:  # It is head on, so any way round will do.
        wanted = wanted + unit(cross(normal, vec(0.1, 0.2, 1.0))) * (0.5 * excess)
    return wanted + normal * excess


@inlined
def braking_path(vel: Vec) -> Vec:
    """Return how far a drone goes before an aid can stop it."""
    return vel * (_REACTION_S + norm(vel) / (2 * _BRAKING_M_S2))


@inlined
def _swerve(gate: Record, pos: Vec, vel: Vec, radius: float) -> Vec:
    """Return a sideways velocity, if braking alone would not keep the drone out of this gate."""
    before = locate(gate, pos)
    after = locate(gate, pos + braking_path(vel))
    if before.y < 0 < after.y:
        at = before + (after - before) * (before.y / (before.y - after.y))
        if norm(at) < gate.bounding_radius + radius:
            return as_vec(gate.across) * math.copysign(_SWERVE_PER_SPEED * norm(vel), at.x)
    return vec(0.0, 0.0, 0.0)


@inlined
def kept_clear(
    wanted: Vec,
    state: Record,
    gates: Array,
    scenery: Array,
    course: Record,
    next_gate: int,
    radius: float,
) -> Vec:
    """Return the wanted velocity, changed as little as will keep the drone off every solid.

    The opening of a gate counts as solid if crossing it would forfeit the next.
    """
    pos = as_vec(state.pos)
    vel = as_vec(state.vel)
    swerving = norm(vel) > _SWERVE_ABOVE_M_S and locate(gates[next_gate], pos).y > 0
    frames = nearby(gates, course, next_gate, pos, norm(braking_path(vel)) + _SENSING_M)
    for solid in solids(frames):
        keep_m = _KEEP_OFF_M
        is_closed = solid < frames.stop and skips_ahead(gates, course, next_gate, solid)
        if solid < frames.stop:
            if is_closed and swerving:
                wanted = wanted + _swerve(gates[solid], pos, vel, radius)
            is_sensed = is_near(gates[solid], pos, _SENSING_M)
            if not (is_sensed and stands_for_frame(gates, frames, next_gate, solid)):
                continue
            if solid == next_gate:
                keep_m = _KEEP_OFF_NEXT_GATE_M
        surface = surface_of(gates, course, frames, solid, pos, is_closed)
        wanted = _kept_off(wanted, vel, surface, radius + keep_m)

    stop = course.first_node + course.node_count
    node = next_obstacle(scenery, course.first_node, stop, pos, pos, _SENSING_M)
    while node < stop:
        wanted = _kept_off(wanted, vel, box_surface(scenery[node].box, pos), radius + _KEEP_OFF_M)
        node = next_obstacle(scenery, node + 1, stop, pos, pos, _SENSING_M)

    to_pad = as_vec(course.pad) - pos
    if to_pad.z > -0.01 and math.hypot(to_pad.x, to_pad.y) < PAD_RADIUS_M + radius:
        return _kept_off(wanted, vel, Surface(to_pad.z, vec(0.0, 0.0, -1.0)), radius)
    return wanted
