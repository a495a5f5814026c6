"""Value iteration on the semi-Lagrangian scheme, on all cores.

A sweep updates one forward speed at a time, from the fastest down, since the best way mostly leads
to a faster one. The threads share each speed's nodes and write to a copy, so their number does not
change the result. The problem is the same to the left and to the right, so only half is solved.
"""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import psutil
from joblib import cpu_count

from offline.hjb.problem import Problem
from offline.hjb.scheme import FIRST_GUESS_S, update_blocks
from offline.hjb.steps import Scheme
from offline.hjb.target import AVOID_COST
from policies.table import TablePolicy
from tracks.base.arrays import Array
from tracks.base.errors import InputError, RacerError
from tracks.base.progress import progress_bar

TOLERANCE_S = 1e-3
"""Iteration ends with the first sweep that lowers the values by less than this, on average."""
_BYTES_PER_NODE = 10
"""This is the peak, which comes when the float32 values are copied in their axes' order."""
_MAX_SWEEPS = 2000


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
            "are free. Give a smaller grid."
        )


def solve(
    problem: Problem,
    tolerance_s: float = TOLERANCE_S,
    on_sweep: Callable[[float], None] = lambda change_s: None,
) -> Solution:
    """Sweep until the values change by under `tolerance_s`. `on_sweep` gets each sweep's change."""
    scheme = problem.scheme()
    nx, ny, nz, na, nb, nc = map(len, scheme.axes)
    values = np.full((nb, na, nc, nx, ny * nz), FIRST_GUESS_S, np.float32)
    threads = cpu_count()
    with ThreadPoolExecutor(threads) as pool:
        sweep = partial(_sweep, pool, threads, values, scheme)
        sweep(is_first=True)
        for sweeps in range(1, _MAX_SWEEPS + 1):  # noqa: B007
            change_s = sweep(is_first=False)
            on_sweep(change_s)
            if change_s < tolerance_s:
                break
        else:
            raise RacerError(f"Value iteration did not settle in {_MAX_SWEEPS} sweeps.")

    values = values.reshape(nb, na, nc, nx, ny, nz).transpose(3, 4, 5, 1, 0, 2)
    choices = np.ascontiguousarray(values.view(np.int32), np.uint8)  # This keeps the lowest byte.
    leftward = choices[:, :, :, : na // 2]
    leftward[:] = problem.mirrored_thrusts()[leftward]
    choices[:, -1] = choices[:, -2]  # The gate's plane is terminal, but look-ups lean toward it.
    policy = TablePolicy(scheme.axes, problem.thrusts, choices, problem.drone)
    return Solution(values, policy, sweeps, change_s)


def solve_showing_progress(problem: Problem, tolerance_s: float = TOLERANCE_S) -> Solution:
    """Solve under a progress bar, which fills as the change falls toward the tolerance."""
    with progress_bar("hjb", math.log(AVOID_COST / tolerance_s)) as update:

        def show(change_s: float) -> None:
            done = math.log(AVOID_COST / max(change_s, tolerance_s))
            update(done, f"mean change {change_s:.1e} s, tolerance {tolerance_s:.0e} s")

        return solve(problem, tolerance_s, show)


def _sweep(pool: Executor, threads: int, values: Array, scheme: Scheme, is_first: bool) -> float:
    """Update all of the (vy, vx, vz, x, y and z) values, and return their mean fall."""
    nb, na, nc = values.shape[:3]
    blocks = values.reshape(nb, na, nc, -1)
    updated = np.empty_like(values[0])
    rightward = slice(na // 2, na)
    shares = [np.arange(na // 2 * nc + first, na * nc, threads) for first in range(threads)]
    fall_s = 0.0
    for b in reversed(range(nb)):
        update = partial(update_blocks, updated.reshape(na, nc, -1), blocks, scheme, b, is_first)
        deque(pool.map(update, shares), maxlen=0)
        fall_s += float((values[b, rightward] - updated[rightward]).mean()) / nb
        values[b, rightward] = updated[rightward]
        values[b, : na // 2] = updated[::-1, :, ::-1][: na // 2]
    return fall_s
