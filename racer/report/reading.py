"""From a path to its flights: one of our records, or one of ADRL's race logs."""

from pathlib import Path

from racer.record import FORMAT, Recording, opened, parse_record
from racer.report.flights import Flight, unfinished
from racer.report.race_logs import read_log


def read_flights(path: Path) -> list[Flight]:
    """A log holds a flight for each vehicle that moved."""
    with opened(path) as text:
        if text.lstrip().startswith("HEADER"):
            return read_log(path, text)
        if FORMAT in text[:100]:
            return [_recorded_flight(parse_record(path, text))]
        raise ValueError("it is neither a flight record nor an ADRL race log")


def _recorded_flight(record: Recording) -> Flight:
    path, header, columns = record.path, record.header, record.columns
    track = header.track.to_track()
    next_gate, passed, collisions = map(int, columns("next_gate", "gates_passed", "collisions")[-1])
    result = unfinished(passed, next_gate - passed, collisions, track) | record.result
    about = {"policy": header.policy, "vehicle": header.vehicle, "record": str(path)}
    return Flight(
        f"{Path(header.policy).name} ({path.stem})",
        track,
        result | about,
        columns("t"),
        columns("x", "y", "z"),
        columns("vx", "vy", "vz"),
        columns("qw", "qx", "qy", "qz"),
        columns("p", "q", "r"),
        columns("cmd_throttle"),
        columns("next_gate").astype(int),
    )
