"""Make a line as quick as its limits allow, by damped Newton steps on `cost`."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpbsv

from policies.racing_line.cost import evaluate
from policies.racing_line.curve import DURATION, NODE_SIZE, Curve
from policies.racing_line.surroundings import Problem
from tracks.base.arrays import Array


class Stage(NamedTuple):
    """One descent: its barriers' weight, and the segments' length in seconds if it cuts anew."""

    barrier: float
    segment_s: float | None = None


COLD = (Stage(3e-2, 0.5), Stage(1e-2, 0.5), Stage(3e-3, 0.35), Stage(1e-3), Stage(3e-4))
FIRM = (Stage(3e-3, 0.35), Stage(3e-3, 0.35), Stage(1e-3), Stage(3e-4))
NEAR = (Stage(1e-2, 0.35), Stage(3e-3), Stage(1e-3))
WARM = (Stage(3e-3), Stage(1e-3), Stage(3e-4))
"""`COLD` solves a first guess. Its soft barriers can let the line slip through a thin frame, so
some further tries are `FIRM`. `NEAR` is for a solved line with a new start, and `WARM` for one with
new margins."""

_SMOOTHNESS = 2e-3
_EVENNESS = 0.3
"""This weighs the differences of a leg's durations, or else its nodes would slide along it."""
_MOST_STEPS = 40
_STEP_SHARES = (1.0, 0.4, 0.15)
_DAMPING_SCALES = np.array([1.0] * 3 + [0.1] * 3 + [0.003] * 3 + [100.0])
"""These make a node's position, velocity, acceleration and duration comparable."""
_HELD_CURVATURE = 1e12


def solve(curve: Curve, problem: Problem, stages: tuple[Stage, ...]) -> Curve:
    """Return the improved line. Its first node stays as it is."""
    for stage in stages:
        if stage.segment_s:
            curve = curve.remeshed(stage.segment_s)
        curve = _Descent(curve, problem, stage.barrier).run()
    return curve


def shortfalls(curve: Curve, problem: Problem) -> Array:
    """Return the most by which each segment breaks a limit, in metres or as a part of it."""
    return evaluate(curve.nodes, curve.legs, problem, WARM[-1].barrier, _SMOOTHNESS)[3]


class _Descent:
    """Levenberg-Marquardt with a short line search, at one weight of the barriers."""

    def __init__(self, curve: Curve, problem: Problem, barrier: float) -> None:
        self._curve = curve
        self._problem = problem
        self._barrier = barrier
        self._smoothness = max(_SMOOTHNESS, barrier / 3)
        self._held = np.zeros(curve.nodes.shape, bool)
        self._held[0, :DURATION] = True
        self._held[-1, :DURATION] = problem.holds_end
        self._held[-1, DURATION] = True
        self._held[curve.legs == len(problem.gates), DURATION] = True
        self._leg_numbers = curve.legs[:-1] - curve.legs[0]
        self._segment_counts = np.bincount(self._leg_numbers)

    def _expand(self, nodes: Array) -> tuple[float, Array, Array]:
        """Return the cost at these nodes, its gradient, and its Hessian's bands."""
        cost, gradient, bands, _ = evaluate(
            nodes, self._curve.legs, self._problem, self._barrier, self._smoothness
        )
        durations = nodes[:-1, DURATION]
        means = np.bincount(self._leg_numbers, durations) / self._segment_counts
        uneven = durations - means[self._leg_numbers]
        gradient[DURATION:-1:NODE_SIZE] += 2 * _EVENNESS * uneven
        bands[DURATION:-1:NODE_SIZE, 0] += 2 * _EVENNESS
        bands[self._held.ravel(), 0] = _HELD_CURVATURE
        return cost + _EVENNESS * uneven @ uneven, gradient, bands

    def run(self) -> Curve:
        nodes = self._curve.nodes
        scales = np.tile(_DAMPING_SCALES, len(nodes))
        cost, gradient, bands = self._expand(nodes)
        damping = 0.1
        for _ in range(_MOST_STEPS):
            damped = bands.copy()
            damped[:, 0] += damping * scales
            _, step, failed = dpbsv(damped.T, -gradient, lower=1, overwrite_ab=1)
            step = np.where(self._held, 0, step.reshape(nodes.shape))
            expected_gain = -gradient @ step.ravel()
            for share in () if failed else _STEP_SHARES:
                trial = nodes + share * step
                is_sound = (trial[:, DURATION] > 0.3 * nodes[:, DURATION]).all()
                if is_sound and (expansion := self._expand(trial))[0] < cost:
                    nodes = trial
                    cost, gradient, bands = expansion
                    damping *= 0.35 if share == 1 else 1.5
                    break
            else:
                damping *= 8
            is_settled = expected_gain < 0.1 * self._barrier * len(nodes) and damping < 0.02
            if is_settled or damping > 1e6:
                break
        return Curve(nodes, self._curve.legs)
