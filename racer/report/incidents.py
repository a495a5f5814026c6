"""What went wrong in a flight: its contacts and its missed gates, and how each kind is marked."""

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

import numpy as np

from racer.report.flights import Flight, closest_approach
from tracks.base.arrays import Array
from tracks.track import MAX_GATES


class Kind(Enum):
    """A kind of incident. Its value names it in a legend."""

    PENALISED_CONTACT = "contact"
    FREE_CONTACT = "contact without penalty"
    MISSED_GATE = "missed gate"


class Mark(NamedTuple):
    """A marker that looks alike on the page and in the pictures. `scale` is its relative size."""

    plotly_symbol: str
    matplotlib_marker: str
    colour: str
    scale: float = 1.0
    is_filled: bool = True


MARKS = {
    Kind.FREE_CONTACT: Mark("square", "s", "gold", scale=0.7),
    Kind.PENALISED_CONTACT: Mark("diamond", "D", "red", scale=0.9),
    Kind.MISSED_GATE: Mark("circle-open", "o", "red", scale=2.0, is_filled=False),
}
"""None is an ×, which Plotly draws in 3-D with a glyph that many machines lack."""


class Incident(NamedTuple):
    """One contact, or one missed gate.

    Attributes:
        sample: The flight's sample at which the contact was reported, or which is nearest to the
            missed gate.
        pos: The drone's position at a contact, or the missed gate's centre.
        text: The incident in words, with its time.
    """

    kind: Kind
    sample: int
    time_s: float
    pos: Array
    text: str


def incidents_of(flight: Flight) -> list[Incident]:
    """Return the flight's contacts and missed gates, in the order of time."""
    return sorted([*_contacts(flight), *_missed_gates(flight)], key=lambda each: each.sample)


def _incident(flight: Flight, kind: Kind, sample: int, pos: Array, what: str) -> Incident:
    time_s = float(flight.t[sample])
    return Incident(kind, sample, time_s, pos, f"{what} at {time_s:.2f} s")


def _counted(running_count: Array, total: int) -> Array:
    """Return what each sample adds to a count. A record counts on while the drone is stopped."""
    return np.diff(np.minimum(running_count, total), prepend=0)


def _contacts(flight: Flight) -> Iterator[Incident]:
    """Yield a contact for each penalty, and for the start of each other run of touching samples."""
    penalised = _counted(flight.collisions, flight.result["collisions"]) > 0
    began = flight.touched & ~np.append(False, flight.touched[:-1])
    for sample in np.flatnonzero(penalised | began).tolist():
        kind = Kind.PENALISED_CONTACT if penalised[sample] else Kind.FREE_CONTACT
        yield _incident(flight, kind, sample, flight.pos[sample], kind.value)


def _missed_gates(flight: Flight) -> Iterator[Incident]:
    """Yield each forfeited gate. One whose place is unknown is put where it was counted."""
    forfeited = _counted(flight.gates_missed, flight.result["gates_missed"])
    was_due = np.append(0, flight.next_gate[:-1])
    gates = flight.track.passes if flight.track else ()
    for counted in np.flatnonzero(forfeited > 0).tolist():
        # A damaged log can hold any count, and no sample skips more gates than a track can have.
        for number in was_due[counted] + np.arange(min(forfeited[counted], MAX_GATES)):
            sample = counted
            pos = flight.pos[counted]
            if number < len(gates):
                centre = gates[number].position
                sample = closest_approach(flight.pos, flight.next_gate, number, centre)
                pos = np.array(centre)
            yield _incident(flight, Kind.MISSED_GATE, sample, pos, f"missed gate {number + 1}")
