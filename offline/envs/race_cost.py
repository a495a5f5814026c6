"""The slopes of a race's smooth cost, which is its time plus a price on passing close to things.

A slope is a world vector, in seconds of cost for each metre by which a point of the path moves.
"""

import math
from typing import NamedTuple

import numpy as np

from policies.control.start_area import stopping_velocity
from policies.controller import View
from tracks.base.arrays import Array, Record
from tracks.base.jit import f32, inlined, kernel
from tracks.base.settings import NonNegative, Positive
from tracks.base.vectors import Vec, as_vec, clip, dot, norm, put, unit, vec
from tracks.distance import EVERYTHING, near_path, nearest_surface
from tracks.geometry import crossing, from_gate, locate
from tracks.track import OUTER_RATIO

SLOPES = np.dtype([("start", "f4", 3), ("end", "f4", 3), ("clock", "f4", 3)])
"""These are one decision's slopes: the price's at its `start` and its `end`, and the time's.

`clock` tells how much later the drone is if its end moves. It is zero unless the drone passes its
gate or flies straight at it, since going on any other way may be no progress.
"""

_SAMPLE_M = 0.08
_SLOW_M = 0.15
_SLOWEST_M_S = 2.0
_STRAIGHT_COSINE = 0.85
_STRAIGHT_FROM_M = 3.0
_NEAR_MISS_M = 1.0
_COASTING_DECISIONS = 8
_OVER_CENTRE_M = 0.3
"""A finish is low unless the drone would coast to this far above the last gate's centre."""


class Prices(NamedTuple):
    """What passing close to things costs.

    Attributes:
        margin_m: The clearance beyond which nothing is charged. Within it, prices grow as a square.
        graze_s: The price of each metre flown that all but touches something.
        aim_s: The price of crossing the next gate's plane where the drone would just touch the
            frame. It goes on growing further out, where the way off the frame leads the wrong way.
        low_finish_s: The price of each metre by which a drone leaves the last gate too low, where
            it will stop over the pads. It could not climb over their walls in time.
    """

    margin_m: Positive
    graze_s: NonNegative
    aim_s: NonNegative
    low_finish_s: NonNegative = 0.0


@inlined
def _add(slopes: Record, slope: Vec, share: float) -> None:
    """Add the slope at a point that lies this part of the way from the start to the end."""
    put(slopes.start, as_vec(slopes.start) + slope * (1 - share))
    put(slopes.end, as_vec(slopes.end) + slope * share)


@inlined
def _add_grazes(slopes: Record, prices: Prices, view: View, i: int, start: Vec, end: Vec) -> None:
    gates = view.gates
    scenery = view.scenery
    course = view.courses[i]
    flown = norm(end - start)
    safe_m = view.drone.radius + f32(prices.margin_m)
    frames, is_close = near_path(gates, scenery, course, view.next_gate[i], start, end, safe_m)
    if not is_close:
        return
    samples = math.ceil(flown / _SAMPLE_M) + 1
    per_depth = 2 * prices.graze_s / prices.margin_m**2 * max(flown, _SLOW_M) / samples
    ahead = unit(end - start)
    for sample in range(samples):
        share = (sample + 0.5) / samples
        point = start + (end - start) * share
        distance, away = nearest_surface(gates, scenery, course, frames, point, safe_m, EVERYTHING)
        # To move a point along the path leaves the path as it is.
        aside = away - ahead * (dot(away, ahead) * min(flown / _SLOW_M, 1.0))
        _add(slopes, aside * (per_depth * (distance - safe_m)), share)


@inlined
def _excess(offset: float, half_size: float, radius: float, margin_m: float) -> float:
    """Return how far an offset from a gate's axis reaches into the margin, with its sign."""
    free_m = max(half_size - radius - margin_m, 0.0)
    return math.copysign(clip(abs(offset) - free_m, 0.0, 2 * margin_m), offset)


@inlined
def _add_aim(
    slopes: Record, prices: Prices, gate: Record, radius: float, start: Vec, end: Vec, failed: bool
) -> None:
    before = locate(gate, start)
    after = locate(gate, end)
    step = after - before
    is_stopped_short = failed and -2 * radius < after.y < 0 and step.y > 0.3 * norm(step)
    if not (before.y < 0 <= after.y or is_stopped_short):
        return
    share = min(-before.y / step.y, 1.0)
    point = before + step * share
    half = as_vec(gate.half_size)
    if max(abs(point.x) - OUTER_RATIO * half.x, abs(point.z) - OUTER_RATIO * half.z) < _NEAR_MISS_M:
        across = _excess(point.x, half.x, radius, prices.margin_m)
        down = _excess(point.z, half.z, radius, prices.margin_m)
        # A slanting path that moves forward crosses the plane elsewhere.
        forward = -(across * step.x + down * step.z) / max(step.y, 0.4 * norm(step))
        slope = vec(across, forward, down) * (2 * prices.aim_s / prices.margin_m**2)
        _add(slopes, from_gate(gate, slope), share)


@inlined
def _add_low_finish(
    slopes: Record, prices: Prices, gate: Record, course: Record, start: Vec, state: Record
) -> None:
    end = as_vec(state.pos)
    is_low = end.z + (end.z - start.z) * _COASTING_DECISIONS > gate.centre[2] - _OVER_CENTRE_M
    must_climb = stopping_velocity(course, end, as_vec(state.vel)).z < 0
    if is_low and must_climb and crossing(gate, start, end) >= 0:
        _add(slopes, vec(0.0, 0.0, prices.low_finish_s), 1.0 + _COASTING_DECISIONS)


@inlined
def _clock(gate: Record, start: Vec, end: Vec, vel: Vec) -> Vec:
    to_gate = as_vec(gate.centre) - end
    if crossing(gate, start, end) >= 0:
        onward = as_vec(gate.normal)
    elif norm(to_gate) > _STRAIGHT_FROM_M and dot(unit(to_gate), unit(vel)) > _STRAIGHT_COSINE:
        onward = unit(to_gate)
    else:
        return vec(0.0, 0.0, 0.0)
    return onward * (-1 / max(dot(onward, vel), _SLOWEST_M_S))


@kernel
def cost_slopes(prices: Prices, view: View, ends: Array, failed: Array) -> Array:
    """Return the `SLOPES` of decisions from the view to the `STATE`s `ends`, some of which fail."""
    all_slopes = np.zeros(len(ends), SLOPES)
    for i in range(len(ends)):
        slopes: Record = all_slopes[i]
        gate = view.gates[view.next_gate[i]]
        start = as_vec(view.states[i].pos)
        end = as_vec(ends[i].pos)
        _add_grazes(slopes, prices, view, i, start, end)
        _add_aim(slopes, prices, gate, view.drone.radius, start, end, failed[i])
        course = view.courses[i]
        if view.next_gate[i] == course.first + course.count - 1:
            _add_low_finish(slopes, prices, gate, course, start, ends[i])
        if not failed[i]:
            put(slopes.clock, _clock(gate, start, end, as_vec(ends[i].vel)))
    return all_slopes
