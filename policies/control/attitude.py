"""The attitude loop: a thrust vector in, body rates and throttle out."""

import math

import numpy as np

from policies.drone import MAX_THRUST_N, MIN_THROTTLE, TICK_S
from tracks.base.arrays import Array
from tracks.base.jit import f32, kernel
from tracks.base.vectors import angle_of, as_quat, as_vec, clip, limit, norm, put, unrotate, vec

STEP_TICKS = 7
STEP_S = STEP_TICKS * TICK_S
"""The control period, which is also how often ADRL's server renews a command."""

RATE_KP = (0.12, 0.14, 0.25)
"""Gains for the firmware's rate loop. Its stock 0.25 rings in roll and pitch, and at full
throttle the mixer pays for every swing with thrust."""

TILT_GAIN = 10.0
"""Body rate per radian of tilt error: the paper's k_R, in 1/s."""
MAX_RATE_CHANGE = 4.0
"""How far a command may lie from the present rates, in rad/s. More would saturate the mixer,
which then gives less thrust than the drone weighs."""
AT_REST_M_S = 1e-3


@kernel
def attitude_commands(states: Array, thrust: Array) -> Array:
    """(N, 4) roll, pitch and yaw rates and throttle that chase (N, 3) world thrusts in newtons."""
    commands = np.empty((len(states), 4), np.float32)
    for i, state in enumerate(states):
        wanted = unrotate(as_quat(state.quat), as_vec(thrust[i]))
        sideways = math.sqrt(wanted.x**2 + wanted.y**2)
        tilt_error = angle_of(-wanted.z, sideways)
        # Heading is left alone: yaw torque is weak, and costs more thrust than it saves in drag.
        rates = vec(wanted.y, -wanted.x, 0.0) * (
            f32(TILT_GAIN) * tilt_error / max(sideways, f32(1e-6))
        )
        present = vec(state.rates[0], state.rates[1], 0.0)
        rates = present + limit(rates - present, MAX_RATE_CHANGE)
        lift = -wanted.z
        if norm(as_vec(state.vel)) < AT_REST_M_S:  # the pad holds it level: trying to tilt is waste
            rates, lift = vec(0.0, 0.0, 0.0), norm(wanted)
        put(commands[i], rates)
        commands[i, 3] = clip(lift * f32(1 / MAX_THRUST_N), 2 * MIN_THROTTLE, 1.0)
    return commands
