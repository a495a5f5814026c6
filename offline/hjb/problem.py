"""The paper's reduced problem: a noisy point mass must reach a gate's opening in least time.

Everything is in the gate's heading frame, where the gate's plane is y = 0 and z points down.
"""

from dataclasses import dataclass, field

import numpy as np

from policies.drone import ADRL_DRONE, Drone
from policies.observations.single_gate import HIGH, LOW
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.track import DEPTH_M, OPENING_M, OUTER_RATIO

AVOID_COST = 10.0
"""Entering the avoid set costs this many seconds. The target set costs nothing."""

_ADRL_DRAG_PER_M = 0.02
"""This one coefficient stands for the drag of ADRL's drone at its usual tilts."""
_CLIMB_WEIGHTS = 0.3
"""On ADRL's drone, the highest ring of thrusts lifts this many weights more than a hover."""


def clearance_m(drone: Drone) -> float:
    """Return how far off a standard gate's axis the drone's centre may be."""
    return OPENING_M / 2 - drone.radius


def relative_agility(drone: Drone) -> Array:
    """Return the drone's greatest level and upward accelerations, as multiples of ADRL's."""

    def accelerations(drone: Drone) -> Array:
        ratio = drone.max_thrust / drone.weight
        return np.array([np.sqrt(ratio**2 - 1), ratio - 1])

    return np.asarray(accelerations(drone) / accelerations(ADRL_DRONE))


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

    def cost(self, x: Array, z: Array, vx: Array, vy: Array, vz: Array, drone: Drone) -> Array:
        """Return the terminal cost g on the gate's plane, in seconds. The arrays broadcast."""
        offset = np.maximum(np.abs(x), np.abs(z))
        cost = self.off_centre_s_per_m * np.maximum(offset - self.half_size_m, 0)
        for speed, bound in zip((vx, vy, vz), self.max_speed_m_s, strict=True):
            cost = cost + self.overspeed_s_per_m_s * np.maximum(np.abs(speed) - bound, 0)
        passes = (offset <= clearance_m(drone)) & (vy > 0)
        return np.where(passes, np.minimum(cost, AVOID_COST), AVOID_COST)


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
    """Return the nodes along x, y, z, vx, vy and vz, densest near the opening and zero speed."""
    axes = []
    for nodes in _NODES:
        pairs = max(round((len(nodes) - 1) * refinement / 2), 1)  # A node stays at the middle.
        places = np.linspace(0, len(nodes) - 1, 2 * pairs + 1)
        axes.append(np.interp(places, range(len(nodes)), nodes).astype(np.float32))
    return tuple(axes)


def thrust_choices(drone: Drone = ADRL_DRONE, max_tilt_deg: float = 55) -> Array:
    """Return (K, 3) thrusts in newtons: full thrust upward, and rings that sink, hover and climb.

    The climbing ring takes the same part of any drone's spare thrust, so all can reach it.
    """
    climbing = 1 + _CLIMB_WEIGHTS * relative_agility(drone)[1]
    choices = [(0.0, 0.0, -drone.max_thrust)]
    for weights, points, radii in ((0.5, 8, [1]), (1.0, 16, [0.5, 1]), (climbing, 12, [1])):
        lift = weights * drone.weight
        at_full_thrust = np.sqrt(drone.max_thrust**2 - lift**2)
        widest = min(at_full_thrust, lift * np.tan(np.radians(max_tilt_deg)))
        choices.append((0.0, 0.0, -lift))
        for angle in np.linspace(0, 2 * np.pi, points, endpoint=False):
            choices += [
                (r * widest * np.sin(angle), r * widest * np.cos(angle), -lift) for r in radii
            ]
    return np.array(choices, np.float32)


@dataclass(frozen=True)
class Problem:
    """The dynamics dp = v dt and dv = (u / m − drag |v| v + g) dt + σ dW, at a cost of 1 a second.

    The defaults are for ADRL's drone, and `for_drone` poses the problem for any other.
    """

    axes: tuple[Array, ...] = field(default_factory=grid)
    thrusts: Array = field(default_factory=thrust_choices)
    target: Target = field(default_factory=Target)
    drag_per_m: float = _ADRL_DRAG_PER_M
    sigma: float = 0.5
    """This is the noise on each axis, in m/s per root second."""
    drone: Drone = ADRL_DRONE
    """It gives the mass and the radius. Its wind is left out, as it has no place in this frame."""

    @classmethod
    def for_drone(cls, drone: Drone, refinement: float = 1.0) -> "Problem":
        """Pose the problem with this drone's thrust, mass, drag and radius."""
        if clearance_m(drone) <= 0:
            raise InputError(
                f"The HJB table is for a gate of {OPENING_M:g} m, which a drone with a radius of "
                f"{drone.radius:g} m cannot pass. Check the drone's radius."
            )
        drag_per_m = _ADRL_DRAG_PER_M * drone.drag_scale * ADRL_DRONE.mass / drone.mass
        return cls(grid(refinement), thrust_choices(drone), drag_per_m=drag_per_m, drone=drone)

    def terminal_costs(self) -> Array:
        """Return each node's cost if it is in the target or the avoid set, and otherwise NaN."""
        x, y, z, vx, vy, vz = np.meshgrid(*self.axes, indexing="ij", sparse=True)
        off_axis = np.maximum(np.abs(x), np.abs(z))
        on_frame = (
            (y >= -(DEPTH_M / 2 + self.drone.radius))
            & (off_axis > clearance_m(self.drone))
            & (off_axis < OPENING_M / 2 * OUTER_RATIO + self.drone.radius)
        )
        off_plane = np.where(on_frame, AVOID_COST, np.nan).astype(np.float32)
        on_plane = self.target.cost(x, z, vx, vy, vz, self.drone).astype(np.float32)
        return np.where(y >= 0, on_plane, off_plane)
