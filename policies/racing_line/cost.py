"""A line's cost: its time, a little for each turn of the thrust axis, and a barrier on each limit.

A segment touches only its own two nodes, so the Hessian is banded and the work is linear.
"""

from typing import NamedTuple

import numpy as np

from policies.drone import GRAVITY
from policies.racing_line.curve import DURATION, NODE_SIZE
from policies.racing_line.model import Effort, Model, axis_slope, effort_of, thrust_slopes
from policies.racing_line.surroundings import Problem
from policies.racing_line.terms import (
    ACCELERATION,
    BAND,
    BARRIER_RANGE,
    POSITION,
    SAMPLE,
    SAMPLES,
    TOTAL,
    VELOCITY,
    add_limit,
    add_row,
    barrier,
    chain,
    chain_force,
    take_sample,
)
from tracks.base.arrays import Array, Record
from tracks.base.jit import f32, inlined, kernel
from tracks.base.vectors import Vec, as_vec, clip, cross, dot, norm, unit, vec
from tracks.boxes import box_approach

_LEAST_THRUST_SHARE = 0.14
"""The mixer needs this much throttle to turn the drone without adding thrust."""
_LEAST_FORCE = 0.6 * GRAVITY
"""Where the force F is smaller, the tracker's least correction swings the thrust axis round."""
_LEAST_CROSSING_M_S = 1.0
_SHORTEST_SEGMENT_S = 0.02
_PLANE_STIFFNESS = 1e3
_SINKING_WEIGHT = 3e-3
_CLIMB_OUT_M_S = 0.5
_PULL_OUT_SHARE = 0.4
_START_SLACK_M = 0.03
_START_RAMP_M = 0.003
"""A line that starts within a margin must leave it by this much times the samples squared."""


class Stride(NamedTuple):
    """What the line asks of the drone at two samples in a row, and the time between them."""

    before: Effort
    after: Effort
    step_s: float


@inlined
def _chain_turn(
    total: Record, pair: Array, model: Model, stride: Stride, direction: Vec, scale: float
) -> None:
    """Add to the row the slopes of `scale` times the thrust axis's turn rate along a direction."""
    before, after, step_s = stride
    scale = scale / step_s
    chain_force(total, pair[1], model, after, axis_slope(after, direction) * scale)
    chain_force(total, pair[0], model, before, axis_slope(before, direction) * -scale)
    total.row[DURATION] -= dot(after.axis - before.axis, direction) * scale / (step_s * SAMPLES)


@inlined
def _add_thrust(total: Record, pair: Array, model: Model, stride: Stride, most: float) -> float:
    """Keep the thrust, with what turning takes of it, in its bounds. Return the upper's price."""
    effort = stride.after
    turn = (effort.axis - stride.before.axis) * (1 / stride.step_s)
    share = effort.thrust / model.max_thrust + model.turn_toll * dot(turn, turn)
    upper_slope, upper_curvature = barrier(total, most - share)
    lower_slope, lower_curvature = barrier(total, share - _LEAST_THRUST_SHARE)
    by_vel, by_acc = thrust_slopes(model, effort)
    chain(total, pair[1], VELOCITY, by_vel * (1 / model.max_thrust))
    chain(total, pair[1], ACCELERATION, by_acc * (1 / model.max_thrust))
    _chain_turn(total, pair, model, stride, turn, 2 * model.turn_toll)
    add_row(total, lower_slope - upper_slope, lower_curvature + upper_curvature)
    return -upper_slope


@inlined
def _add_force(total: Record, sample: Record, model: Model, effort: Effort, price: float) -> None:
    """Keep the force F large enough to fix the axis, and give the thrust's bound its curvature.

    That bound is round, so Newton steps along a flat model of it would overshoot.
    """
    if price > 0:
        across = unit(effort.airspeed - effort.axis * dot(effort.airspeed, effort.axis))
        of_drag = 2 * model.axial_drag * dot(effort.airspeed, across) ** 2
        chain_force(total, sample, model, effort, axis_slope(effort, across))
        add_row(total, 0.0, price * (effort.force + of_drag) / model.max_thrust)
        chain_force(total, sample, model, effort, axis_slope(effort, cross(effort.axis, across)))
        add_row(total, 0.0, price * effort.force / model.max_thrust)
    slope, curvature = barrier(total, effort.force / _LEAST_FORCE - 1)
    if curvature > 0:
        chain_force(total, sample, model, effort, effort.axis * (1 / _LEAST_FORCE))
        add_row(total, slope, curvature)


