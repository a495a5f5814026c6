"""Our solver on the problem with a known answer, with N nodes on each axis."""

import json
import resource
import sys
import time
from itertools import product

import numpy as np
from scipy.interpolate import interpn

from benchmarks.known_answer import HALF_OPENING, HIGH, LOW, PROBES, PUSH, mean_error_s
from offline.hjb.problem import Problem
from offline.hjb.solver import solve
from policies.drone import WEIGHT_N


class KnownAnswer(Problem):
    def terminal_costs(self):
        x, y, z, *_ = np.meshgrid(*self.axes, indexing="ij", sparse=True)
        arrived = (y >= 0) & (np.maximum(np.abs(x), np.abs(z)) <= HALF_OPENING)
        costs = np.where(arrived, 0, np.nan).astype(np.float32)
        return np.broadcast_to(costs, [len(axis) for axis in self.axes])


def problem(nodes: int) -> Problem:
    """As in the racing problem, nodes are closest together near the opening."""
    axes = np.linspace(LOW, HIGH, nodes, dtype=np.float32).T.copy()
    side = HALF_OPENING + (HIGH[0] - HALF_OPENING) * np.linspace(0, 1, nodes // 2) ** 1.5
    axes[0] = axes[2] = [*-side[::-1], *[0] * (nodes % 2), *side]
    thrusts = np.array(list(product((-PUSH, PUSH), repeat=3))) - [0, 0, WEIGHT_N]
    return KnownAnswer(tuple(axes), thrusts.astype(np.float32), drag_per_m=0.0, sigma=0.0)


solve(problem(4))
posed, began = problem(int(sys.argv[1])), time.perf_counter()
values = solve(posed).values
solve_s, peak_mb = (
    time.perf_counter() - began,
    resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000,
)
error_s = mean_error_s(interpn(posed.axes, values, PROBES))
print(json.dumps({"solve_s": solve_s, "error_s": error_s, "peak_mb": peak_mb}))
