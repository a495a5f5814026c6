"""`cautious`: another policy, flown in slow motion, for a drone that is far from nominal."""

from dataclasses import dataclass

import numpy as np

from policies.controller import ThrustPolicy, View
from tracks.base.arrays import Array


@dataclass
class Cautious(ThrustPolicy):
    """It follows the same line as `policy` at `pace` times the speed, and rejects disturbances."""

    policy: ThrustPolicy
    pace: float = 0.6

    def __post_init__(self) -> None:
        self.period = self.policy.period
        self.drone = self.policy.drone
        self.rejects_disturbances = True

    def thrust(self, view: View) -> Array:
        """Scale the policy: speeds go with the pace, and accelerations with its square."""
        states = view.states.copy()
        states["vel"] /= self.pace
        hover = np.array([0, 0, -self.drone.weight], np.float32)
        thrust = self.policy.thrust(view._replace(states=states))
        return np.asarray(hover + (thrust - hover) * self.pace**2)

    def covers(self, view: View) -> Array:
        """Return where the slowed policy knows what to do."""
        return self.policy.covers(view)
