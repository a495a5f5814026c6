"""How one segment's terms add up to a cost, a gradient and a Gauss-Newton Hessian.

A term is a function of one quantity, such as the thrust at a sample. The `chain` functions gather
that quantity's slopes by the segment's unknowns in a row, and `add_row` then adds the term.
"""

import math

import numpy as np

from policies.racing_line.curve import DURATION, NODE_SIZE, hermite_weights
from policies.racing_line.model import Effort, Model, through_force
from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined
from tracks.base.vectors import Vec, as_vec, dot

SAMPLES = 6
"""Limits are checked at this many points of each segment, and on the chords between them."""
BAND = 2 * NODE_SIZE - 1
"""This many unknowns, two nodes and the duration between them, make up one segment."""
POSITION = 0
VELOCITY = 1
ACCELERATION = 2
BARRIER_RANGE = 0.5
"""A limit whose slack is larger than this, in its own scale, costs nothing."""

_SOFT_SLACK = 4.0
"""Below this many times the barrier's weight, the barrier goes on as a parabola."""
_WEIGHTS = hermite_weights(np.linspace(0, 1, SAMPLES + 1))
_PLACES = (0, 3, 6, NODE_SIZE, NODE_SIZE + 3, NODE_SIZE + 6)
"""A segment's six end values begin at these places among its unknowns."""
_PADDED = 24
"""Rows of this length vectorise without a remainder."""

SAMPLE = np.dtype(
    [
        ("values", "f4", (3, 3)),  # the position, the velocity and the acceleration
        ("weights", "f4", (3, 6)),  # the slopes of each by the segment's end values
        ("by_duration", "f4", (3, 3)),  # the slopes of each by the segment's duration
    ]
)
TOTAL = np.dtype(
    [
        ("barrier", "f8"),  # the barriers' weight, in seconds
        ("cost", "f8"),
        ("shortfall", "f8"),  # the most by which a limit is broken, in its own scale
        ("gradient", "f8", _PADDED),
        ("hessian", "f8", (BAND, _PADDED)),
        ("row", "f8", _PADDED),
    ]
)


@inlined
def take_sample(sample: Record, nodes: Array, segment: int, index: int) -> None:
    """Evaluate a segment at one of its samples, in float64, since distant ends must cancel."""
    duration = nodes[segment, DURATION]
    scales = (1 / duration**2, 1 / duration, 1.0, duration, duration**2)
    for order in range(3):
        for axis in range(3):
            value = 0.0
            by_duration = 0.0
            for end in range(6):
                power = end % 3 - order
                weight = _WEIGHTS[index, order, end] * scales[power + 2]
                term = weight * nodes[segment + end // 3, 3 * (end % 3) + axis]
                value += term
                by_duration += term * power
                sample.weights[order, end] = weight
            sample.values[order, axis] = value
            sample.by_duration[order, axis] = by_duration * scales[1]


@inlined
def chain(total: Record, sample: Record, order: int, slope: Vec) -> None:
    """Add to the row the slopes of a quantity that depends on one derivative at a sample."""
    for end in range(6):
        weight = sample.weights[order, end]
        total.row[_PLACES[end]] += weight * slope.x
        total.row[_PLACES[end] + 1] += weight * slope.y
        total.row[_PLACES[end] + 2] += weight * slope.z
    total.row[DURATION] += dot(as_vec(sample.by_duration[order]), slope)


@inlined
def chain_force(total: Record, sample: Record, model: Model, effort: Effort, slope: Vec) -> None:
    """Add to the row the slopes of a quantity that depends on the force F at a sample."""
    chain(total, sample, VELOCITY, through_force(model, effort, slope))
    chain(total, sample, ACCELERATION, slope)


@inlined
def add_row(total: Record, slope: float, curvature: float) -> None:
    """Add a term, given its first two derivatives by the row's quantity, and clear the row."""
    for i in range(BAND):
        factor = curvature * total.row[i]
        for j in range(_PADDED):
            total.hessian[i, j] += factor * total.row[j]
    for j in range(_PADDED):
        total.gradient[j] += slope * total.row[j]
        total.row[j] = 0


@inlined
def barrier(total: Record, slack: float) -> tuple[float, float]:
    """Add the cost of a limit that has this much slack, and return its two derivatives.

    It is a logarithmic barrier that fades out at `BARRIER_RANGE`, and that goes on as a parabola
    near zero, so that a line which breaks the limit still has a cost and a way back.
    """
    if slack >= BARRIER_RANGE:
        return 0.0, 0.0
    total.shortfall = max(total.shortfall, -slack)
    soft = max(slack, _SOFT_SLACK * total.barrier)
    beyond = slack - soft
    slope = total.barrier * (1 / BARRIER_RANGE - 1 / soft)
    curvature = total.barrier / soft**2
    total.cost += total.barrier * (soft / BARRIER_RANGE - 1 - math.log(soft / BARRIER_RANGE))
    total.cost += (slope + curvature * beyond / 2) * beyond
    return slope + curvature * beyond, curvature


@inlined
def add_limit(total: Record, sample: Record, order: int, slack: float, by_value: Vec) -> None:
    """Add a limit on one derivative at a sample. `by_value` is the slack's slope by that."""
    if slack < BARRIER_RANGE:
        slope, curvature = barrier(total, slack)
        chain(total, sample, order, by_value)
        add_row(total, slope, curvature)
