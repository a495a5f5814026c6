"""The HJB solution as a policy: the best thrust at each node of a grid, interpolated."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from policies.controller import ThrustPolicy, View
from policies.drone import ADRL_DRONE, Drone
from policies.observations import single_gate
from tracks.base.arrays import Array
from tracks.base.jit import inlined, kernel
from tracks.base.vectors import as_vec, clip, put, vec

AXES = ("x", "y", "z", "vx", "vy", "vz")
CORNERS = 2 ** len(AXES)


@dataclass
class TablePolicy(ThrustPolicy):
    """This policy interpolates a table of the best thrust over the next gate's heading frame.

    Attributes:
        axes: The rising float32 node coordinates along each of `AXES`.
        thrusts: The (K, 3) thrust vectors that the solver chose from, in newtons.
        choices: One byte for each node, which picks a row of `thrusts`.
        drone: The drone that the table was solved for.
    """

    axes: tuple[Array, ...]
    thrusts: Array
    choices: Array
    drone: Drone = ADRL_DRONE

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], drone: Drone = ADRL_DRONE) -> "TablePolicy":
        """Build the policy from a checkpoint's arrays, or raise `ValueError` if they disagree."""
        axes = tuple(arrays[name] for name in AXES)
        thrusts = arrays["thrusts"]
        choices = arrays["choices"]
        # The kernel does not check its indices.
        if [axis.shape for axis in axes] != [(max(size, 2),) for size in choices.shape]:
            raise ValueError("its table does not fit its grid")
        if choices.dtype != np.uint8 or thrusts.shape[1:] != (3,) or choices.max() >= len(thrusts):
            raise ValueError("its table does not fit its thrust vectors")
        return cls(axes, thrusts, choices, drone)

    def arrays(self) -> dict[str, Array]:
        """Return the arrays that a checkpoint holds."""
        axes = dict(zip(AXES, self.axes, strict=True))
        return {**axes, "thrusts": self.thrusts, "choices": self.choices}

    def look_up(self, gate_states: Array) -> Array:
        """Return (N, 3) heading-frame thrusts. A state off the grid gets the nearest edge's."""
        return _interpolate(self.axes, self.thrusts, self.choices.ravel(), gate_states)

    def thrust(self, view: View) -> Array:
        """Return the table's (N, 3) thrust vectors, in world axes and newtons."""
        return single_gate.to_world(view, self.look_up(single_gate.rescaled_states(view)))

    def covers(self, view: View) -> Array:
        """Return whether each drone is in the box for which the table was solved."""
        return single_gate.in_box(view)


@inlined
def find_cell(axes: tuple[Array, ...], state: Array, nodes: Array, weights: Array) -> None:
    """Fill in the flat indices and the multilinear weights of the `CORNERS` of a state's cell."""
    nodes[0] = 0
    weights[0] = 1
    for dimension in range(len(axes)):
        axis = axes[dimension]
        below = 0
        while below < len(axis) - 2 and axis[below + 1] < state[dimension]:
            below += 1
        share = clip((state[dimension] - axis[below]) / (axis[below + 1] - axis[below]), 0.0, 1.0)
        known = 1 << dimension
        for corner in range(known):  # Each corner so far splits into a lower and an upper one.
            nodes[corner] = nodes[corner] * len(axis) + below
            nodes[corner + known] = nodes[corner] + 1
            weights[corner + known] = weights[corner] * share
            weights[corner] *= 1 - share


@kernel
def _interpolate(axes: tuple[Array, ...], thrusts: Array, choices: Array, states: Array) -> Array:
    blended = np.empty((len(states), 3), np.float32)
    nodes = np.empty(CORNERS, np.int64)
    weights = np.empty(CORNERS, np.float32)
    for i, state in enumerate(states):
        find_cell(axes, state, nodes, weights)
        total = vec(0.0, 0.0, 0.0)
        for corner in range(CORNERS):
            total = total + as_vec(thrusts[choices[nodes[corner]]]) * weights[corner]
        put(blended[i], total)
    return blended
