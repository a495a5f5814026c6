import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from racer.record import RecordWriter
from racer.report.reading import read_flights
from tracks.base.errors import InputError, RacerError

LAP = ["policy"] * 13 + ["stop"] * 3
RESULT = {
    "finished": True,
    "clean": True,
    "time_s": 1.2,
    "total_s": 1.2,
    "penalty_s": 0.0,
    "gates_passed": 2,
    "gates_missed": 0,
    "gates_total": 2,
    "collisions": 0,
}
EXTRAS = {
    "tier": 1,
    "disqualified": False,
    "wall_time_s": 2.5,
    "min_clearance_m": 0.25,
    "ending": "finished",
}


def result_in(path):
    return read_flights(path)[0].result


def test_what_a_result_line_lacks_is_null(write_record):
    assert result_in(write_record(LAP, RESULT | EXTRAS)).items() >= (RESULT | EXTRAS).items()
    assert result_in(write_record(LAP, RESULT)).items() >= (RESULT | dict.fromkeys(EXTRAS)).items()


def test_a_record_cut_anywhere_after_the_last_gate_is_finished(write_record):
    # The rows on either side of the last gate, which is 12 m away, are at 1.19 s and 1.26 s.
    path = write_record(
        ["policy"] * 18 + ["stop"] * 2, RESULT | {"policy_share": 1}, per_step_m=0.7
    )
    text = path.read_text()
    for size in range(text.index("stop") + len("stop"), len(text)):
        path.write_text(text[:size])
        assert result_in(path).items() >= (RESULT | {"policy_share": 1}).items()


def test_a_gate_coasted_through_after_the_time_limit_finishes_no_cut_record(write_record):
    result = result_in(write_record(["policy"] * 10 + ["stop"] * 6))
    assert (result["finished"], result["gates_passed"], result["time_s"]) == (False, 1, None)


def test_a_record_saved_by_a_spreadsheet_reads_the_same_or_is_named_so(write_record):
    path = write_record(LAP, RESULT)
    original = result_in(path)
    rows = [line.split(",") for line in path.read_text().splitlines()]

    def save(delimiter):
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            padded = (row + [""] * (60 - len(row)) for row in rows)
            csv.writer(file, delimiter=delimiter).writerows(padded)

    save(",")
    assert result_in(path) == original
    save(";")
    with pytest.raises(InputError, match="a spreadsheet changed it"):
        result_in(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"policy": ', '"x": ' + "[" * 100_000 + '"', "first line is nested too deeply"),
        ('"clean": ', '"x": ' + "[" * 100_000 + '"', "last line is nested too deeply"),
        ('"time_s": 1.2', '"time_s": "fast"', "time_s"),
        ('"time_s": 1.2', '"time_s": null', "time_s"),
        ('"time_s": 1.2', '"time_s": NaN', "time_s"),
        ('"finished": true', '"finished": "false"', "finished"),
        ('"result": {', '"result": [], "x": {', "result"),
        ("\n0.3000,", "\n0,3000,", "line 6 has 27 cells, not 26"),
        ("\n0.3000,", "\n0.1000,", "line 6 has a time that is out of order"),
        ("2,2,0,0,stop", "3,3,0,0,stop", "line 16 has more gates than there are"),
        ("2,2,0,0,stop", "2,2,nan,0,stop", "line 16 has a count that is not a whole number"),
        (",stop", ",autopilot", "line 16 has the unknown mode 'autopilot'"),
    ],
    ids=lambda text: text[:24],
)
def test_a_damaged_record_is_refused_in_one_line(write_record, old, new, message):
    path = write_record(LAP, RESULT)
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        result_in(path)


def test_numpy_numbers_and_any_name_are_written_and_read_back(write_record, sprint):
    gates = tuple(replace(gate, position=tuple(np.float32(gate.position))) for gate in sprint.gates)
    track = replace(sprint, name="a,b\n\ud800", gates=gates, floor_z=np.float32(0.5))
    numbers = {"finished": np.True_, "time_s": np.float32(1.25), "gates_passed": np.int32(2)}
    [flight] = read_flights(write_record(LAP, RESULT | numbers, track))
    assert flight.track == replace(sprint, name=track.name)
    assert json.dumps([flight.result[key] for key in numbers]) == "[true, 1.25, 2]"


def test_records_begun_at_once_get_their_own_names(write_record):
    assert len({write_record(LAP) for _ in range(3)}) == 3


def test_a_full_disk_is_one_line_and_keeps_the_flight_so_far(
    sprint, sprint_step, tmp_path, disk_room
):
    record = RecordWriter(tmp_path, sprint, "best", "drone_1")
    for number in range(7):
        record.add(sprint_step(number))
    with disk_room(record.path.stat().st_size + 20):
        for write in (lambda: record.add(sprint_step(7)), record.close):
            with pytest.raises(RacerError, match=r"^Cannot write .*Make room on the disk.*$"):
                write()
    [flight] = read_flights(record.path)
    assert (len(flight.t), flight.result["gates_passed"]) == (7, 1)


def test_a_disk_with_no_room_for_the_header_is_left_with_no_record(sprint, tmp_path, disk_room):
    with pytest.raises(RacerError, match="Make room"), disk_room(20):
        RecordWriter(tmp_path, sprint, "best", "drone_1")
    assert not list(tmp_path.iterdir())
