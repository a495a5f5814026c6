"""The observations that a policy can be given, by the names that checkpoints know them by.

The trainer and the race client both go through here, so they cannot disagree.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from policies.controller import View
from policies.observations import body, gate_context, gate_sequence, line, single_gate
from tracks.base.arrays import Array


def _everywhere(view: View) -> Array:
    return np.ones(len(view.states), bool)


@dataclass(frozen=True)
class Observation:
    """One way to show a race to a policy, and to take its actions."""

    name: str
    size: int
    observe: Callable[[View], Array]
    """It returns (N, size) float32 inputs, each of order one."""
    covers: Callable[[View], Array] = _everywhere
    """It returns whether each drone is within the range that the inputs are meant for."""
    in_leg_axes: bool = False
    """Whether its directions, and so the actions, are in `leg_axes`."""
    holds_rates: bool = False
    """Whether the attitude loop runs once for each decision, and not at each control step.

    A thrust vector that stands for two steps makes the rates rise and fall in a steady turn, and
    at full throttle the mixer pays for every change of rates with thrust.
    """

    def runs_attitude_loop(self, step: int) -> bool:
        """Return whether the attitude loop runs at this control step of a decision."""
        return step == 0 or not self.holds_rates

    def __reduce__(self) -> tuple[Callable[[str], "Observation"], tuple[str]]:
        """Pickle by name, since the functions are compiled."""
        return _named, (self.name,)


NEXT_GATE = Observation("next_gate", 6, single_gate.observe, single_gate.in_box)
GATE_SEQUENCE = Observation("gate_sequence", gate_sequence.SIZE, gate_sequence.observe)
GATE_CONTEXT = Observation(
    "gate_context", gate_context.SIZE, gate_context.observe, in_leg_axes=True, holds_rates=True
)
GATE_SEQUENCE_BODY = Observation("gate_sequence_body", body.SIZE, body.observe)
LINE = Observation("line", 3 * len(line.FEATURES), line.observe)
RACE_OBSERVATIONS = (GATE_CONTEXT, GATE_SEQUENCE)
"""A network with either of these sees three gates, and trains on whole races."""
AGENT_OBSERVATIONS = {each.name: each for each in (GATE_SEQUENCE, GATE_SEQUENCE_BODY, GATE_CONTEXT)}
"""The Gymnasium environment offers these, whose inputs are bounded anywhere on a track."""
OBSERVATIONS = {NEXT_GATE.name: NEXT_GATE, **AGENT_OBSERVATIONS, LINE.name: LINE}


def _named(name: str) -> Observation:
    return OBSERVATIONS[name]
