"""Our solver on a problem with a known answer, with N nodes on each axis."""

import json
import resource
import sys
import time
from itertools import product

import numpy as np
from scipy.interpolate import interpn

from benchmarks.known_answer import PROBLEMS, KnownAnswer
from offline.hjb.problem import Problem
from offline.hjb.solver import solve
from offline.hjb.target import Target
from policies.drone import Drone
from tracks.track import OPENING_M


def pushes(known: KnownAnswer) -> np.ndarray:
    """Return the box's 27 corners, edges, faces and middle, or 50 directions round the ball."""
    lattice = np.array(list(product((-1.0, 0.0, 1.0), repeat=3)))
    if not known.is_ball:
        return known.push * lattice
    between = [point for point in product((-2, -1, 1, 2), repeat=3) if sum(np.abs(point)) == 4]
    directions = np.vstack([lattice[lattice.any(axis=1)], between])
    return known.push * directions / np.linalg.norm(directions, axis=1, keepdims=True)


def posed(known: KnownAnswer, nodes: int) -> Problem:
    """Pose the problem on nodes that are closest together near the opening, as for racing."""
    axes = np.linspace(known.low, known.high, nodes, dtype=np.float32).T.copy()
    beyond = (known.high[0] - known.half_opening) * np.linspace(0, 1, nodes // 2) ** 1.5
    side = known.half_opening + beyond
    axes[0] = axes[2] = [*-side[::-1], *[0] * (nodes % 2), *side]
    drone = Drone(radius=OPENING_M / 2 - known.half_opening)
    thrusts = (pushes(known) - [0, 0, drone.weight]).astype(np.float32)
    anyhow = Target(off_centre_s_per_m=0, overspeed_s_per_m_s=0)
    return Problem(tuple(axes), thrusts, anyhow, 0, 0, drone, has_frame=False)


known = PROBLEMS[sys.argv[1]]
solve(posed(known, 4))
problem = posed(known, int(sys.argv[2]))
began = time.perf_counter()
values = solve(problem).values
solve_s = time.perf_counter() - began
peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
error_s = known.mean_error_s(interpn(problem.axes, values, known.probes))
print(json.dumps({"solve_s": solve_s, "error_s": error_s, "peak_mb": peak_mb}))
