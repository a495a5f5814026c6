"""What happens when a drone meets a frame, an obstacle, the floor, the ceiling or its pad."""

import math

from offline.sim.block import read, read_quat, write, write_four
from tracks.base.arrays import Array, Record
from tracks.base.jit import f32, inlined
from tracks.base.vectors import Vec, as_vec, dot, level, norm, unrotate, vec, yaw_of
from tracks.distance import EVERYTHING, PLANES, nearest_surface
from tracks.surface import nearer
from tracks.track import PAD_RADIUS_M

RESTITUTION = 0.55
_FRICTION = 0.5
_RATES_KEPT = 0.9
_LANDING_COSINE = 0.75
"""A surface within 41 degrees of square to the body's z axis can be landed on."""
_FINEST_STEP_M = 0.004
"""The path is sampled this finely, so a graze between two samples is under 0.01 mm deep."""
_CLEAR_M = 0.001
_FAR_M = 5.0


@inlined
def may_touch(block: Record, i: int) -> bool:
    """Return whether the drone has left the free space that was last found around it."""
    strayed = read(block.pos, i) - read(block.anchor, i)
    z = block.pos[2, i]
    has_left = dot(strayed, strayed) > block.clearance[i] * block.clearance[i]
    return bool(has_left | (z < block.top[i]) | (z > block.bottom[i]))


@inlined
def _stop_at(block: Record, i: int, point: Vec, vel: Vec, rates: Vec) -> None:
    write(block.pos, i, point)
    write(block.anchor, i, point)
    write(block.vel, i, vel)
    write(block.rates, i, rates)
    write(block.acc, i, vec(0.0, 0.0, 0.0))
    write(block.ang_acc, i, vec(0.0, 0.0, 0.0))
    block.clearance[i] = 0


@inlined
def _land(block: Record, i: int, point: Vec) -> None:
    _stop_at(block, i, point, vec(0.0, 0.0, 0.0), vec(0.0, 0.0, 0.0))
    write_four(block.quat, i, level(yaw_of(read_quat(block.quat, i))))
    block.landed[i] = 1


@inlined
def _hit(block: Record, i: int, clear_point: Vec, normal: Vec) -> None:
    """Respond as AirSim does to a centred hit, which every hit on a sphere is."""
    block.contacts[i] += 1
    write(block.contact_normal, i, normal)
    vel = read(block.vel, i)
    square_on = abs(unrotate(read_quat(block.quat, i), normal).z) > _LANDING_COSINE
    if square_on and vel.z > max(abs(vel.x), abs(vel.y)):
        _land(block, i, clear_point)
    else:
        into = normal * dot(vel, normal)
        rebound = (vel - into) * (1 - _FRICTION) - into * RESTITUTION
        _stop_at(block, i, clear_point, rebound, read(block.rates, i) * _RATES_KEPT)


@inlined
def resolve_contact(
    block: Record, i: int, gates: Array, scenery: Array, course: Record, radius: float
) -> None:
    """Follow the last tick's path, and answer the first thing that the drone flew into."""
    start = read(block.last_pos, i)
    end = read(block.pos, i)
    pad = as_vec(course.pad)
    beside_pad = max(norm(vec(end.x - pad.x, end.y - pad.y, 0.0)) - f32(PAD_RADIUS_M), f32(0))
    if beside_pad == 0 and start.z <= pad.z < end.z:
        _land(block, i, Vec(end.x, end.y, pad.z))
        return

    frames = range(course.first, course.first + course.count)
    length = max(norm(end - start), f32(1e-9))
    flown = f32(0)
    while True:
        point = start + (end - start) * (flown / length)
        # The planes are asked for apart, since a drone can stay near one for a whole race.
        body = nearest_surface(gates, scenery, course, frames, point, _FAR_M, EVERYTHING & ~PLANES)
        plane = nearest_surface(gates, scenery, course, frames, point, _FAR_M, PLANES)
        distance, normal = nearer(body, plane)
        gap = distance - radius
        if gap < 0 and dot(end - start, normal) < 0:
            write(block.contact_point, i, point - normal * distance)
            _hit(block, i, point + normal * (_CLEAR_M - gap), normal)
            return
        if not flown + max(gap, f32(0)) < length:
            break
        flown = min(flown + max(gap, f32(_FINEST_STEP_M)), length)
    write(block.anchor, i, point)
    to_pad = math.sqrt(beside_pad**2 + (point.z - pad.z) ** 2) - length
    block.clearance[i] = max(min(body.distance - radius, to_pad), f32(0))
    block.top[i] = course.ceiling + radius
    block.bottom[i] = course.floor - radius
