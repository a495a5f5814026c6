"""Two six-dimensional minimum-time problems whose answers are known.

A point must get to y ≥ 0 with x and z within `half_opening` of zero. After a time t it can be
anywhere within push · t² / 2 of where it would have coasted to: along each axis by itself, or in
the second problem in a ball. The least time is the first at which that set meets the goal.
"""

from typing import NamedTuple

import numpy as np


class KnownAnswer(NamedTuple):
    """A problem. The bounds are of x, y, z, vx, vy and vz, and no probe needs over `horizon_s`."""

    push: float
    is_ball: bool
    half_opening: float
    low: np.ndarray
    high: np.ndarray
    horizon_s: float
    probes: np.ndarray
    """They lie far enough inside the box that no optimal path leaves it."""

    def mean_error_s(self, times_s: np.ndarray) -> float:
        """Return the mean error of a solver's times at the probes."""
        t = np.linspace(0, self.horizon_s, 3001)[:, None, None]
        coasted = self.probes[:, :3] + self.probes[:, 3:] * t
        gaps = np.abs(coasted) - self.half_opening
        gaps[..., 1] = -coasted[..., 1]
        distance = np.linalg.norm(np.maximum(gaps, 0), 2 if self.is_ball else np.inf, axis=-1)
        arrived = distance <= self.push * t[..., 0] ** 2 / 2
        assert arrived.any(axis=0).all()
        return float(np.abs(times_s - t.ravel()[arrived.argmax(axis=0)]).mean())


PROBLEMS = {
    "box": KnownAnswer(
        push=8.0,
        is_ball=False,
        half_opening=0.5,
        low=np.array([-4, -8, -4, -8, -2, -8]),
        high=np.array([4, 0, 4, 8, 16, 8]),
        horizon_s=1.5,
        probes=np.random.default_rng(0).uniform(
            [-3, -7, -3, -2, 0, -2], [3, -1, 3, 2, 6, 2], (2000, 6)
        ),
    ),
    "ball": KnownAnswer(
        push=12.0,
        is_ball=True,
        half_opening=0.6,
        low=np.array([-5, -10, -5, -10, -3, -10]),
        high=np.array([5, 0, 5, 10, 18, 10]),
        horizon_s=1.8,
        probes=np.random.default_rng(1).uniform(
            [-4, -9, -4, -3, -1, -3], [4, -2, 4, 3, 5, 3], (2000, 6)
        ),
    ),
}
