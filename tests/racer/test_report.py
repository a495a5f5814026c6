import json
import os
import re
import shutil
import subprocess
from base64 import b64decode
from dataclasses import replace

import cv2
import numpy as np
import pytest

from offline.optimum.record import record_optimum
from policies.drone import ADRL_DRONE
from racer.race import RaceOptions, race
from racer.report import folder
from racer.report.folder import report
from racer.report.page import passes
from racer.report.pictures import lap_picture, save_new
from racer.report.reading import read_flights
from racer.report.video import caption, write_video
from racer.wording import report_cells
from tracks.base.errors import InputError, RacerError

HOSTILE = "</script><img src=x onerror=\"document.title='taken'\">"
CHROMIUM = shutil.which("chromium")


@pytest.fixture
def record(sprint, tmp_path):
    record_optimum(replace(sprint, name=HOSTILE), ADRL_DRONE, tmp_path / "runs")
    return next((tmp_path / "runs").iterdir())


def test_our_record_and_the_mocks_log_of_one_race_agree(serve, sprint, tmp_path):
    result = race(
        serve(sprint, logs=tmp_path / "logs")[0], sprint, RaceOptions(out=tmp_path / "runs")
    )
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
    assert frames == pytest.approx(25 * row["time_s"], abs=1)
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


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
def test_the_page_draws_in_a_browser_and_names_stay_text(record, tmp_path):
    record.write_text(record.read_text().replace('"optimum"', '"<b id=bold>x"'))
    report([record, record], tmp_path, video=False)
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--no-first-run",
    ]
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [
        CHROMIUM,
        "--headless",
        "--disable-quic",
        *quiet,
        *as_root,
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    page = (tmp_path / "report.html").as_uri()
    dom = subprocess.run(
        [*command, "--dump-dom", page], capture_output=True, text=True, timeout=120
    ).stdout
    assert dom.count('class="plotly-graph-div js-plotly-plot"') == 5
    assert "<title>&lt;/script&gt;&lt;img" in dom
    assert ">&lt;b id=bold&gt;x (race-" in dom
    assert '<b id="bold">' not in dom
