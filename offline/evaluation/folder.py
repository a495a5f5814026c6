"""The folder of `evaluate --out`: one table of all the races, and the first failures' records."""

from contextlib import closing
from pathlib import Path

from offline.evaluation.batches import Batch, Flown
from offline.evaluation.race_table import append_races
from policies.control.supervisor import rate_gains_for
from policies.drone import Drone
from racer.clearance import least_clearance_m
from racer.failures import Cause
from racer.record import RecordWriter
from racer.traces import steps_of
from tracks.base.writing import check_writable, claim_unused, numbered
from tracks.courses import pack

_TABLE_NAME = "races.csv"
_VEHICLE = "drone_1"


class EvaluationFolder:
    """Each row is written once it is flown, so an evaluation that is cut short keeps those so far.

    A folder that cannot be written is refused at once. No file that is already there is touched.
    """

    def __init__(self, path: Path) -> None:
        check_writable(path)
        self._path = path
        self._table: Path | None = None
        self._rows = 0

    def add(self, batch: Batch, drone: Drone, flown: Flown) -> tuple[Path, list[Path]]:
        """Write one row's races, and return the paths of the table and of the row's records."""
        records = {race: self._write_record(batch, drone, flown, race) for race in flown.traces}
        self._table = self._table or claim_unused(numbered(self._path / _TABLE_NAME))
        self._rows += 1
        append_races(self._table, self._rows, batch, flown, records)
        return self._table, list(records.values())

    def _write_record(self, batch: Batch, drone: Drone, flown: Flown, race: int) -> Path:
        track = batch.tracks[race // batch.races]
        entrant = flown.entrants[race // batch.races]
        failure = flown.failures[race]
        trace = flown.traces[race]

        summary = flown.results.summary(race)
        path = trace["state"]["pos"].copy()
        clearance_m = least_clearance_m(pack([track]), path, trace["next_gate"], drone.radius)
        summary["min_clearance_m"] = 0.0 if summary["collisions"] else round(clearance_m, 3)

        record = RecordWriter(
            self._path,
            track,
            entrant.name,
            _VEHICLE,
            rate_gains_for(entrant.controller),
            why=entrant.why,
            line=entrant.planned_path,
            stem=f"race-{race + 1}-gate-{failure['gate'] + 1}-{Cause(failure['cause']).label}",
        )
        with closing(record):
            for step in steps_of(trace):
                record.add(step)
            record.finish(summary)
        return record.path
