"""The semi-Lagrangian scheme: V(s) = min over thrusts of h + E V(where the thrust takes s in h).

A step moves every position by the same amount, so the kernels work on a *block*: all positions, in
the order x, y, z, of one velocity node. The block that a step leads to is a blend of a few others,
which is then shifted along one axis at a time. All but one of those loops vectorise.

Positive floats sort as their bits do. So each value carries the number of its thrust in its lowest
byte, which is worth 2e-5 of it, and one integer minimum picks both.
"""

import math
from typing import NamedTuple

import numpy as np

from offline.hjb.steps import (
    Scheme,
    Step,
    cost_at,
    displacement,
    is_on_frame,
    step_of,
    time_to_cover,
    time_to_line_up,
)
from offline.hjb.target import AVOID_COST
from tracks.base.arrays import Array
from tracks.base.jit import f32, inlined, kernel
from tracks.base.vectors import Vec, clip, vec

THRUST_BITS = 0xFF
FIRST_GUESS_S = 1.5 * AVOID_COST
"""Values fall from here. It exceeds the cost of any crash, so even a lost point has a best way."""
_LEAST_WEIGHT = f32(1e-4)


class _Workspace(NamedTuple):
    """These arrays are reused from one step to the next.

    Attributes:
        blended: The block at the step's end, in the order x, y, z.
        along_x: That block after its shift along x.
        along_z: The same after its shift along z too, now in the order y, x, z.
        costs: What the step costs from each position, in that order.
        weights: For each velocity axis, the weight of each node in the blend.
        below: For each position axis, the node below the place that each node moves to.
        shares: How far those places lie toward the next node.
    """

    blended: Array
    along_x: Array
    along_z: Array
    costs: Array
    weights: Array
    below: Array
    shares: Array


@inlined
def _bracket(nodes: Array, value: float, first: int = 0) -> tuple[int, float]:
    """Return the node below a value, and the share of the way to the next, within the nodes."""
    below = first
    while below < len(nodes) - 2 and nodes[below + 1] < value:
        below += 1
    above = min(below + 1, len(nodes) - 1)
    gap = max(nodes[above] - nodes[below], f32(1e-9))
    return below, clip((value - nodes[below]) / gap, 0.0, above - below)


@inlined
def _weigh_velocities(weights: Array, nodes: Array, mean: float, variance: float) -> None:
    """Give the nodes of one axis weights that have this mean, and this variance if they can.

    Interpolation spreads a velocity as noise does, so only the rest of the noise is added.
    """
    below, share = _bracket(nodes, mean)
    gap = nodes[min(below + 1, len(nodes) - 1)] - nodes[below]
    spread = math.sqrt(max(variance - share * (1 - share) * gap**2, 0.0))
    weights[:] = 0
    for side in (-1, 1):
        below, share = _bracket(nodes, mean + side * spread)
        weights[below] += (1 - share) / 2
        weights[below + 1] += share / 2


@inlined
def _blend(work: _Workspace, values: Array, scheme: Scheme, vel: Vec) -> None:
    """Fill `blended` with the expected block at this velocity."""
    weights = work.weights
    for axis in range(3):
        _weigh_velocities(weights[axis], scheme.axes[3 + axis], vel[axis], scheme.variance)
    blended = work.blended
    blended[:] = 0
    for b in range(values.shape[0]):
        for a in range(values.shape[1] if weights[1, b] > _LEAST_WEIGHT else 0):
            for c in range(values.shape[2] if weights[0, a] > _LEAST_WEIGHT else 0):
                if weights[2, c] > _LEAST_WEIGHT:
                    weight = weights[0, a] * weights[1, b] * weights[2, c]
                    block = values[b, a, c]
                    for i in range(len(blended)):
                        blended[i] += weight * block[i]


@inlined
def _shift(work: _Workspace, scheme: Scheme, moved: Vec) -> None:
    """Fill `costs`, in the order y, x, z, with the step's time plus the blend at its end."""
    for axis in range(3):
        below = 0
        for i, node in enumerate(scheme.axes[axis]):
            below, work.shares[axis, i] = _bracket(scheme.axes[axis], node + moved[axis], below)
            work.below[axis, i] = below
    nx = len(scheme.axes[0])
    ny = len(scheme.axes[1])
    nz = len(scheme.axes[2])
    for x in range(nx):
        row = work.along_x[x * ny * nz :]
        _mix(row, work.blended, ny * nz, work.below[0, x], min(nx - 1, 1), work.shares[0, x], 0.0)
    for z in range(nz):
        lower = np.uint64(work.below[2, z])
        upper = lower + np.uint64(min(nz - 1, 1))
        share = work.shares[2, z]
        for y in range(ny):
            for x in range(nx):
                first = np.uint64((x * ny + y) * nz)
                low = work.along_x[first + lower]
                cell = np.uint64((y * nx + x) * nz + z)
                work.along_z[cell] = low + share * (work.along_x[first + upper] - low)
    for y in range(ny):
        row = work.costs[y * nx * nz :]
        _mix(row, work.along_z, nx * nz, work.below[1, y], 1, work.shares[1, y], scheme.step_s)


