"""The curve of ADRL's Move-On-Spline, which is made of minimum-jerk polynomials.

It follows ETH's mav_trajectory_generation: Richter, Bry and Roy's method, with Mellinger's time
allocation.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import solveh_banded
from scipy.optimize import minimize

from tracks.base.arrays import Array

SAMPLE_S = 0.02
_ORDERS = 5
"""Position to snap are continuous, which takes polynomials of degree 9."""
_SIZE = 2 * _ORDERS
_MIN_SEGMENT_S = 0.1
_DIFFERENCE_STEP_S = 0.1
_COST_TOLERANCE = 0.05
_MAX_DURATION_S = 3600.0


def _monomials(at: Array, order: int) -> Array:
    """Return the derivative of this order of 1, t, t², ... at each t."""
    factors = [math.perm(power, order) for power in range(_SIZE)]
    return np.asarray(factors * at[:, None] ** np.maximum(np.arange(_SIZE) - order, 0))


# These matrices take a one-second segment's end derivatives to its coefficients and its jerk cost.
_TO_COEFFICIENTS = np.linalg.inv(
    np.vstack(
        [_monomials(np.array([end]), order) for end in (0.0, 1.0) for order in range(_ORDERS)]
    )
)
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(_SIZE)
_JERKS = _monomials((_NODES + 1) / 2, 3) @ _TO_COEFFICIENTS
_JERK_COST = _JERKS.T @ (_JERKS * _WEIGHTS[:, None] / 2)


class Curve(NamedTuple):
    """A curve is (samples, 3) positions and their two derivatives, one every `SAMPLE_S`."""

    positions: Array
    velocities: Array
    accelerations: Array


def plan(fixed: Array, vel_max: float, acc_max: float) -> Curve:
    """Return the curve that meets the constraints, within limits in m/s and m/s².

    `fixed` is (waypoints, 5, 3): position to snap at each waypoint, and NaN where that is free.
    """
    chords = np.linalg.norm(np.diff(fixed[:, 0], axis=0), axis=1)
    if not (len(chords) and chords.min() > 0 and vel_max > 0 and acc_max > 0):
        raise ValueError("this kills ADRL: under two points, two alike in a row, or no limits")
    times = 2 * chords / vel_max * (1 + 6.5 * vel_max / acc_max * np.exp(-2 * chords / vel_max))
    times = _allocate_times(fixed, np.maximum(times, _MIN_SEGMENT_S))
    curve = _sample(fixed, times)
    peak_vel, peak_acc = (np.linalg.norm(series, axis=1).max() for series in curve[1:])
    return _sample(fixed, times * max(1, peak_vel / vel_max, math.sqrt(peak_acc / acc_max)))


def _scales(times: Array) -> Array:
    """Return the factors that turn each segment's end derivatives into a one-second segment's."""
    return np.asarray(times[:, None] ** np.tile(np.arange(_ORDERS), 2))


def _solve(fixed: Array, times: Array) -> tuple[Array, float]:
    """Return the end derivatives, (segments, 10, 3), and the integral of the squared jerk."""
    scales = _scales(times)
    costs = _JERK_COST * scales[:, :, None] * scales[:, None, :] / times[:, None, None] ** 5
    slots = _ORDERS * np.arange(len(times))[:, None] + np.arange(_SIZE)
    known = np.nan_to_num(fixed).reshape(-1, 3)
    free = np.isnan(fixed[..., 0]).ravel()

    # Each segment couples ten neighbouring unknowns, so the normal equations are banded.
    rhs = np.zeros_like(known)
    bands = np.zeros((_SIZE, len(known)))
    np.add.at(rhs, slots, -costs @ known[slots])
    rows, columns = np.tril_indices(_SIZE)
    among_free = costs[:, rows, columns] * free[slots[:, rows]] * free[slots[:, columns]]
    np.add.at(bands, (rows - columns, slots[:, columns]), among_free)
    bands[0, ~free] = 1
    ends = solveh_banded(bands, np.where(free[:, None], rhs, known), lower=True)[slots]
    return ends, float((ends * (costs @ ends)).sum())


def _allocate_times(fixed: Array, times: Array) -> Array:
    """Shift time between the segments, to cut jerk."""
    if len(times) == 1:
        return times
    nudges = _DIFFERENCE_STEP_S * (np.eye(len(times)) * len(times) - 1) / (len(times) - 1)

    def cost_and_gradient(trial: Array) -> tuple[float, Array]:
        cost = _solve(fixed, trial)[1]
        nudged = [_solve(fixed, np.maximum(trial + nudge, _MIN_SEGMENT_S))[1] for nudge in nudges]
        return cost, (np.array(nudged) - cost) / _DIFFERENCE_STEP_S

    bounds = [(_MIN_SEGMENT_S, None)] * len(times)
    options = {"ftol": _COST_TOLERANCE, "maxfun": 30}
    found = minimize(
        cost_and_gradient, times, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return np.asarray(found.x)


def _sample(fixed: Array, times: Array) -> Curve:
    if not times.sum() < _MAX_DURATION_S:
        raise ValueError("the spline would last over an hour")
    coefficients = _TO_COEFFICIENTS @ (_solve(fixed, times)[0] * _scales(times)[:, :, None])
    ends = np.cumsum(times)
    at = np.append(np.arange(0, ends[-1], SAMPLE_S), ends[-1])
    segment = np.searchsorted(ends, at)
    length = times[segment]
    share = 1 - (ends[segment] - at) / length
    return Curve(
        *(
            np.einsum("sp,spa->sa", _monomials(share, order), coefficients[segment])
            / length[:, None] ** order
            for order in range(3)
        )
    )
