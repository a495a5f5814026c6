import os
import shutil
import subprocess
from dataclasses import replace

import cv2
import numpy as np
import pytest

from offline.optimum.record import record_optimum
from policies.drone import ADRL_DRONE
from racer.race import Entry, race
from racer.report.folder import report
from racer.report.page import passes
from racer.report.reading import read_flights
from tracks.errors import InputError

HOSTILE = "</script><img src=x onerror=\"document.title='taken'\">"
CHROMIUM = shutil.which("chromium")


@pytest.fixture
def record(sprint, tmp_path):
    record_optimum(replace(sprint, name=HOSTILE), ADRL_DRONE, tmp_path / "runs")
    return next((tmp_path / "runs").iterdir())


def test_our_record_and_the_mocks_log_of_one_race_agree(serve, sprint, tmp_path):
    result = race(serve(sprint, logs=tmp_path / "logs")[0], sprint, Entry(out=tmp_path / "runs"))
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
