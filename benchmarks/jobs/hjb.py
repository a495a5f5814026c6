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
from policies.drone import ADRL_DRONE


class KnownAnswer(Problem):
    """The problem of reaching the opening at any speed, with nothing to avoid."""

    def terminal_costs(self):
        """Return zero in the opening, and NaN for every other node."""
        x, y, z, *_ = np.meshgrid(*self.axes, indexing="ij", sparse=True)
        arrived = (y >= 0) & (np.maximum(np.abs(x), np.abs(z)) <= HALF_OPENING)
        costs = np.where(arrived, 0, np.nan).astype(np.float32)
        return np.broadcast_to(costs, [len(axis) for axis in self.axes])


def problem(nodes: int) -> Problem:
    """Pose the problem on nodes that are closest together near the opening, as for racing."""
    axes = np.linspace(LOW, HIGH, nodes, dtype=np.float32).T.copy()
    side = HALF_OPENING + (HIGH[0] - HALF_OPENING) * np.linspace(0, 1, nodes // 2) ** 1.5
    axes[0] = axes[2] = [*-side[::-1], *[0] * (nodes % 2), *side]
    thrusts = np.array(list(product((-PUSH, PUSH), repeat=3))) - [0, 0, ADRL_DRONE.weight]
    return KnownAnswer(tuple(axes), thrusts.astype(np.float32), drag_per_m=0.0, sigma=0.0)


solve(problem(4))
posed = problem(int(sys.argv[1]))
began = time.perf_counter()
values = solve(posed).values
solve_s = time.perf_counter() - began
peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
error_s = mean_error_s(interpn(posed.axes, values, PROBES))
print(json.dumps({"solve_s": solve_s, "error_s": error_s, "peak_mb": peak_mb}))
