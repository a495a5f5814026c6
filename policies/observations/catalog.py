"""The observations that a policy can be given, by the names that checkpoints know them by.

The trainer and the race client both go through here, so they cannot disagree.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from policies.controller import View
from policies.observations import gate_sequence, line, single_gate
from tracks.base.arrays import Array


def _everywhere(view: View) -> Array:
    return np.ones(len(view.states), bool)


@dataclass(frozen=True)
class Observation:
    """One way to show a race to a policy."""

    name: str
    size: int
    observe: Callable[[View], Array]
    """It returns (N, size) float32 inputs, each of order one."""
    covers: Callable[[View], Array] = _everywhere
    """It returns whether each drone is within the range that the inputs are meant for."""

    def __reduce__(self) -> tuple[Callable[[str], "Observation"], tuple[str]]:
        """Pickle by name, since the functions are compiled."""
        return _named, (self.name,)


NEXT_GATE = Observation("next_gate", 6, single_gate.observe, single_gate.in_box)
GATE_SEQUENCE = Observation("gate_sequence", gate_sequence.SIZE, gate_sequence.observe)
LINE = Observation("line", 3 * len(line.FEATURES), line.observe)
OBSERVATIONS = {each.name: each for each in (NEXT_GATE, GATE_SEQUENCE, LINE)}


def _named(name: str) -> Observation:
    return OBSERVATIONS[name]
