"""What a user may change of the HJB problem and its solution."""

from dataclasses import dataclass, field, replace
from typing import Annotated

from msgspec import Meta

from offline.hjb.problem import MAX_TILT_DEG, Problem
from offline.hjb.solver import TOLERANCE_S
from offline.hjb.target import Target
from policies.drone import Drone


@dataclass(frozen=True)
class HjbSettings:
    """The settings of the HJB problem, for any drone.

    Attributes:
        grid: The number of nodes on each of the six axes is multiplied by this.
        sigma: The noise on each velocity, in m/s per root second.
        drag_factor: The drag that follows from the drone is multiplied by this.
        max_tilt_deg: How far the thrust may tilt from the vertical.
        tolerance_s: Sweeps stop once the values fall by less than this on average.
        target: Where and how fast the point may cross the gate.
    """

    grid: Annotated[float, Meta(ge=0.2, le=100)] = 1.0
    sigma: Annotated[float, Meta(ge=0, le=10)] = Problem.sigma
    drag_factor: Annotated[float, Meta(ge=0, le=10)] = 1.0
    max_tilt_deg: Annotated[float, Meta(ge=1, le=89)] = MAX_TILT_DEG
    tolerance_s: Annotated[float, Meta(ge=1e-5, le=1)] = TOLERANCE_S
    target: Target = field(default_factory=Target)

    def problem(self, drone: Drone) -> Problem:
        """Pose the problem with these settings for this drone."""
        problem = Problem.for_drone(drone, self.grid, self.max_tilt_deg)
        drag_per_m = self.drag_factor * problem.drag_per_m
        return replace(problem, target=self.target, sigma=self.sigma, drag_per_m=drag_per_m)
