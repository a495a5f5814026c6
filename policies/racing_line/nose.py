"""Turn the nose where that pays.

AirSim's drag acts on each body axis by itself, so it is 29 % less when the air comes from 45° off
the nose. But yaw torque is weak, and at full throttle the mixer pays for it with thrust. So the yaw
rate changes only if the drag that this saves in the next seconds is worth more.
"""

import math

from policies.drone import YAW_ARM_M
from policies.racing_line.samples import SAMPLE_S, index_at
from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined
from tracks.base.vectors import Vec

_DRAG_RIPPLE = 0.146 / 0.74
"""Sideways drag differs from the planner's by this part of it, times the cosine of four times the
airflow's angle to the nose."""
_RATE_CHANGES = (0.0, -0.15, 0.15, -0.4, 0.4)
_MAX_YAW_RATE = 1.5
_HORIZON_SAMPLES = 120
_STRIDE = 6
_RATE_LAG_S = 0.25


@inlined
def yaw_rate(samples: Array, time_s: float, airspeed: Vec, present: float, drone: Record) -> float:
    """Return the yaw rate to command, given the airspeed in body axes and the present rate."""
    now = index_at(samples, time_s)
    offset = math.atan2(airspeed.y, airspeed.x) - samples[now].airflow_angle
    impulse_per_rate = drone.inertia[2] / (YAW_ARM_M * drone.mass)
    best = present
    least_cost = math.inf
    for change in _RATE_CHANGES:
        cost = impulse_per_rate * abs(change)
        for index in range(now + _STRIDE // 2, min(now + _HORIZON_SAMPLES, len(samples)), _STRIDE):
            ahead_s = (index - now) * SAMPLE_S
            yawed = present * ahead_s + change * max(ahead_s - _RATE_LAG_S, 0.0)
            ripple = _DRAG_RIPPLE * math.cos(4 * (samples[index].airflow_angle + offset - yawed))
            cost += samples[index].drag_price * ripple * _STRIDE * SAMPLE_S
        if cost < least_cost and abs(present + change) <= max(_MAX_YAW_RATE, abs(present)):
            best = present + change
            least_cost = cost
    return best
