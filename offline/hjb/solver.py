"""Value iteration on the Markov chain that approximates the problem (Kushner and Dupuis).

From each node the chain jumps to a neighbour along one axis, at a rate set by the upwind drift
and the noise. The HJB equation then reads V = min over thrusts of (1 + Σ rate · V') / Σ rate.
No jump leads off the grid. Sweeps update in place, from the gate backwards.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import psutil

from offline.hjb.problem import AVOID_COST, Problem
from policies.drone import GRAVITY, quadratic_drag
from policies.table import TablePolicy
from tracks.base.arrays import Array
from tracks.base.errors import InputError, RacerError
from tracks.base.jit import f32, inlined, kernel

TOLERANCE_S = 1e-3
"""Iteration ends with the first sweep that changes no value by this much."""
_BYTES_PER_NODE = 12
"""This is the peak, which comes while the float32 values are put in sweep order."""
_MAX_SWEEPS = 2000
_SWEEP_ORDER = (1, 3, 4, 5, 0, 2)
"""In the order y, vx, vy, vz, x, z, nodes that share a velocity and its rates lie side by side."""


class Solution(NamedTuple):
    """The value function and the policy that value iteration settled on."""

    values: Array
    """At each node, this is the expected time to the gate plus the terminal cost, in seconds."""
    policy: TablePolicy
    sweeps: int
    change_s: float


def check_fits_in_memory(problem: Problem) -> None:
    """Refuse a problem whose grid needs more memory than is free."""
    nodes = math.prod(map(len, problem.axes))
    needed = nodes * _BYTES_PER_NODE
    available = psutil.virtual_memory().available
    if needed > available:
        raise InputError(
            f"A grid of {nodes:,} nodes needs {needed / 1e9:,.1f} GB, and {available / 1e9:.1f} GB "
            "are free. Give a smaller --grid."
        )


def solve(
    problem: Problem,
    tolerance_s: float = TOLERANCE_S,
    on_sweep: Callable[[float], None] = lambda change_s: None,
) -> Solution:
    """Sweep until no value changes by `tolerance_s`. `on_sweep` gets each sweep's change."""
    values = np.ascontiguousarray(problem.terminal_costs().transpose(_SWEEP_ORDER))
    free = np.isnan(values)
    values[free] = AVOID_COST
    choices = np.zeros(values.shape, np.uint8)
    x, y, z, *velocities = problem.axes
    position_rates = tuple(map(_jump_rates, (x, y, z), velocities))
    velocity_rates = _velocity_rates(problem)

    for sweep in range(_MAX_SWEEPS):
        change_s = _sweep(values, choices, free, position_rates, velocity_rates, sweep)
        on_sweep(change_s)
        if change_s < tolerance_s:
            break
    else:
        raise RacerError(f"Value iteration did not settle in {_MAX_SWEEPS} sweeps.")

    choices[-1] = choices[-2]  # The gate's plane is terminal, but look-ups interpolate toward it.
    natural = np.argsort(_SWEEP_ORDER)
    table = np.ascontiguousarray(choices.transpose(natural))
    policy = TablePolicy(problem.axes, problem.thrusts, table, problem.drone)
    return Solution(values.transpose(natural), policy, sweep + 1, float(change_s))


def _jump_rates(nodes: Array, drift: Array, sigma: float = 0.0) -> Array:
    """Return (2, nodes, drifts) rates down and up one axis, from each node under each drift."""
    gaps = np.diff(nodes, prepend=-np.inf, append=np.inf)[:, None]
    below = gaps[:-1]
    above = gaps[1:]
    diffusion = sigma**2 / (below + above)
    down = (np.maximum(-drift, 0) + diffusion) / below
    up = (np.maximum(drift, 0) + diffusion) / above
    return np.array([down, up], np.float32)


def _velocity_rates(problem: Problem) -> Array:
    """Return (vx, vy, vz, 7, thrusts) rates: down and up each velocity axis, and their sum."""
    axes = problem.axes[3:]
    velocity: Any = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)[..., None, :]
    speed = np.linalg.norm(velocity, axis=-1, keepdims=True)
    drag = quadratic_drag(problem.drag_per_m, velocity, speed)
    acceleration = problem.thrusts / problem.drone.mass + drag + [0, 0, GRAVITY]
    rates = []
    for dimension, nodes in enumerate(axes):
        drift = np.moveaxis(acceleration[..., dimension], dimension, 0)
        both = _jump_rates(nodes, drift.reshape(len(nodes), -1), problem.sigma)
        rates += [np.moveaxis(one.reshape(drift.shape), 0, dimension) for one in both]
    return np.stack([*rates, sum(rates)], axis=-2)


