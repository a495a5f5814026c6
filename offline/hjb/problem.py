"""The paper's reduced problem: a noisy point mass must reach a gate's opening in least time.

Everything is in the gate's heading frame, where the gate's plane is y = 0 and z points down.
"""

from dataclasses import dataclass, field

import numpy as np

from offline.hjb.steps import Scheme
from offline.hjb.target import Target
from policies.drone import ADRL_DRONE, GRAVITY, Drone
from policies.observations.single_gate import HIGH, LOW
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.base.jit import f32
from tracks.track import DEPTH_M, OPENING_M, OUTER_RATIO

MAX_TILT_DEG = 55.0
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


def thrust_choices(drone: Drone = ADRL_DRONE, max_tilt_deg: float = MAX_TILT_DEG) -> Array:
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

    The defaults are for ADRL's drone, and `for_drone` poses the problem for any other. The nodes
    along x and vx, and the thrusts, must be the same to the left as to the right.
    """

    axes: tuple[Array, ...] = field(default_factory=grid)
    thrusts: Array = field(default_factory=thrust_choices)
    target: Target = field(default_factory=Target)
    drag_per_m: float = _ADRL_DRAG_PER_M
    sigma: float = 1.5
    """This is the noise on each axis, in m/s per root second. It also stands for the time that a
    real drone needs to tilt, which the point does not."""
    drone: Drone = ADRL_DRONE
    """It gives the mass and the radius. Its wind is left out, as it has no place in this frame."""
    has_frame: bool = True
    """Without the frame nothing is to be avoided, and the point may pass the plane beside the
    opening and then come into line with it."""

    @classmethod
    def for_drone(
        cls, drone: Drone, refinement: float = 1.0, max_tilt_deg: float = MAX_TILT_DEG
    ) -> "Problem":
        """Pose the problem with this drone's thrust, mass, drag and radius."""
        if clearance_m(drone) <= 0:
            raise InputError(
                f"The HJB table is for a gate of {OPENING_M:g} m, which a drone with a radius of "
                f"{drone.radius:g} m cannot pass. Check the drone's radius."
            )
        drag_per_m = _ADRL_DRAG_PER_M * drone.drag_scale * ADRL_DRONE.mass / drone.mass
        thrusts = thrust_choices(drone, max_tilt_deg)
        return cls(grid(refinement), thrusts, drag_per_m=drag_per_m, drone=drone)

    @property
    def pushes(self) -> Array:
        """The (K, 3) accelerations that the thrusts and gravity give together."""
        return np.asarray(self.thrusts / self.drone.mass + [0, 0, GRAVITY], np.float32)

    @property
    def step_s(self) -> float:
        """The scheme's step, in which the hardest push moves the point by half a mean cell.

        In a shorter step the choice of thrust would be lost in the interpolation, and in a longer
        one the thrust could not change often enough. Under very strong drag it is shorter, so that
        drag takes at most half of the speed in one step.
        """
        cell_m = np.mean([np.diff(axis).mean() for axis in self.axes[:3] if len(axis) > 1])
        step_s = np.sqrt(cell_m / np.linalg.norm(self.pushes, axis=1).max())
        top_speed = np.linalg.norm([np.abs(axis).max() for axis in self.axes[3:]])
        return float(step_s / max(2 * self.drag_per_m * top_speed * step_s, 1))

    def mirrored_thrusts(self) -> Array:
        """Return the number of each thrust's mirror image in x."""
        mirrored = self.thrusts * [-1, 1, 1]
        gaps = np.linalg.norm(mirrored[:, None] - self.thrusts, axis=2)
        return np.asarray(gaps.argmin(axis=1), np.uint8)

    def scheme(self) -> Scheme:
        """Return the problem in the form that the kernels take."""
        half_size_m, off_centre, max_speed, overspeed = self.target
        vx, vy, vz = map(f32, max_speed)
        radius = self.drone.radius
        return Scheme(
            axes=tuple(np.ascontiguousarray(axis, np.float32) for axis in self.axes),
            pushes=self.pushes,
            drag_per_m=f32(self.drag_per_m),
            step_s=f32(self.step_s),
            variance=f32(self.sigma**2 * self.step_s),
            target=Target(f32(half_size_m), f32(off_centre), (vx, vy, vz), f32(overspeed)),
            clearance_m=f32(clearance_m(self.drone)),
            frame_m=f32(OPENING_M / 2 * OUTER_RATIO + radius),
            frame_y=f32(-(DEPTH_M / 2 + radius) if self.has_frame else np.inf),
        )
