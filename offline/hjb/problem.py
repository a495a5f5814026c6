"""The paper's reduced problem: a noisy point mass must reach a gate's opening in least time.

Everything is in the gate's heading frame, where the gate's plane is y = 0 and z points down.
"""

from dataclasses import dataclass, field

import numpy as np

from policies.drone import MAX_THRUST_N, WEIGHT_N
from policies.observations.single_gate import HIGH, LOW
from tracks.base.arrays import Array
from tracks.track import DEPTH_M, DRONE_RADIUS_M, OPENING_M, OUTER_RATIO

AVOID_COST = 10.0
"""In seconds. The target set costs nothing."""
CLEARANCE_M = OPENING_M / 2 - DRONE_RADIUS_M
"""How far off a gate's axis the drone's centre may be."""


@dataclass(frozen=True)
class Target:
    """Where and how fast the point may cross the gate's plane.

    A policy that knows one gate would reach it too fast for the next bend, so speed is bounded.
    Between the target set and the avoid set the cost rises by degrees, which leaves a slope to
    descend and keeps policies off the opening's edge.
    """

    half_size_m: float = 0.25
    off_centre_s_per_m: float = 3.0
    max_speed_m_s: tuple[float, float, float] = (5.0, 11.0, 1.0)
    overspeed_s_per_m_s: float = 0.5

    def cost(self, x: Array, z: Array, vx: Array, vy: Array, vz: Array) -> Array:
        """The terminal cost g on the gate's plane. The arguments broadcast."""
        offset = np.maximum(np.abs(x), np.abs(z))
        cost = self.off_centre_s_per_m * np.maximum(offset - self.half_size_m, 0)
        for speed, bound in zip((vx, vy, vz), self.max_speed_m_s, strict=True):
            cost = cost + self.overspeed_s_per_m_s * np.maximum(np.abs(speed) - bound, 0)
        return np.where(
            (offset <= CLEARANCE_M) & (vy > 0), np.minimum(cost, AVOID_COST), AVOID_COST
        )


def _mirrored(*positive: float) -> list[float]:
    return [*(-node for node in reversed(positive)), 0, *positive]


_NODES = (
    _mirrored(0.2, 0.4, 0.6, 0.9, 1.4, 2.1, 3.0, 4.3, HIGH[0]),
    [LOW[1], -11, -9.5, -8, -6.8, -5.7, -4.7, -3.8, -3, -2.3, -1.7, -1.2, -0.8, -0.35, 0],
    _mirrored(0.2, 0.4, 0.6, 1.0, 1.8, HIGH[2]),
    _mirrored(0.5, 1.3, 2.5, 4, 5.7, HIGH[3]),
    [LOW[4], -2, 0, 1.5, 3, 4.5, 6, 7.5, 9, 10, 11.5, 13, HIGH[4]],
    _mirrored(0.4, 1, 2.4, HIGH[5]),
)


def grid(refinement: float = 1.0) -> tuple[Array, ...]:
    """Nodes along x, y, z, vx, vy, vz, closest together near the opening and near zero speed."""
    axes = []
    for nodes in _NODES:
        pairs = max(round((len(nodes) - 1) * refinement / 2), 1)  # keeps a node at the middle
        places = np.linspace(0, len(nodes) - 1, 2 * pairs + 1)
        axes.append(np.interp(places, range(len(nodes)), nodes).astype(np.float32))
    return tuple(axes)


def thrust_choices(max_tilt_deg: float = 55) -> Array:
    """Rings of thrust vectors at several lifts."""
    choices = [(0.0, 0.0, -MAX_THRUST_N)]
    for weights, points, radii in ((0.5, 8, [1]), (1.0, 16, [0.5, 1]), (1.3, 12, [1])):
        lift = weights * WEIGHT_N
        widest = min(np.sqrt(MAX_THRUST_N**2 - lift**2), lift * np.tan(np.radians(max_tilt_deg)))
        choices.append((0.0, 0.0, -lift))
        for angle in np.linspace(0, 2 * np.pi, points, endpoint=False):
            choices += [
                (r * widest * np.sin(angle), r * widest * np.cos(angle), -lift) for r in radii
            ]
    return np.array(choices, np.float32)


@dataclass(frozen=True)
class Problem:
    """dp = v dt, dv = (u / m − drag |v| v + g) dt + σ dW, at a running cost of one per second."""

    axes: tuple[Array, ...] = field(default_factory=grid)
    thrusts: Array = field(default_factory=thrust_choices)
    target: Target = field(default_factory=Target)
    drag_per_m: float = 0.02
    sigma: float = 0.5
    """m/s per root second, on each axis."""

    def terminal_costs(self) -> Array:
        """For each node, its cost if it is in the target or the avoid set, and otherwise NaN."""
        x, y, z, vx, vy, vz = np.meshgrid(*self.axes, indexing="ij", sparse=True)
        off_axis = np.maximum(np.abs(x), np.abs(z))
        on_frame = (
            (y >= -(DEPTH_M / 2 + DRONE_RADIUS_M))
            & (off_axis > CLEARANCE_M)
            & (off_axis < OPENING_M / 2 * OUTER_RATIO + DRONE_RADIUS_M)
        )
        off_plane = np.where(on_frame, AVOID_COST, np.nan).astype(np.float32)
        return np.where(y >= 0, self.target.cost(x, z, vx, vy, vz).astype(np.float32), off_plane)