@inlined
def _add_turn(
    total: Record,
    pair: Array,
    model: Model,
    stride: Stride,
    most: float,
    smoothness: float,
    price: float,
) -> None:
    """Add the cost of the thrust axis's turn rate, and bound it. `price` is the thrust's."""
    change = stride.after.axis - stride.before.axis
    rate = norm(change) / stride.step_s
    along = unit(change + vec(1e-6, 2e-6, 0.0))
    weight = smoothness * stride.step_s
    total.cost += weight * rate**2
    total.gradient[DURATION] += smoothness * rate**2 / SAMPLES
    curvature = 2 * (weight + price * model.turn_toll)
    limit_slope, limit_curvature = barrier(total, 1 - rate / most)
    _chain_turn(total, pair, model, stride, along, 1.0)
    add_row(total, 2 * weight * rate - limit_slope / most, curvature + limit_curvature / most**2)
    _chain_turn(total, pair, model, stride, cross(stride.after.axis, along), 1.0)
    add_row(total, 0.0, curvature)


@inlined
def _eased(margin: float, distance_at_start: float, ramp_m: float) -> float:
    """Return the margin, or less near a start that lies within it."""
    return min(margin, distance_at_start - _START_SLACK_M + ramp_m)


@inlined
def _add_solids(
    total: Record, pair: Array, problem: Problem, leg: Record, start: Vec, ramp_m: float
) -> None:
    """Keep the chord between two samples off every solid, and between the floor and the ceiling."""
    before = as_vec(pair[0].values[POSITION])
    pos = as_vec(pair[1].values[POSITION])
    for index in range(leg.first_box, leg.first_box + leg.box_count):
        box = problem.boxes[index]
        margin = problem.box_margins[index]
        share, distance, normal = box_approach(box, before, pos, margin + BARRIER_RANGE)
        if distance < margin + BARRIER_RANGE:
            if ramp_m < margin + BARRIER_RANGE:
                margin = _eased(margin, box_approach(box, start, start, margin).distance, ramp_m)
            slope, curvature = barrier(total, distance - margin)
            chain(total, pair[1], POSITION, normal * share)
            chain(total, pair[0], POSITION, normal * (1 - share))
            add_row(total, slope, curvature)

    lowest = problem.floor - _eased(leg.plane_margin, problem.floor - start.z, ramp_m)
    highest = problem.ceiling + _eased(leg.plane_margin, start.z - problem.ceiling, ramp_m)
    add_limit(total, pair[1], POSITION, lowest - pos.z, vec(0.0, 0.0, -1.0))
    add_limit(total, pair[1], POSITION, pos.z - highest, vec(0.0, 0.0, 1.0))


@inlined
def _add_corridor(total: Record, sample: Record, leg: Record) -> None:
    """Keep a sample near the straight leg."""
    offset = as_vec(sample.values[POSITION]) - as_vec(leg.start)
    straight = as_vec(leg.end) - as_vec(leg.start)
    share = clip(dot(offset, straight) / (dot(straight, straight) + f32(1e-6)), 0.0, 1.0)
    astray = offset - straight * share
    add_limit(total, sample, POSITION, leg.corridor_m - norm(astray), unit(astray) * -1.0)


@inlined
def _add_end(total: Record, sample: Record, problem: Problem, margin: float) -> None:
    """End the line where the drone can stop: climbing if that is free, and never too low."""
    down = vec(0.0, 0.0, 1.0)
    vel = as_vec(sample.values[VELOCITY])
    excess = vel.z + _CLIMB_OUT_M_S
    if excess > 0:
        total.cost += _SINKING_WEIGHT * excess**2 / 2
        chain(total, sample, VELOCITY, down)
        add_row(total, _SINKING_WEIGHT * excess, _SINKING_WEIGHT)
    sinking = max(vel.z, 0.0)
    pull_out = _PULL_OUT_SHARE * (problem.model.max_thrust - GRAVITY)
    drop_m = sinking**2 / (2 * pull_out)
    slack = problem.floor - margin - sample.values[POSITION, 2] - drop_m
    if slack < BARRIER_RANGE:
        slope, curvature = barrier(total, slack)
        chain(total, sample, POSITION, down * -1.0)
        chain(total, sample, VELOCITY, down * (-sinking / pull_out))
        add_row(total, slope, curvature)


