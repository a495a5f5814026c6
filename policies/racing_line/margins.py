"""What a line holds in reserve on each leg, for the tracker's errors and the model's."""

from typing import NamedTuple

import numpy as np

from tracks.base.arrays import Array
from tracks.base.settings import Positive, PositiveShare, Share


class Margins(NamedTuple):
    """What a line holds in reserve on one leg.

    Attributes:
        gate_m: The gap to keep from the frame at the leg's end.
        leg_m: The gap to keep from all else.
        thrust_share: The part of the thrust that the line may use.
        turn_rate: How fast the thrust axis may turn, in rad/s.
    """

    gate_m: Share
    leg_m: Share
    thrust_share: PositiveShare
    turn_rate: Positive


MARGINS = np.dtype([(name, "f4") for name in Margins._fields])
"""A line has a row of these for each leg, and one more for the way on past the last gate."""
TIGHT = Margins(0.09, 0.12, 0.98, 7.0)
"""Rehearsal starts from these margins, and widens them where it must."""
SAFE = Margins(0.25, 0.35, 0.93, 5.5)
"""A line that nobody will rehearse is planned with these."""
_RUN_OUT = Margins(0.0, 0.36, 0.93, 7.0)

_SLOWER_THRUST = 0.93
"""Each slowing keeps this part of the thrust that is left after carrying the weight."""
_SLOWER_TURNS = 0.85
_SLOWEST_TURN_RATE = 3.0


def uniform_margins(gates: int, values: tuple[float, float, float, float]) -> Array:
    """Return `MARGINS` that are the same on every leg of a course with so many gates.

    The way on past the last gate is not rehearsed, so it has wide ones of its own.
    """
    margins = np.full(gates + 1, np.array(values, MARGINS))
    margins[-1] = _RUN_OUT
    return margins


def slow_down(margins: Array, legs: Array | slice, hover_share: float) -> None:
    """Leave more thrust in reserve on these legs, and turn more gently."""
    spare = margins["thrust_share"][legs] - hover_share
    margins["thrust_share"][legs] = hover_share + _SLOWER_THRUST * spare
    slower = _SLOWER_TURNS * margins["turn_rate"][legs]
    margins["turn_rate"][legs] = np.maximum(slower, _SLOWEST_TURN_RATE)
