"""The commands, run as a user runs them."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from policies.catalog import SHIPPED
from tests.programs import ROOT
from tests.small_training import SMALL_LOOKAHEAD, as_options
from tracks.files import load_track, save_track
from tracks.matching import fits_within

DOCTOR_IN_LOCKSTEP = """
import sys, cli
from hjb_racer.commands import mock

start = mock.mock
mock.mock = lambda *args, **options: start(*args, **options | {"lockstep": True})
sys.argv[1:] = ["doctor"]
cli.main()
"""


def python(*args):
    """Run a new interpreter in the repository's root."""
    return subprocess.run(
        [sys.executable, *args], cwd=ROOT, capture_output=True, text=True, timeout=300
    )


def test_a_new_process_races_in_real_time(sprint, tmp_path):
    save_track(sprint, tmp_path / "t.json")
    done = python("cli.py", "race", "--track", tmp_path / "t.json", "--out", tmp_path, "--json")
    assert done.stderr.startswith("Connected to 127.0.0.1:")
    result = json.loads(done.stdout)
    assert (done.returncode, result["finished"], result["gates_passed"]) == (0, True, 2)
    assert result["wall_time_s"] > 0


def test_race_flies_soccer_field_on_the_mock(hjb_racer, tmp_path):
    done = hjb_racer("race", "--policy", "hjb-rl", "--lockstep", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["finished"], result["gates_passed"]) == (0, True, 12)
    assert (tmp_path / result["record"]).is_file()


def test_a_race_says_on_standard_error_what_it_does(hjb_racer, sprint, tmp_path):
    save_track(sprint, tmp_path / "t.json")
    done = hjb_racer("race", "--track", "t.json", "--lockstep")
    connected, why, who, bar = done.stderr.splitlines()
    assert connected.startswith("Connected to the mock in lockstep")
    assert why.startswith("best chose racing-line. The line was clean in all 29 rehearsals, in 1.")
    assert who == "racing-line races sprint: 2 gates, 12 m"
    assert "gate  2/2" in bar


def test_evaluate_prints_a_row_for_each_policy(hjb_racer):
    rows = json.loads(
        hjb_racer("evaluate", "--policy", "hjb", "--policy", "sl", "--races", 3, "--json").stdout
    )
    assert [(row["policy"], row["races"], row["finished"]) for row in rows] == [
        ("hjb", 3, 3),
        ("sl", 3, 3),
    ]


def test_training_makes_checkpoints_that_fly_and_overwrites_none(hjb_racer, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "hjb.npz").write_bytes(SHIPPED["hjb"].read_bytes())
    assert hjb_racer("train", "sl", "--out", "run", "--iterations", 600).returncode == 0
    command = ("train", "hjb-rl", "--out", "run", "--iterations", 2, "--json")
    checkpoint = json.loads(hjb_racer(*command).stdout)["checkpoint"]
    [row] = json.loads(hjb_racer("evaluate", "--policy", checkpoint, "--races", 5, "--json").stdout)
    assert (row["complete"], row["recovery_share"]) == (5, 0)
    again = hjb_racer(*command)
    assert (again.returncode, "exists" in again.stderr) == (2, True)


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        ("race --sim 127.0.0.1:{port}", 1, "No simulator at 127.0.0.1"),
        ("race --sim 127.0.0.1:many", 2, "not an address"),
        ("train hjb --out run --iterations 3", 2, "hjb takes no --iterations, which is for sl"),
        ("race --tier 2", 2, "must find the gates with the camera"),
        ("race --tier 3", 2, "must find the gates with the camera"),
        ("race --policy spline --takeoff-height 2", 2, "plans its own take-off"),
        ("evaluate --random-tracks 100000 --races 11", 2, "over the limit"),
        ("evaluate --track sunk.json", 2, "gate 1"),
        ("race --track sunk.json", 2, "gate 1"),
        ("race --track Moon", 2, "Unknown track 'Moon'"),
        ("race --policy hbj", 2, "Unknown policy 'hbj'"),
        ("race --policy broken.json", 2, "not a checkpoint"),
        ("evaluate --track broken.json", 2, "not a valid track file"),
        ("evaluate --drone broken.json", 2, "not a valid drone file"),
    ],
)
def test_a_mistake_gets_one_line(hjb_racer, tmp_path, dead_port, args, status, cause):
    (tmp_path / "broken.json").write_text('{"mass": ')
    sunk = {"start": {"position": [0, 0, -0.5]}, "floor_z": 0, "gates": [{"position": [0, 6, 0]}]}
    (tmp_path / "sunk.json").write_text(json.dumps(sunk))
    done = hjb_racer(*args.format(port=dead_port).split())
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout, cause in line) == (status, "", True)


