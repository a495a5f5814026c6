import json
import re
from base64 import b64decode
from pathlib import Path

import cv2
import numpy as np
import pytest

import hjb_racer as api
from offline.optimum.record import record_optimum
from policies.drone import ADRL_DRONE
from racer.report import folder
from racer.report.charts import passes
from racer.report.folder import report
from racer.report.incidents import incidents_of
from racer.report.pictures import lap_picture, save_new
from racer.report.reading import read_flights
from racer.report.video import caption, write_video
from racer.wording import report_cells
from tracks.base.errors import InputError, RacerError
from tracks.track import Gate, Start, Track

THREE_GATES = Track(
    "three", Start((0, 0, -1), 90), [Gate((3, 5, -1)), Gate((0, 12, -1)), Gate((0, 30, -1))]
)


@pytest.fixture
def record(sprint, tmp_path):
    record_optimum(sprint, ADRL_DRONE, tmp_path / "runs")
    return next((tmp_path / "runs").iterdir())


def test_our_record_and_the_mocks_log_of_one_race_agree(sprint, tmp_path):
    with api.mock(sprint, lockstep=True, logs=tmp_path / "logs") as sim:
        result = api.race("lookahead", sprint, sim=sim, out=tmp_path / "runs")
    [ours], logged = (
        read_flights(next((tmp_path / folder).iterdir())) for folder in ("runs", "logs")
    )
    assert logged[0].result["time_s"] == pytest.approx(result["time_s"], abs=0.05)
    assert logged[0].speed[-10] == pytest.approx(
        np.interp(logged[0].t[-10], ours.t, ours.speed), abs=0.5
    )
    numbers, times, where = passes(ours)
    assert (numbers.tolist(), times[-1]) == ([0, 1], pytest.approx(result["time_s"], abs=0.005))
    assert np.abs(where).max() < 0.5 / 0.8


def test_penalties_after_the_finish_do_not_count(tmp_path):
    facts = {
        0: [],
        500: ["collision_count 1"],
        900: ["gates_passed 2", "finished 1"],
        950: ["collision_count 4", "finished 1"],
    }
    lines = [
        f"d time {ms} {fact}"
        for ms, more in facts.items()
        for fact in (f"odometry_XYZRPY ({ms},0,200,0,0,0)", *more)
    ]
    (tmp_path / "a.log").write_text("\r\n".join(["HEADER Level level_X", *lines, ""]))
    [flight] = read_flights(tmp_path / "a.log")
    assert (flight.result["time_s"], flight.result["collisions"], flight.pos[-1].tolist()) == (
        0.9,
        1,
        [9, 0, -2],
    )


def test_a_record_cut_short_is_an_unfinished_race_and_a_newer_one_is_named(record):
    text = record.read_text()
    record.write_text(text[:-900])
    assert read_flights(record)[0].result["finished"] is False
    record.write_text(text.replace('"version": 1', '"version": 2', 1))
    with pytest.raises(InputError, match="version 2, not 1"):
        read_flights(record)


def test_the_video_lasts_as_long_as_the_flight_and_an_earlier_report_is_kept(record, tmp_path):
    [row] = report([record], tmp_path, video=True)
    frames = cv2.VideoCapture(str(tmp_path / "report.1.mp4")).get(cv2.CAP_PROP_FRAME_COUNT)
    assert frames == pytest.approx(25 * row["time_s"] + 1, abs=1)
    assert report([record], tmp_path, video=False)[0]["page"].endswith("report-2.html")


@pytest.fixture
def rescued(write_record):
    """Of 14 racing steps, recovery flies those from 4 m to 7 m east, and transit the next one."""
    return write_record(["policy"] * 4 + ["recovery"] * 3 + ["transit"] + ["policy"] * 6 + ["stop"])


SHARES = "policy 71.4%, transit 7.1%, recovery 21.4%"


def traces_of(html):
    starts = re.finditer(r'Plotly\.newPlot\(\s*"[\w-]+",\s*', html)
    return [json.JSONDecoder().raw_decode(html, start.end())[0] for start in starts]


def numbers_of(packed):
    return np.frombuffer(b64decode(packed["bdata"]), packed["dtype"])


def test_the_page_shows_where_the_aids_flew_and_their_shares(rescued, tmp_path):
    [row] = report([rescued], tmp_path, video=False)
    assert (row["recovery_share"], row["transit_share"]) == (3 / 14, 1 / 14)
    html = (tmp_path / "report.html").read_text("utf-8")
    assert f"<td>{SHARES}</td>" in html
    replay, top_view, over_time, *_ = traces_of(html)
    for traces in (replay, top_view):
        [aid] = (each for each in traces if each.get("name", "").startswith("recovery flew 21.4%"))
        east = numbers_of(aid["x"])
        assert east[np.isfinite(east)].tolist() == [4, 5, 6, 7]
    assert numbers_of(over_time[0]["y"]).tolist() == [0] * 4 + [2] * 3 + [1] + [0] * 6 + [3]


