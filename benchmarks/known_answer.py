"""A six-dimensional minimum-time problem whose answer is known.

A point accelerates by up to `PUSH` along each axis. It must get to y ≥ 0 with x and z within
`HALF_OPENING` of zero. The axes are independent, so the least time is the first at which the
interval that each can reach meets its goal.
"""

import numpy as np

PUSH, HALF_OPENING = 8.0, 0.5
LOW, HIGH = np.array([-4, -8, -4, -8, -2, -8]), np.array([4, 0, 4, 8, 16, 8])
"""Of x, y, z, vx, vy, vz."""
HORIZON_S = 1.5
"""No probe needs longer."""

# Far enough inside the box that no optimal path leaves it.
PROBES = np.random.default_rng(0).uniform([-3, -7, -3, -2, 0, -2], [3, -1, 3, 2, 6, 2], (2000, 6))


def mean_error_s(times_s: np.ndarray) -> float:
    """Of a solver's times at the `PROBES`."""
    t = np.linspace(0, HORIZON_S, 3001)[:, None, None]
    coasted, reach = PROBES[:, :3] + PROBES[:, 3:] * t, PUSH * t**2 / 2
    lined_up = (np.abs(coasted[..., ::2]) <= HALF_OPENING + reach).all(axis=-1)
    arrived = lined_up & (coasted[..., 1] + reach[..., 0] >= 0)
    assert arrived.any(axis=0).all()
    return float(np.abs(times_s - t.ravel()[arrived.argmax(axis=0)]).mean())
