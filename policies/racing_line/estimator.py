"""A Kalman filter for how the real drone differs from its model: thrust, drag, wind and the rest.

The line's bends come too quickly for an estimate of one force in world axes to keep up, but these
few numbers stay the same through a whole race.
"""

import math
from typing import NamedTuple

import numpy as np

from policies.drone import GRAVITY, YAW_ARM_M, body_drag
from policies.firmware import STEP_S
from policies.racing_line.model import Model
from policies.state import AT_REST_M_S
from tracks.base.arrays import Array, Record
from tracks.base.jit import f32, inlined
from tracks.base.vectors import (
    Quat,
    Vec,
    as_quat,
    as_vec,
    norm,
    put,
    rotate,
    times,
    turned,
    unrotate,
    vec,
)

_SIZE = 7
_THRUST = 0
_DRAG = 1
_WIND = 2
_BIAS = 4
_PRIOR_STD = np.array([0.08, 0.25, 1.5, 1.5, 0.1, 0.1, 0.1])
_DRIFT_PER_ROOT_S = np.array([0.003, 0.01, 0.15, 0.15, 0.15, 0.15, 0.15])
_NOISE_M_S2 = 0.4
_NOISE_SHARE = 0.2
_OUTLIER_M_S2 = 8.0
_GUST_M_S = 0.5
_LEAST_MEANS = (-0.6, -0.9)
"""The estimates of thrust and drag stay above these, so that both stay positive."""
_STEP_RANGE_S = (0.008, 0.05)

ESTIMATE = np.dtype(
    [
        # The parts by which thrust and drag exceed the model's, the horizontal wind beyond the
        # model's, and an acceleration in world axes that these leave unexplained.
        ("mean", "f4", _SIZE),
        ("covariance", "f4", (_SIZE, _SIZE)),
        ("slopes", "f4", (_SIZE, 3)),  # of the acceleration by each of those
        ("gain", "f4", _SIZE),
        ("time_s", "f8"),  # This and the next three are as of the last step.
        ("vel", "f4", 3),
        ("rates", "f4", 3),
        ("throttles", "f4", 3),  # after the rotors' lag, the newest first
    ]
)


class Estimated(NamedTuple):
    """The drone as it is estimated to be, with forces given for each kg."""

    max_thrust: float
    drag: Vec
    wind: Vec
    bias: Vec
    rotor_lag: float


def prior_estimates(count: int) -> Array:
    """Return so many `ESTIMATE`s that take the model to be about right."""
    estimates = np.zeros(count, ESTIMATE)
    estimates["covariance"] = np.diag(_PRIOR_STD**2)
    return estimates


@inlined
def estimated(estimate: Record, drone: Record, wind: Vec) -> Estimated:
    """Return the model, corrected by the estimate. `wind` is the one that the model knows of."""
    mean = estimate.mean
    return Estimated(
        drone.max_thrust / drone.mass * (f32(1) + mean[_THRUST]),
        as_vec(drone.drag) * ((f32(1) + mean[_DRAG]) / drone.mass),
        wind + vec(mean[_WIND], mean[_WIND + 1], 0.0),
        as_vec(mean[_BIAS:]),
        drone.rotor_lag,
    )


@inlined
def planning_model(estimate: Record, model: Model) -> Model:
    """Return the planner's model, corrected by the estimate."""
    mean = estimate.mean
    return Model(
        model.max_thrust * (f32(1) + mean[_THRUST]),
        model.sideways_drag * (f32(1) + mean[_DRAG]),
        model.axial_drag * (f32(1) + mean[_DRAG]),
        model.wind + vec(mean[_WIND], mean[_WIND + 1], 0.0),
        model.turn_toll,
    )


@inlined
def _drag(quat: Quat, coefficients: Vec, airspeed: Vec) -> Vec:
    return rotate(quat, body_drag(coefficients, unrotate(quat, airspeed)))


@inlined
def _mixed_throttle(throttle: float, ang_acc: Vec, drone: Record) -> float:
    """Return the mean rotor signal. At full throttle, the mixer pays for torque with thrust."""
    torque = times(as_vec(drone.inertia), ang_acc)
    effort = (abs(torque.x) + abs(torque.y)) / drone.arm + abs(torque.z) / YAW_ARM_M
    return f32(min(throttle, 1 - effort / drone.max_thrust))


