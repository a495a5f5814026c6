"""A flight to look at, whichever file it came from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from policies.control.aids import Mode
from racer.results import RACING_MODES, shares_of
from racer.summaries import FlightResult, Shares
from tracks.base.arrays import Array
from tracks.space import Point
from tracks.track import Track

LINE_COLOUR = "magenta"
AID_COLOURS = {Mode.TRANSIT: "darkorange", Mode.RECOVERY: "crimson"}


@dataclass(frozen=True)
class Flight:
    """One drone's race, with a row in each array for each sample. What a file lacks is NaN.

    Attributes:
        t: The times in seconds.
        gates_missed: The running count of gates that were forfeited.
        collisions: The running count of contacts that were penalised.
        touched: Whether a contact was reported since the sample before, penalised or not.
        modes: The `Mode` that flew from each sample on.
        line: The positions of the racing line, if one was planned. They are not the samples'.
    """

    track: Track | None
    result: FlightResult
    t: Array
    pos: Array
    vel: Array
    quat: Array
    rates: Array
    throttle: Array
    next_gate: Array
    gates_missed: Array
    collisions: Array
    touched: Array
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


def closest_approach(pos: Array, next_gate: Array, number: int, centre: Point) -> int:
    """Return the sample nearest to a gate's centre, on the leg where that gate was due.

    `number` counts passes from 0. A gate that was never the next one, because an earlier one was
    missed, was due on the leg to that earlier one.
    """
    leg = next_gate.max(where=next_gate <= number, initial=next_gate.min())
    [samples] = np.nonzero(next_gate == leg)
    return int(samples[np.linalg.norm(pos[samples] - centre, axis=1).argmin()])


def shares(modes: Array) -> Shares[float | None]:
    """Return each mode's share of the racing steps, or None for each if no step tells."""
    if not np.isin(modes, RACING_MODES).any():
        return Shares(policy_share=None, transit_share=None, recovery_share=None)
    return {**shares_of(np.bincount(modes, minlength=len(Mode)))}
