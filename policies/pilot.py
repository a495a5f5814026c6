"""Who flies each drone at each step: the policy where it can, an aid where it cannot."""

from enum import IntEnum

import numpy as np

from policies.policy import Policy, View
from policies.transit import speed_to_hold, thrust_for, transit_velocity
from tracks.jit import Array, kernel
from tracks.vectors import put, vec


class Mode(IntEnum):
    POLICY = 0
    TRANSIT = 1
    STOP = 2
    """After the last gate. Not part of the race."""


_MEMORY = np.dtype([("mode", "i4"), ("speed", "f4")])


class Pilot:
    """Flies N drones through one race each."""

    def __init__(self, policy: Policy, count: int) -> None:
        self._policy = policy
        self._memory = np.zeros(count, _MEMORY)
        self._steps = 0

    def steer(self, view: View, finished: Array) -> tuple[Array, Array]:
        """World thrust vectors, and the `Mode` that chose each."""
        if self._steps % self._policy.period == 0:
            self._decision = self._policy.thrust(view)
            self._covered = self._policy.covers(view)
        self._steps += 1
        thrust = self._decision.copy()
        _assist(self._memory, view, self._covered, finished, thrust)
        return thrust, self._memory["mode"]


@kernel
def _assist(memories: Array, view: View, covered: Array, finished: Array, thrust: Array) -> None:
    for i, memory in enumerate(memories):
        state, gate = view.states[i], view.gates[view.next_gate[i]]
        if finished[i]:
            memory.mode, goal_vel = Mode.STOP.value, vec(0.0, 0.0, 0.0)
        elif covered[i]:
            memory.mode = Mode.POLICY.value
            continue
        else:
            if memory.mode != Mode.TRANSIT.value:
                memory.mode, memory.speed = Mode.TRANSIT.value, speed_to_hold(state)
            goal_vel = transit_velocity(state, gate, memory.speed)
        put(thrust[i], thrust_for(state, goal_vel))