def test_the_picture_and_the_video_say_who_flew(rescued, tmp_path, monkeypatch):
    pictures = []
    monkeypatch.setattr(folder, "save_new", lambda figure, path: pictures.append(figure))
    report([rescued], tmp_path, video=False)
    assert SHARES in " ".join(pictures[0].get_suptitle().split())
    legend = [text.get_text() for text in pictures[0].legends[0].texts]
    assert legend == ["transit flew", "recovery flew"]
    [flight] = read_flights(rescued)
    assert caption(flight, 0.45) == (
        " 0.45 s  10.0 m/s  recovery",
        f"Flown by: {SHARES} (own.py:Own)",
    )


def write_log(path, facts):
    """One vehicle flies north, with a pose at each of these milliseconds."""
    lines = [
        f"d time {ms} {fact}"
        for ms, more in facts.items()
        for fact in (f"odometry_XYZRPY ({ms},0,200,0,0,0)", *more)
    ]
    path.write_text("\n".join(["HEADER Level level_X", "HEADER Tier 3", *lines, ""]))
    return path


@pytest.mark.parametrize(
    "facts",
    [
        {900: ["disqualified 1", "finished 1"]},
        {900: ["gates_passed 2", "finished 1"], 950: ["disqualified 1", "finished 1"]},
    ],
    ids=["in the race", "after the finish"],
)
def test_a_logs_disqualified_vehicle_shows_as_disqualified(tmp_path, facts):
    [flight] = read_flights(write_log(tmp_path / "a.log", {0: [], 500: [], **facts}))
    expected = {"disqualified": True, "ending": "disqualified", "tier": 3, "time_s": None}
    assert flight.result.items() >= (expected | {"finished": False, "clean": False}).items()
    assert report_cells(flight.result)["time (s)"] == "disqualified"


def test_a_vehicle_disqualified_on_its_pad_is_left_out_with_a_word(tmp_path):
    log = write_log(tmp_path / "a.log", {0: [], 500: []})
    log.write_text(log.read_text() + "parked time 0 disqualified 1\n")
    with pytest.warns(UserWarning, match="parked in a.log was disqualified"):
        assert len(read_flights(log)) == 1


def test_no_line_of_a_log_is_dropped_without_a_word(tmp_path):
    log = write_log(tmp_path / "a.log", {0: [], 500: ["collision_count 1 "], 900: ["finished 1"]})
    text = log.read_text()
    log.write_text(text.rstrip())
    assert read_flights(log)[0].result["total_s"] == 3.9
    for old, new in (("500 collision", "5OO collision"), ("count 1", "count one")):
        log.write_text(text.replace(old, new))
        with pytest.raises(InputError, match="line 5 "):
            read_flights(log)


