"""The ways that a network can be shown a race, and how its output becomes thrust.

The trainer and the race client both go through here, so they cannot disagree.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from policies.controller import View
from policies.drone import MAX_THRUST_N, WEIGHT_N
from policies.observations import gate_sequence, line, single_gate
from tracks.base.arrays import Array

DECISION_STEPS = 2
"""A network decides at every second control step, 42 ms apart."""

_HOVER = np.array([0, 0, -WEIGHT_N], np.float32)
_TYPICAL_GATE_STATE = np.array([2, 5, 1, 4, 8, 3], np.float32)


@dataclass(frozen=True)
class Observation:
    name: str
    """As a checkpoint's header gives it."""
    size: int
    observe: Callable[[View], Array]
    """(N, size) float32 inputs, each of order one."""
    covers: Callable[[View], Array]

    def __reduce__(self) -> tuple[Callable[[str], "Observation"], tuple[str]]:
        """Pickle by name, since the functions are compiled."""
        return _observation_named, (self.name,)


def _observation_named(name: str) -> Observation:
    return LINE if name == LINE.name else OBSERVATIONS[name]


def to_thrust(view: View, actions: Array) -> Array:
    """An action is thrust beyond hover, in the gate's heading frame, in units of full thrust."""
    return single_gate.to_world(view, actions * np.float32(MAX_THRUST_N) + _HOVER)


def to_actions(heading_thrust: Array) -> Array:
    """The action that asks for a thrust given in the heading frame."""
    actions: Array = (heading_thrust - _HOVER) / np.float32(MAX_THRUST_N)
    return actions


def scale_gate_states(gate_states: Array) -> Array:
    scaled: Array = gate_states / _TYPICAL_GATE_STATE
    return scaled


NEXT_GATE = Observation(
    "next_gate",
    6,
    lambda view: scale_gate_states(single_gate.rescaled_states(view)),
    single_gate.in_box,
)
GATE_SEQUENCE = Observation(
    "gate_sequence",
    gate_sequence.SIZE,
    gate_sequence.observe,
    lambda view: np.ones(len(view.states), bool),
)
LINE = Observation("line", 3 * len(line.FEATURES), line.observe, GATE_SEQUENCE.covers)
OBSERVATIONS = {observation.name: observation for observation in (NEXT_GATE, GATE_SEQUENCE)}