@inlined
def update_estimate(
    estimate: Record, state: Record, drone: Record, wind: Vec, throttle: float, time_s: float
) -> None:
    """Learn from the change of velocity in the last step, at whose start `throttle` was sent.

    A throttle of NaN says that someone else flew, and then nothing is learned.
    """
    vel = as_vec(state.vel)
    rates = as_vec(state.rates)
    before = as_vec(estimate.vel)
    step_s = time_s - estimate.time_s
    throttles = estimate.throttles
    throttles[2] = throttles[1]
    throttles[1] = throttles[0]
    kept = math.exp(-STEP_S / drone.rotor_lag)
    throttles[0] = throttle + (0.0 if math.isnan(throttles[0]) else throttles[0] - throttle) * kept
    is_flying = min(norm(vel), norm(before)) > AT_REST_M_S
    is_known = not math.isnan(throttles[0] + throttles[1] + throttles[2])
    if is_flying and is_known and _STEP_RANGE_S[0] < step_s < _STEP_RANGE_S[1]:
        _learn(estimate, state, drone, wind, step_s)
    estimate.time_s = time_s
    put(estimate.vel, vel)
    put(estimate.rates, rates)


@inlined
def _learn(estimate: Record, state: Record, drone: Record, wind: Vec, step_s: float) -> None:
    """Compare the last step's mean acceleration with what the estimate expects of it."""
    vel = as_vec(state.vel)
    rates = as_vec(state.rates)
    before = as_vec(estimate.vel)
    # The link and the rotors delay a command by about one step.
    newest, acting, oldest = as_vec(estimate.throttles)
    signal = _mixed_throttle(acting, (rates - as_vec(estimate.rates)) * (1 / step_s), drone)
    quat = turned(as_quat(state.quat), rates * (-step_s / 2))
    guess = estimated(estimate, drone, wind)
    airspeed = (vel + before) * 0.5 - guess.wind
    drag = _drag(quat, guess.drag, airspeed)
    thrust = rotate(quat, vec(0.0, 0.0, -signal * guess.max_thrust))
    error = (vel - before) * (1 / step_s) - (thrust + drag + guess.bias + vec(0.0, 0.0, GRAVITY))
    if norm(error) > _OUTLIER_M_S2:  # It was a bounce or a shove.
        return

    slopes = estimate.slopes
    put(slopes[_THRUST], thrust * (1 / (1 + estimate.mean[_THRUST])))
    put(slopes[_DRAG], drag * (1 / (1 + estimate.mean[_DRAG])))
    for axis, gust in enumerate((vec(_GUST_M_S, 0.0, 0.0), vec(0.0, _GUST_M_S, 0.0))):
        extra_drag = _drag(quat, guess.drag, airspeed - gust) - drag
        put(slopes[_WIND + axis], extra_drag * (1 / _GUST_M_S))
    for axis in range(3):
        slopes[_BIAS + axis, axis] = 1
    # The delay is not known exactly, so a step in which the throttle moved says little.
    unsteadiness = abs(newest - acting) + abs(acting - oldest)
    noise = _NOISE_M_S2 + unsteadiness * guess.max_thrust + _NOISE_SHARE * norm(error)
    _correct(estimate, error, noise**2, step_s)


@inlined
def _correct(estimate: Record, error: Vec, variance: float, step_s: float) -> None:
    """Run the filter's update, for one axis of the measured acceleration at a time."""
    mean = estimate.mean
    covariance = estimate.covariance
    slopes = estimate.slopes
    gain = estimate.gain
    for i in range(_SIZE):
        covariance[i, i] += _DRIFT_PER_ROOT_S[i] ** 2 * step_s
    for axis in range(3):
        spread = variance
        for i in range(_SIZE):
            gain[i] = 0
            for j in range(_SIZE):
                gain[i] += covariance[i, j] * slopes[j, axis]
            spread += slopes[i, axis] * gain[i]
        innovation = error[axis] / spread
        for i in range(_SIZE):
            mean[i] += gain[i] * innovation
            error = error - as_vec(slopes[i]) * (gain[i] * innovation)
            for j in range(_SIZE):
                covariance[i, j] -= gain[i] * gain[j] / spread
    mean[_THRUST] = max(mean[_THRUST], _LEAST_MEANS[_THRUST])
    mean[_DRAG] = max(mean[_DRAG], _LEAST_MEANS[_DRAG])
