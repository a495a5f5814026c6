"""A flight to look at, whichever file it came from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from policies.control.aids import Mode
from racer.results import RACING_MODES, shares_of
from racer.summaries import FlightResult, Shares
from tracks.base.arrays import Array
from tracks.track import Track

LINE_COLOUR = "magenta"
AID_COLOURS = {Mode.TRANSIT: "darkorange", Mode.RECOVERY: "crimson"}


@dataclass(frozen=True)
class Flight:
    """One drone's race, with a row in each array for each sample. What a file lacks is NaN.

    Attributes:
        label: The name that tells it from the other flights on a page.
        t: The times in seconds.
        modes: The `Mode` that flew from each sample on.
        line: The positions of the racing line, if one was planned. They are not the samples'.
    """

    label: str
    track: Track | None
    result: FlightResult
    t: Array
    pos: Array
    vel: Array
    quat: Array
    rates: Array
    throttle: Array
    next_gate: Array
    modes: Array
    line: Array | None = None

    @property
    def racer(self) -> str:
        """The policy's name without its folder, or else the vehicle's."""
        return Path(self.result["policy"] or self.result["vehicle"]).name

    @property
    def speed(self) -> Array:
        """The speed at each sample, in m/s."""
        return np.asarray(np.linalg.norm(self.vel, axis=1))


def flown_in(mode: Mode, modes: Array) -> Array:
    """Mark the samples on the stretches that a mode flew, with the one at each stretch's end."""
    return np.asarray((modes == mode) | np.append(False, modes[:-1] == mode))


def shares(modes: Array) -> Shares[float | None]:
    """Return each mode's share of the racing steps, or None for each if no step tells."""
    if not np.isin(modes, RACING_MODES).any():
        return Shares(policy_share=None, transit_share=None, recovery_share=None)
    return {**shares_of(np.bincount(modes, minlength=len(Mode)))}
