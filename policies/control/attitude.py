"""The attitude loop: a thrust vector and perhaps a heading in, body rates and throttle out."""

import math

import numpy as np

from policies.drone import ADRL_DRONE, Drone
from policies.firmware import MIN_THROTTLE, RateGains
from policies.state import is_at_rest, thrust_axis
from tracks.base.arrays import Array, Record
from tracks.base.jit import f32, inlined, kernel
from tracks.base.vectors import (
    Vec,
    angle_of,
    as_quat,
    as_vec,
    clip,
    limit,
    norm,
    put,
    rotate,
    unit,
    unrotate,
    vec,
)

TILT_GAIN = 10.0
"""This is the body rate for each radian of tilt error: the paper's k_R, in 1/s."""
MAX_RATE_CHANGE = 4.0
"""A command lies at most this many rad/s from the present rates. More would saturate the mixer,
which then gives less thrust than the drone weighs."""
RATE_LAG_S = 0.021
"""With our gains and quick rotors, the rate loop acts as a first-order lag of this long."""
FREE_HEADING = np.zeros(0, np.float32)
"""Given these headings, the attitude loop leaves every nose alone."""

_ADRL_RATE_GAINS = (0.12, 0.14, 0.25)
"""The stock gain of 0.25 rings in roll and pitch, and at full throttle the mixer pays for every
swing with thrust."""
_QUICK_ROTOR_LAG_S = 0.018
_MOST_TILT = 1.0
"""Only an endless thrust would give both a tilt error of a right angle and any throttle."""
_HEADING_GAIN = 2.0
_MAX_YAW_RATE = 2.5
_MAX_YAW_RATE_CHANGE = 0.6
"""Yaw torque is weak, so the mixer pays dearly for a large yaw rate error."""


@inlined
def quickness(rotor_lag: float) -> float:
    """Return how quick the rate loop can be with these rotors, as a part of ADRL's."""
    return min(_QUICK_ROTOR_LAG_S / rotor_lag, 1.0)


def rate_gains(drone: Drone) -> RateGains:
    """Return gains for the firmware's rate loop that make it as quick as it is on ADRL's drone.

    With slow rotors it is slower, since it would ring otherwise.
    """
    ratios = _angular_authority(ADRL_DRONE) / _angular_authority(drone) * quickness(drone.rotor_lag)
    roll, pitch, yaw = (ratios * _ADRL_RATE_GAINS).tolist()
    return roll, pitch, yaw


def _angular_authority(drone: Drone) -> Array:
    """Return the angular acceleration that the rotors can give about each axis, up to a factor."""
    return np.asarray(drone.max_thrust * np.array([drone.arm, drone.arm, 1.0]) / drone.inertia)


@inlined
def _yaw_rate(state: Record, heading: float) -> float:
    """Return the yaw rate that turns the nose toward a compass direction, given in radians."""
    nose = unrotate(as_quat(state.quat), vec(math.cos(heading), math.sin(heading), 0.0))
    wanted = clip(_HEADING_GAIN * math.atan2(nose.y, nose.x), -_MAX_YAW_RATE, _MAX_YAW_RATE)
    present = state.rates[2]
    return clip(wanted, present - _MAX_YAW_RATE_CHANGE, present + _MAX_YAW_RATE_CHANGE)


@inlined
def attitude_command(
    state: Record, thrust: Vec, yaw_rate: float, max_thrust: float
) -> tuple[Vec, float]:
    """Return the body rates and the throttle with which one drone chases a world thrust."""
    wanted = unrotate(as_quat(state.quat), thrust)
    sideways = math.sqrt(wanted.x**2 + wanted.y**2)
    tilt_rate = f32(TILT_GAIN) * angle_of(-wanted.z, sideways)
    rates = vec(wanted.y, -wanted.x, 0.0) * (tilt_rate / max(sideways, f32(1e-6)))
    present = vec(state.rates[0], state.rates[1], 0.0)
    rates = present + limit(rates - present, MAX_RATE_CHANGE)
    rates = vec(rates.x, rates.y, yaw_rate)
    lift = -wanted.z
    if is_at_rest(state):  # The pad holds the drone level, so trying to tilt it is waste.
        rates = vec(0.0, 0.0, 0.0)
        lift = norm(wanted)
    return rates, clip(lift / max_thrust, 2 * MIN_THROTTLE, 1.0)


@kernel
def attitude_commands(states: Array, thrust: Array, heading: Array, drone: Record) -> Array:
    """Return (N, 4) roll, pitch and yaw rates and throttle that chase (N, 3) world thrusts.

    `heading` holds N angles, of which NaN leaves that nose alone, or it is `FREE_HEADING`.
    """
    commands = np.empty((len(states), 4), np.float32)
    for i, state in enumerate(states):
        has_heading = len(heading) and not math.isnan(heading[i])
        yaw_rate = _yaw_rate(state, heading[i]) if has_heading else f32(0)
        rates, throttle = attitude_command(state, as_vec(thrust[i]), yaw_rate, drone.max_thrust)
        put(commands[i], rates)
        commands[i, 3] = throttle
    return commands


@kernel
def thrust_of_rates(states: Array, rates: Array, throttle: Array, drone: Record) -> Array:
    """Return the (N, 3) world thrusts for which the attitude loop gives these rates and throttles.

    The yaw rate is left out.
    """
    thrust = np.empty((len(states), 3), np.float32)
    for i, state in enumerate(states):
        sideways = vec(-rates[i, 1], rates[i, 0], 0.0)
        tilt = min(norm(sideways) / TILT_GAIN, _MOST_TILT)
        wanted = unit(sideways) * math.tan(tilt) - vec(0.0, 0.0, 1.0)
        put(thrust[i], rotate(as_quat(state.quat), wanted) * (throttle[i] * drone.max_thrust))
    return thrust


@kernel
def thrust_of_throttle(states: Array, throttle: Array, drone: Record) -> Array:
    """Return the (N, 3) world thrusts that N throttles give in the drones' present attitudes."""
    thrust = np.empty((len(states), 3), np.float32)
    for i, state in enumerate(states):
        put(thrust[i], thrust_axis(state) * (throttle[i] * drone.max_thrust))
    return thrust
