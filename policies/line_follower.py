"""`pd` and `bang-bang`: readable policies with one gain for each feature of the line."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from policies.controller import ThrustPolicy, View
from policies.drone import ADRL_DRONE, Drone
from policies.observations.actions import DECISION_STEPS, to_thrust
from policies.observations.catalog import LINE
from policies.observations.line import FEATURES
from tracks.base.arrays import Array

HAND_SET = {
    "push": 0.3,
    "speed": 0.45,
    "overspeed": 0.8,
    "cross_error": 0.6,
    "cross_rate": 0.25,
    "height_error": 0.8,
    "height_rate": 0.3,
    "curvature": 0.3,
    "curvature_ahead": 0.3,
    "drag": 0.6,
    "lift": 0.02,
}
"""`pd`'s tuning starts from these gains, which are in full thrusts for each unit of the feature."""
BANG_BANG = HAND_SET | {
    "push": 0.2,
    "overspeed": 0.0,
    "cross_error": 0.2,
    "height_error": 0.1,
    "curvature": 0.0,
    "curvature_ahead": 0.0,
}
_SWITCHED = [FEATURES.index(name) for name in ("cross_error", "height_error")]


@dataclass
class LineFollower(ThrustPolicy):
    """This policy's thrust is a weighted sum of the features of a line through the gates.

    Attributes:
        gains: The (features,) weights, or (N, features) to give each drone of a batch its own.
        switching: Whether it is bang-bang, so that the two errors' gains are all or nothing. Each
            error's rate, the feature after it, then only moves the point at which it switches.
        drone: The drone that the gains were tuned for.
        period: The number of control steps for which a thrust stands.
    """

    gains: Array
    switching: bool = False
    drone: Drone = ADRL_DRONE
    period: int = DECISION_STEPS

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], switching: bool, drone: Drone = ADRL_DRONE
    ) -> "LineFollower":
        """Build the policy from a checkpoint's arrays, which hold one gain for each feature."""
        gains = np.array([float(arrays[name]) for name in FEATURES], np.float32)
        return cls(gains, switching, drone)

    def thrust(self, view: View) -> Array:
        """Return (N, 3) thrust vectors toward and along the line, in world axes and newtons."""
        features = LINE.observe(view).reshape(len(view.states), -1, 3)
        for error in _SWITCHED if self.switching else ():
            lead = features[:, error] + self.gains[..., error + 1, None] * features[:, error + 1]
            features[:, error] = lead / (np.linalg.norm(lead, axis=1, keepdims=True) + 1e-6)
            features[:, error + 1] = 0
        actions = np.vecmat(self.gains.astype(np.float32), features)
        return to_thrust(view, actions, in_leg_axes=False)


def named(gains: Array) -> dict[str, Array]:
    """Return the gains by their features' names, as a checkpoint holds them."""
    return {name: np.array(gain, np.float32) for name, gain in zip(FEATURES, gains, strict=True)}