@inlined
def _mix(
    out: Array, rows: Array, length: int, below: int, stride: int, share: float, added: float
) -> None:
    """Interpolate between two of the rows of this length, and add a constant."""
    lower = rows[below * length :]
    upper = rows[(below + stride) * length :]
    for i in range(length):
        out[i] = lower[i] + share * (upper[i] - lower[i]) + f32(added)


@inlined
def _strike_frame(costs: Array, scheme: Scheme, step: Step, y: int) -> None:
    """Give one y's costs that of a crash, where the step meets the frame's front."""
    xs, ys, zs = scheme.axes[:3]
    time_s = time_to_cover(scheme.frame_y - ys[y], step.vel.y, step.acc.y)
    if time_s <= scheme.step_s:
        moved = displacement(step, time_s)
        for x in range(len(xs)):
            for z in range(len(zs) if abs(xs[x] + moved.x) < scheme.frame_m else 0):
                if is_on_frame(scheme, xs[x] + moved.x, zs[z] + moved.z):
                    costs[(y * len(xs) + x) * len(zs) + z] = time_s + AVOID_COST


@inlined
def _keep_least(best: Array, bits: Array, first: int, length: int, thrust: int) -> None:
    kept = best[first:]
    offered = bits[first:]
    for i in range(length):
        kept[i] = min(kept[i], np.int32(offered[i] & ~THRUST_BITS | thrust))


@inlined
def _arrive(work: _Workspace, scheme: Scheme, step: Step, y: int, plane_s: float) -> None:
    """Fill one y's `costs` with those of the ways that end within the step."""
    xs, ys, zs = scheme.axes[:3]
    lined_up_s = work.shares[2]
    for z in range(len(zs)):
        lined_up_s[z] = max(time_to_line_up(scheme, zs[z], step.vel.z, step.acc.z), plane_s)
    for x in range(len(xs)):
        x_lined_up_s = time_to_line_up(scheme, xs[x], step.vel.x, step.acc.x)
        for z in range(len(zs)):
            time_s = max(x_lined_up_s, lined_up_s[z])
            cost = f32(FIRST_GUESS_S)
            if time_s <= scheme.step_s:
                cost = time_s + cost_at(scheme, step, vec(xs[x], ys[y], zs[z]), time_s)
            work.costs[(y * len(xs) + x) * len(zs) + z] = cost
    _strike_frame(work.costs, scheme, step, y)


@kernel
def update_blocks(
    updated: Array, values: Array, scheme: Scheme, b: int, is_first: bool, nodes: Array
) -> None:
    """Improve some blocks of the velocity node `b` along y, and write them to `updated`.

    `values` has the shape (vy, vx, vz, block), and `nodes` are flat indices into (vx, vz). The
    ways that end within a step never change, so they count only when it `is_first`.
    """
    xs, ys, zs, vxs, vys, vzs = scheme.axes
    size = values.shape[-1]
    plane = len(xs) * len(zs)
    longest = max([len(axis) for axis in scheme.axes]) + 1
    work = _Workspace(
        np.empty(size, np.float32),
        np.empty(size, np.float32),
        np.empty(size, np.float32),
        np.empty(size, np.float32),
        np.empty((3, longest), np.float32),
        np.empty((3, longest), np.int64),
        np.empty((3, longest), np.float32),
    )
    bits = work.costs.view(np.int32)
    least = np.empty(size, np.float32)
    best = least.view(np.int32)
    has_frame = scheme.frame_y < math.inf
    for node in nodes:
        a, c = divmod(node, len(vzs))
        by_y = least.reshape(len(ys), len(xs), len(zs)).transpose(1, 0, 2)
        by_y[:] = values[b, a, c].reshape(len(xs), len(ys), len(zs))
        for thrust in range(len(scheme.pushes)):
            step = step_of(scheme, Vec(vxs[a], vys[b], vzs[c]), thrust)
            if not is_first:
                _blend(work, values, scheme, step.vel + step.acc * scheme.step_s)
                _shift(work, scheme, displacement(step, scheme.step_s))
            for y in range(len(ys)):
                plane_s = time_to_cover(-ys[y], step.vel.y, step.acc.y)
                is_crossing = plane_s <= scheme.step_s
                if is_first and is_crossing:
                    _arrive(work, scheme, step, y, plane_s)
                elif is_first or (is_crossing and has_frame):
                    continue
                else:
                    _strike_frame(work.costs, scheme, step, y)
                _keep_least(best, bits, y * plane, plane, thrust)
        updated[a, c].reshape(len(xs), len(ys), len(zs))[:] = by_y