@pytest.mark.parametrize(
    "args",
    [
        "evaluate --delay-ms nan",
        "race --time-limit nan",
        "race --takeoff-height nan",
        "sim --clock-speed nan",
        "train quick --out run --minutes inf",
        "train hjb --out run --grid nan",
    ],
)
def test_a_number_that_is_not_finite_is_refused(hjb_racer, args):
    done = hjb_racer(*args.split())
    assert (done.returncode, "is not a finite number" in done.stderr) == (2, True)


def test_an_escape_in_a_tracks_name_never_reaches_the_terminal(hjb_racer, sprint, tmp_path):
    save_track(replace(sprint, name="a\x1b[2Jb"), tmp_path / "t.json")
    for command in ("race --lockstep", "evaluate --policy lookahead-Soccer_Field_Easy", "optimum"):
        done = hjb_racer(*command.split(), "--track", "t.json")
        assert "\x1b" not in done.stdout + done.stderr
        assert r"a\x1b[2Jb" in done.stdout + done.stderr


def test_doctor_runs_when_its_output_is_redirected_to_ascii(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = python("-c", DOCTOR_IN_LOCKSTEP)
    assert (done.returncode, done.stdout.splitlines()[-1].split()[:2]) == (0, ["ok", "launch"])


def test_racing_does_not_import_torch_and_help_does_not_import_numba():
    script = (
        "import sys, cli; cli.cli(['train', '--help'], standalone_mode=False);"
        "assert not {'numba', 'numpy', 'gymnasium'} & set(sys.modules);"
        "import offline.mock.server; from hjb_racer import *;"
        "assert 'torch' not in sys.modules"
    )
    assert python("-c", script).returncode == 0


def test_a_generated_track_can_be_tuned_to_and_compared_with_its_optimum(hjb_racer):
    assert hjb_racer("track", "generate", "--gates", 3, "--out", "t.json").returncode == 0
    assert hjb_racer("track", "generate", "--out", "t.json").returncode == 2
    options = ("--track", "t.json", "--iterations", 1, *as_options(SMALL_LOOKAHEAD))
    tuned = hjb_racer("train", "lookahead", *options, "--out", "run", "--json")
    policy = json.loads(tuned.stdout)["checkpoint"]
    [row] = json.loads(
        hjb_racer("evaluate", "--policy", policy, "--track", "t.json", "--gap", "--json").stdout
    )
    assert 0 < row["gap"] < 1


def test_a_track_imported_from_a_simulator_is_the_one_that_it_serves(
    hjb_racer, serve, soccer, tmp_path
):
    assert (
        hjb_racer("track", "import", "--sim", serve(soccer)[0], "--out", "t.json").returncode == 0
    )
    assert fits_within(soccer, load_track(tmp_path / "t.json"))


def test_quick_learns_soccer_field_from_nothing(hjb_racer):
    trained = hjb_racer("train", "quick", "--iterations", 150, "--out", "run", "--json")
    policy = json.loads(trained.stdout)["checkpoint"]
    [row] = json.loads(hjb_racer("evaluate", "--policy", policy, "--json").stdout)
    assert row["clean"] >= 190
    assert row["time_s_mean"] < 11
