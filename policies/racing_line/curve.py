"""A line as quintic Hermite segments, whose nodes are the planner's unknowns."""

from typing import NamedTuple

import numpy as np

from tracks.base.arrays import Array

POS = slice(0, 3)
VEL = slice(3, 6)
ACC = slice(6, 9)
DURATION = 9
NODE_SIZE = 10
"""A node is a position, a velocity, an acceleration, and the duration of the segment after it."""

# A row holds the coefficients of 1, τ, ..., τ⁵ in the weight of one of a segment's end values.
_HERMITE = np.array(
    [
        [1, 0, 0, -10, 15, -6],  # the position at the start
        [0, 1, 0, -6, 8, -3],  # the velocity
        [0, 0, 0.5, -1.5, 1.5, -0.5],  # the acceleration
        [0, 0, 0, 10, -15, 6],  # the position at the end
        [0, 0, 0, -4, 7, -3],
        [0, 0, 0, 0.5, -1, 0.5],
    ]
)
_END_ORDERS = np.array([0, 1, 2, 0, 1, 2])


def hermite_weights(shares: Array) -> Array:
    """Return (n, 3, 6) weights: of a one-second segment's six end values, in its position,
    velocity and acceleration at each of n shares of the way along it."""
    powers = np.vander(shares, 6, increasing=True)
    derivatives = (np.polynomial.polynomial.polyder(_HERMITE.T, order) for order in range(3))
    return np.stack([powers[:, : len(each)] @ each for each in derivatives], axis=1)


class Curve(NamedTuple):
    """A line that is continuous up to its acceleration, with a node in every gate.

    Attributes:
        nodes: (n, `NODE_SIZE`) values. The last node's duration means nothing.
        legs: For each node, the number of the gate that the segment after it leads to. Past the
            last gate it is the number of gates.
    """

    nodes: Array
    legs: Array

    @property
    def times(self) -> Array:
        """The time at each node, in seconds from the first."""
        return np.append(0, np.cumsum(self.nodes[:-1, DURATION]))

    def node_in(self, gate: int) -> int:
        """Return the index of the node in this gate, or 0 if the curve starts after it."""
        return int(np.searchsorted(self.legs, gate, "right"))

    def part(self, first: int, last: int) -> "Curve":
        """Return a copy of the nodes from `first` to `last`, both included."""
        return Curve(self.nodes[first : last + 1].copy(), self.legs[first : last + 1].copy())

    def continued(self, node: int, rest: "Curve") -> "Curve":
        """Return this curve with another in place of that node and all after it."""
        return Curve(
            np.concatenate([self.nodes[:node], rest.nodes]),
            np.concatenate([self.legs[:node], rest.legs]),
        )

    def until_joining(self, other: "Curve", gate: int) -> "Curve":
        """Return this curve as far as its node in a gate, and the other curve from there on."""
        node = self.node_in(gate)
        joined = self.continued(node, other.part(other.node_in(gate), len(other.nodes) - 1))
        joined.nodes[node, :DURATION] = self.nodes[node, :DURATION]
        return joined

    def at(self, times: Array) -> Array:
        """Return the (n, 3, 3) position, velocity and acceleration at each of n times."""
        node_times = self.times
        segment = np.searchsorted(node_times[1:-1], times, "right")
        duration = self.nodes[segment, DURATION, None]
        ends = np.hstack([self.nodes[segment, :DURATION], self.nodes[segment + 1, :DURATION]])
        ends = ends.reshape(-1, 6, 3) * (duration**_END_ORDERS)[..., None]
        weights = hermite_weights((times - node_times[segment]) / duration[:, 0])
        return np.asarray(weights @ ends / (duration ** np.arange(3))[..., None])

    def remeshed(self, segment_s: float) -> "Curve":
        """Return nearly the same line, with each leg cut into equal segments of about that long."""
        firsts = np.flatnonzero(np.diff(self.legs[:-1], prepend=-1))
        bounds = self.times[np.append(firsts, -1)]
        counts = np.ceil(np.diff(bounds) / segment_s).astype(int)
        times = np.append(0, np.cumsum(np.repeat(np.diff(bounds) / counts, counts)))
        nodes = np.column_stack([self.at(times).reshape(-1, 9), np.append(np.diff(times), 1)])
        nodes[-1] = self.nodes[-1]
        return Curve(nodes, np.append(np.repeat(self.legs[firsts], counts), self.legs[-1]))
