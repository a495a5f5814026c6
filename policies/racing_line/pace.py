"""How much of the line's speed this drone may have now, if it is to manage the bends ahead.

A drone that is weaker than planned, or that gets less help from drag, must begin to brake sooner.
At a pace p the velocity is p v and the acceleration is p² a + p p' v, so the thrust bounds p' at
each point. Going backwards along the line turns those bounds into one on the present pace.
"""

from policies.drone import GRAVITY
from policies.racing_line.model import Model, effort_of, thrust_slopes
from policies.racing_line.samples import SAMPLE_S, index_at
from tracks.base.arrays import Array
from tracks.base.jit import f32, inlined
from tracks.base.vectors import as_vec, clip, dot

_FASTEST = 1.03
"""A drone may spend the line's reserve on speed, where it finds that it does not need it."""
_SLOWEST = 0.4
_SLOWING_PER_S = 0.05
_LEAD_S = 0.25
"""The speed takes about this long to follow the pace."""
_STRIDE = 5
_STRIDE_S = _STRIDE * SAMPLE_S
_STRIDES = 24
_USABLE_SHARE = 0.92
"""Where the line itself needs less of the thrust than this, the drone may still use this much."""
_CAUTION = 0.35
"""A weak drone's pace is at most this power of its squared horizontal thrust, as a part of the
planned drone's. A power of 0.5 would give up all of the loss before it is felt."""


@inlined
def greatest_pace(samples: Array, time_s: float, planned: Model, actual: Model) -> float:
    """Return the pace, as a part of the line's, that suits the actual drone at this time."""
    now = index_at(samples, time_s + _LEAD_S)
    pace = f32(_FASTEST)
    for stride in range(min(_STRIDES, (len(samples) - 1 - now) // _STRIDE), -1, -1):
        row = samples[now + stride * _STRIDE]
        vel = as_vec(row.vel)
        acc = as_vec(row.acc)
        effort = effort_of(actual, vel, acc)
        by_vel, by_acc = thrust_slopes(actual, effort)
        by_pace = max(dot(by_vel, vel) + 2 * dot(by_acc, acc), f32(1))
        by_later_pace = dot(by_acc, vel) / _STRIDE_S
        spare = max(row.thrust_share, _USABLE_SHARE) * actual.max_thrust - effort.thrust
        most = pace + _SLOWING_PER_S * _STRIDE_S
        if by_later_pace < by_pace / 2:  # Otherwise a drone that lacks thrust just falls behind.
            most = min(most, (spare + by_pace - by_later_pace * pace) / (by_pace - by_later_pace))
        pace = clip(most, _SLOWEST, _FASTEST)
    strength = (actual.max_thrust**2 - GRAVITY**2) / (planned.max_thrust**2 - GRAVITY**2)
    return clip(_FASTEST * clip(strength, 0.0, 1.0) ** _CAUTION, _SLOWEST, pace)