@inlined
def _downwind_first(step: int, size: int, rates: Array, speed: int) -> int:
    """Visit a position after the one that it drifts to, so that one sweep carries values far."""
    return size - 1 - step if rates[1, 0, speed] > 0 else step


@inlined
def _around(index: int, size: int) -> tuple[int, int]:
    """Return a node's two neighbours. At the grid's edge the rate is zero, so any node will do."""
    return max(index - 1, 0), min(index + 1, size - 1)


@kernel
def _sweep(
    values: Array,
    choices: Array,
    free: Array,
    position_rates: tuple[Array, ...],
    velocity_rates: Array,
    sweep: int,
) -> float:
    """Update every node once, and return the largest change.

    `a`, `b` and `c` are a node's indices along vx, vy and vz, and `u` is a thrust's number.
    """
    ny, na, nb, nc, nx, nz = values.shape
    along_x, along_y, along_z = position_rates
    costs = np.empty(velocity_rates.shape[-1], np.float32)
    # Positive floats sort as their bits do, and an integer minimum vectorises. The lowest
    # byte, worth 2e-5 of the value, makes room for the thrust's number.
    bits = costs.view(np.int32)
    change = f32(0)
    for y in range(ny - 1, -1, -1):
        y0, y1 = _around(y, ny)
        for a, b, c in np.ndindex(na, nb, nc):
            # Velocities have no one direction of travel, so their order alternates.
            a = na - 1 - a if sweep & 1 else a
            b = nb - 1 - b if sweep & 2 == 0 else b
            c = nc - 1 - c if (sweep + 1) & 2 else c
            a0, a1 = _around(a, na)
            b0, b1 = _around(b, nb)
            c0, c1 = _around(c, nc)
            here = values[y, a, b, c]
            jump_rates = velocity_rates[a, b, c]
            for x_step, z_step in np.ndindex(nx, nz):
                x = _downwind_first(x_step, nx, along_x, a)
                z = _downwind_first(z_step, nz, along_z, c)
                if not free[y, a, b, c, x, z]:
                    continue
                x0, x1 = _around(x, nx)
                z0, z1 = _around(z, nz)
                to_x0, to_x1 = along_x[0, x, a], along_x[1, x, a]
                to_y0, to_y1 = along_y[0, y, b], along_y[1, y, b]
                to_z0, to_z1 = along_z[0, z, c], along_z[1, z, c]
                drift_rate = to_x0 + to_x1 + to_y0 + to_y1 + to_z0 + to_z1 + f32(1e-9)
                drift_cost = (
                    f32(1)
                    + (to_x0 * here[x0, z] + to_x1 * here[x1, z])
                    + (to_y0 * values[y0, a, b, c, x, z] + to_y1 * values[y1, a, b, c, x, z])
                    + (to_z0 * here[x, z0] + to_z1 * here[x, z1])
                )
                at_a0, at_a1 = values[y, a0, b, c, x, z], values[y, a1, b, c, x, z]
                at_b0, at_b1 = values[y, a, b0, c, x, z], values[y, a, b1, c, x, z]
                at_c0, at_c1 = values[y, a, b, c0, x, z], values[y, a, b, c1, x, z]
                for u in range(len(costs)):
                    costs[u] = (
                        drift_cost
                        + (jump_rates[0, u] * at_a0 + jump_rates[1, u] * at_a1)
                        + (jump_rates[2, u] * at_b0 + jump_rates[3, u] * at_b1)
                        + (jump_rates[4, u] * at_c0 + jump_rates[5, u] * at_c1)
                    ) / (drift_rate + jump_rates[6, u])
                best = np.int32(2**31 - 1)
                for u in range(len(costs)):
                    best = min(best, np.int32(bits[u] & ~0xFF | u))
                change = max(change, abs(costs[best & 0xFF] - here[x, z]))
                here[x, z] = costs[best & 0xFF]
                choices[y, a, b, c, x, z] = best & 0xFF
    return change
