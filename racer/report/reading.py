"""From a path to its flights: one of our records, or one of ADRL's race logs."""

from pathlib import Path

import numpy as np

from policies.control.aids import Mode
from racer.record import FORMAT, Recording, opened, parse_record
from racer.report.flights import Flight, shares
from racer.report.race_logs import read_log
from racer.results import outcome_of
from racer.summaries import FlightResult, Outcome
from tracks.courses import pack_gates
from tracks.track import Track

_LATE_WORD_S = 0.5
"""The simulator's word of a gate can come this long after the drone crossed it."""


def read_flights(path: Path) -> list[Flight]:
    """Return a record's flight, or a flight for each vehicle that moved in a race log."""
    with opened(path) as text:
        if text.lstrip().startswith("HEADER"):
            return read_log(path, text)
        if FORMAT in text[:100]:
            return [_recorded_flight(parse_record(path, text))]
        raise ValueError("it is neither a flight record nor an ADRL race log")


def _recorded_flight(record: Recording) -> Flight:
    path = record.path
    header = record.header
    columns = record.columns
    track = header.track.to_track()
    result: FlightResult = {
        "track": track.name,
        **(record.result or _result_in_rows(record, track)),
        **shares(record.modes),
        "policy": header.policy,
        "why": header.why,
        "vehicle": header.vehicle,
        "record": str(path),
    }
    return Flight(
        track=track,
        result=result,
        t=columns("t"),
        pos=columns("x", "y", "z"),
        vel=columns("vx", "vy", "vz"),
        quat=columns("qw", "qx", "qy", "qz"),
        rates=columns("p", "q", "r"),
        throttle=columns("cmd_throttle"),
        next_gate=columns("next_gate").astype(int),
        gates_missed=(columns("next_gate") - columns("gates_passed")).astype(int),
        collisions=columns("collisions").astype(int),
        touched=columns("touched") > 0,
        modes=record.modes,
        line=header.line_points(),
    )


def _result_in_rows(record: Recording, track: Track) -> Outcome:
    """Work out the result of a record that was cut short."""
    counts = record.columns("next_gate", "gates_passed", "collisions").astype(int)
    # Gates that a drone coasts through while it is being stopped do not count.
    end = min(np.flatnonzero(record.modes == Mode.STOP), default=-1)
    next_gate, passed, collisions = counts[end].tolist()
    time_s = None
    if next_gate == len(track.passes):
        time_s = _finish_s(record, track)
        collisions = int(counts[-1, 2])  # Word of a contact can come after the finish.
    return outcome_of(time_s, passed, next_gate - passed, len(track.passes), collisions)


def _finish_s(record: Recording, track: Track) -> float:
    """Return when the last gate's plane was crossed, or else when that gate was counted."""
    counted = np.argmax(record.columns("next_gate") == len(track.passes))
    t = record.columns("t")[: counted + 1]
    gate = pack_gates(track.passes)[-1]
    beyond = (record.columns("x", "y", "z")[: counted + 1] - gate["centre"]) @ gate["normal"]
    crossed = (beyond[:-1] < 0) & (beyond[1:] >= 0) & (t[1:] >= t[-1] - _LATE_WORD_S)
    if not crossed.any():
        return float(t[-1])
    before = np.flatnonzero(crossed)[-1]
    return float(np.interp(0, beyond[before : before + 2], t[before : before + 2]))