@pytest.mark.parametrize(
    ("name", "magic"),
    [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a.svg", b"<?xml"), ("a.jpg", b"\xff\xd8")],
)
def test_a_picture_has_the_format_that_its_suffix_names(sprint, tmp_path, name, magic):
    save_new(lap_picture(sprint, "a lone \ud800"), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(magic)


@pytest.mark.parametrize("name", ["a", "a.json"])
def test_a_suffix_that_names_no_picture_is_refused(sprint, tmp_path, name):
    with pytest.raises(InputError, match=r"End it with one of \.png"):
        save_new(lap_picture(sprint, "sprint"), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_full_disk_leaves_no_cut_page_picture_or_video(rescued, sprint, tmp_path, disk_room):
    [flight] = read_flights(rescued)
    write_video(flight, tmp_path / "whole.mp4")
    size = (tmp_path / "whole.mp4").stat().st_size
    out = tmp_path / "out"
    for room, write in (
        (5000, lambda: report([rescued], out, video=False)),
        (5000, lambda: save_new(lap_picture(sprint, "sprint"), out / "a.pdf")),
        (size // 2, lambda: write_video(flight, out / "a.mp4")),
        (size - 1, lambda: write_video(flight, out / "a.mp4")),
    ):
        with pytest.raises(RacerError, match="Make room on the disk"), disk_room(room):
            write()
        assert not list(out.iterdir())


@pytest.fixture
def eventful(write_record):
    """The drone skips gate 1, touches at 7 to 8 m and at 10 m, and ends on a contact at 17 m."""
    path = write_record(["policy"] * 18, track=THREE_GATES)
    header, columns, *rows = path.read_text().splitlines()
    for east, row in enumerate(rows):
        cells = dict(zip(columns.split(","), row.split(","), strict=True))
        cells["next_gate"] = 2 * (east > 12)
        cells["gates_passed"] = int(east > 12)
        cells["collisions"] = (east >= 7) + (east >= 17)
        cells["touched"] = int(east in (7, 8, 10, 17))
        rows[east] = ",".join(map(str, cells.values()))
    path.write_text("\n".join([header, columns, *rows, ""]))
    return path


def test_each_contact_and_missed_gate_of_a_record_is_found_once(eventful):
    [flight] = read_flights(eventful)
    assert [(each.text, each.pos.tolist()) for each in incidents_of(flight)] == [
        ("missed gate 1 at 0.50 s", [3, 5, -1]),
        ("contact at 0.70 s", [0, 7, -1]),
        ("contact without penalty at 1.00 s", [0, 10, -1]),
        ("contact at 1.70 s", [0, 17, -1]),
    ]


def test_a_logs_incidents_are_where_it_counted_them(tmp_path):
    facts = {0: [], 500: ["collision_count 1"], 700: ["gates_passed 1"]}
    facts |= {900: ["gates_passed 2", "gates_missed 2", "finished 1"], 950: ["collision_count 2"]}
    [flight] = read_flights(write_log(tmp_path / "a.log", facts))
    assert [(each.text, each.pos[0]) for each in incidents_of(flight)] == [
        ("contact at 0.50 s", 5),
        ("missed gate 2 at 0.90 s", 9),
        ("missed gate 3 at 0.90 s", 9),
    ]


def test_the_page_marks_incidents_in_space_from_above_and_over_time(eventful, tmp_path):
    report([eventful], tmp_path, video=False)
    replay, top_view, over_time, *_ = traces_of((tmp_path / "report.html").read_text("utf-8"))

    def marked(traces, kind):
        named = (each for each in traces if each.get("name") == f"{kind} of flight 1")
        return [numbers_of(each["x"]).tolist() for each in named]

    for traces in (replay, top_view):
        assert marked(traces, "contact") == [[7, 17]]
        assert marked(traces, "contact without penalty") == [[10]]
        assert marked(traces, "missed gate") == [[5]]
    assert marked(over_time, "contact") == [[0.7, 1.7]] * 6
    assert marked(over_time, "missed gate") == [[0.5]] * 6


def test_the_picture_marks_incidents_and_leaves_out_a_gate_that_was_not_reached(
    eventful, tmp_path, monkeypatch
):
    pictures = []
    monkeypatch.setattr(folder, "save_new", lambda figure, path: pictures.append(figure))
    report([eventful], tmp_path, video=False)
    top, side, _ = pictures[0].axes
    for axes, contacts, missed in (
        (top, [[7, 0], [17, 0]], [[5, 3]]),
        (side, [[7, 1], [17, 1]], [[5, 1]]),
    ):
        marks = {line.get_label(): line.get_xydata().tolist() for line in axes.lines}
        assert (marks["contact"], marks["missed gate"]) == (contacts, missed)
    assert [text.get_text() for text in side.texts] == ["1", "2"]


def test_the_video_is_edged_in_red_after_each_incident_and_on_a_last_contact(eventful, tmp_path):
    write_video(read_flights(eventful)[0], tmp_path / "a.mp4")
    capture = cv2.VideoCapture(str(tmp_path / "a.mp4"))
    is_red = []
    while (frame := capture.read()[1]) is not None:
        blue, _, red = frame[2, 480].tolist()
        is_red.append(red > blue + 100)
    # The frames are 0.04 s apart, so these are at 0.48, 0.52, 1.56 and 1.64 s, and the last.
    assert [is_red[index] for index in (12, 13, 39, 41, -1)] == [False, True, True, False, True]


def test_a_race_that_ends_before_it_moves_still_gets_all_its_files(write_record, tmp_path):
    report([write_record(["policy"] * 2, per_step_m=0)], tmp_path / "out", video=True)
    names = sorted(file.name for file in (tmp_path / "out").iterdir())
    assert names == ["report.1.mp4", "report.1.png", "report.html"]


def test_a_video_can_go_to_a_relative_folder_with_a_colon(rescued, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(read_flights(rescued)[0], Path("run:1/a.mp4"))
    assert (tmp_path / "run:1/a.mp4").read_bytes()[4:8] == b"ftyp"


def test_many_flights_of_one_policy_and_one_file_name_are_told_apart(rescued, tmp_path):
    files = [tmp_path / f"day{number}" / "runs" / "race.csv" for number in range(12)]
    for file in files:
        file.parent.mkdir(parents=True)
        file.write_text(rescued.read_text())
    report([*files, files[0]], tmp_path, video=False)
    html = (tmp_path / "report.html").read_text("utf-8")
    name = Path("day11/runs/race.csv")
    assert f"<td>12</td><td>{name}</td>" in html
    for traces in traces_of(html):
        flights = {each["name"]: each for each in traces if each.get("name", "")[:1].isdigit()}
        assert f"12. own.py:Own ({name})" in flights
        lines = {(each["line"]["color"], each["line"]["dash"]) for each in flights.values()}
        markers = {(each["line"]["color"], each["marker"]["symbol"]) for each in flights.values()}
        assert len(flights) == len(lines) == len(markers) == 13