@inlined
def _add_gate(total: Record, sample: Record, gate: Record, margin: float) -> None:
    """Keep a node in a gate's plane and inside its opening, moving forwards."""
    offset = as_vec(sample.values[POSITION]) - as_vec(gate.centre)
    normal = as_vec(gate.normal)
    ahead = dot(offset, normal)
    total.cost += _PLANE_STIFFNESS * ahead**2 / 2
    chain(total, sample, POSITION, normal)
    add_row(total, _PLANE_STIFFNESS * ahead, _PLANE_STIFFNESS)
    half = as_vec(gate.half_size)
    for axis, half_m in ((as_vec(gate.across), half.x), (as_vec(gate.down), half.z)):
        for side in (-1.0, 1.0):
            slack = half_m - margin - side * dot(offset, axis)
            add_limit(total, sample, POSITION, slack, axis * -side)
    slack = dot(as_vec(sample.values[VELOCITY]), normal) - _LEAST_CROSSING_M_S
    add_limit(total, sample, VELOCITY, slack, normal)


@inlined
def _begin_segment(total: Record, duration: float) -> None:
    """Begin a segment's total with its duration, which must stay positive."""
    total.cost = duration
    total.shortfall = 0
    total.gradient[:] = 0
    total.hessian[:] = 0
    total.gradient[DURATION] = 1
    slope, curvature = barrier(total, duration / _SHORTEST_SEGMENT_S - 1)
    total.row[DURATION] = 1 / _SHORTEST_SEGMENT_S
    add_row(total, slope, curvature)


@inlined
def _effort_at(model: Model, sample: Record) -> Effort:
    return effort_of(model, as_vec(sample.values[VELOCITY]), as_vec(sample.values[ACCELERATION]))


@kernel
def evaluate(
    nodes: Array, legs: Array, problem: Problem, barrier_weight: float, smoothness: float
) -> tuple[float, Array, Array, Array]:
    """Return the cost, its gradient, its Hessian's lower bands, and each segment's shortfall.

    A shortfall is the most by which a limit is broken, in metres or as a part of that limit.
    `smoothness` weighs the integral of the thrust axis's squared turn rate.
    """
    cost = 0.0
    gradient = np.zeros(nodes.size)
    bands = np.zeros((nodes.size, BAND))
    shortfalls = np.zeros(len(nodes) - 1)
    samples = np.zeros(SAMPLES + 1, SAMPLE)
    total = np.zeros(1, TOTAL)[0]
    total.barrier = barrier_weight
    model = problem.model
    start = as_vec(nodes[0])
    for segment in range(len(nodes) - 1):
        leg = problem.legs[legs[segment]]
        duration = nodes[segment, DURATION]
        _begin_segment(total, duration)
        take_sample(samples[0], nodes, segment, 0)
        effort = _effort_at(model, samples[0])
        for index in range(SAMPLES):
            pair = samples[index : index + 2]
            take_sample(pair[1], nodes, segment, index + 1)
            stride = Stride(effort, _effort_at(model, pair[1]), duration / SAMPLES)
            effort = stride.after
            price = _add_thrust(total, pair, model, stride, leg.thrust_share)
            _add_force(total, pair[1], model, effort, price)
            _add_turn(total, pair, model, stride, leg.turn_rate, smoothness, price)
            ramp_m = _START_RAMP_M * (segment * SAMPLES + index) ** 2
            _add_solids(total, pair, problem, leg, start, ramp_m)
            _add_corridor(total, pair[1], leg)
        if segment == len(nodes) - 2 and legs[segment] == len(problem.gates):
            _add_end(total, samples[SAMPLES], problem, leg.plane_margin)
        if legs[segment + 1] != legs[segment]:
            _add_gate(total, samples[SAMPLES], problem.gates[legs[segment]], leg.gate_margin)

        cost += total.cost
        shortfalls[segment] = total.shortfall
        first = segment * NODE_SIZE
        for i in range(BAND):
            gradient[first + i] += total.gradient[i]
            for j in range(i, BAND):
                bands[first + i, j - i] += total.hessian[i, j]
    return cost, gradient, bands, shortfalls
