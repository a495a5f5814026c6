"""The client on a simulator that misbehaves, lags or dies."""

import gc
import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from hjb_racer import evaluate
from offline.mock.options import Options
from offline.mock.quirks import FATAL, Quirk
from offline.mock.server import serving
from offline.mock.world import World
from offline.rehearsal.preparation import prepare
from offline.sim.slow_link import Latency
from policies.drone import ADRL_DRONE
from policies.network import NetworkPolicy
from racer.race import RaceOptions, race
from tracks.base.errors import RacerError

SURVIVABLE = sorted({*Quirk} - FATAL)
pytestmark = pytest.mark.filterwarnings(
    "ignore:(The simulator gave no|Assuming ground|This build lacks)"
)


def rows_in(folder):
    return sum(len(path.read_text().splitlines()) for path in folder.glob("race-*.csv"))


def wait_for_rows(folder, rows):
    give_up = time.monotonic() + 90
    while rows_in(folder) < rows and time.monotonic() < give_up:
        time.sleep(0.02)


@pytest.mark.parametrize("quirk", SURVIVABLE)
def test_the_race_is_won_under_each_quirk(lockstep, sprint, tmp_path, quirk):
    level = replace(sprint, name="Building99_Hard")
    address, world = lockstep(level, quirks=frozenset({quirk}))
    result = race(
        address, level.name if quirk == Quirk.SLOW_LEVEL else level, RaceOptions(out=tmp_path)
    )
    assert result["gates_passed"] == 2
    assert result["clean"] == (quirk != Quirk.START_BOX)
    assert result["time_s"] == pytest.approx(world.race.referee.scores["gate_s"][0], abs=0.1)


def test_soccer_field_is_won_under_all_quirks_together(lockstep, soccer, tmp_path):
    address, world = lockstep(soccer, quirks=frozenset(SURVIVABLE))
    result = race(address, soccer.name, RaceOptions("best", prepare=prepare, out=tmp_path))
    assert (result["gates_passed"], world.race.referee.scores["passed"][0]) == (12, 12)


@pytest.mark.parametrize(
    ("quirk", "cause"),
    [(Quirk.HANGING_RESET, "did not answer reset"), (Quirk.NO_VEHICLES, "settings.json")],
)
def test_an_impossible_race_names_the_cause(lockstep, sprint, tmp_path, quirk, cause):
    with pytest.raises(RacerError, match=cause):
        race(lockstep(sprint, quirks=frozenset({quirk}))[0], sprint, RaceOptions(out=tmp_path))


@pytest.mark.parametrize(
    ("latency", "clean"), [(Latency(60, 20), 0.99), (Latency(stall_ms=100), 0.95)]
)
@pytest.mark.parametrize("policy", ["best", "lookahead-Soccer_Field_Easy"])
def test_a_policy_makes_up_for_a_slow_link(soccer, policy, latency, clean):
    row = evaluate(policy, soccer, races=500, **asdict(latency))
    assert row["clean"] >= clean * 500
    assert row["time_s_mean"] < 1.15 * 8.41


def test_a_slow_link_is_measured_and_raced_and_a_slower_one_refused(lockstep, sprint, tmp_path):
    options = RaceOptions("best", prepare=prepare, out=tmp_path)
    assert race(lockstep(sprint, latency=Latency(60, 20))[0], sprint, options)["clean"]
    address, world = lockstep(sprint, latency=Latency(250))
    with pytest.raises(RacerError, match="round trip"):
        race(address, sprint, RaceOptions(out=tmp_path))
    assert world.race is None


def test_a_simulator_that_dies_in_mid_race_leaves_one_line_and_the_record(soccer, tmp_path):
    def die():
        wait_for_rows(tmp_path, 20)
        mock.close()

    with ExitStack() as mock:
        address = mock.enter_context(serving(World(soccer, ADRL_DRONE, Options())))
        threading.Thread(target=die).start()
        with pytest.raises(RacerError, match=r"Lost the simulator.*The flight so far is in"):
            race(address, soccer, RaceOptions(out=tmp_path))
    assert len(pd.read_csv(next(tmp_path.iterdir()), comment="#")) >= 18


def test_so_does_one_that_freezes(lockstep, once, sprint, tmp_path):
    address, world = lockstep(sprint)
    once(address, lambda: rows_in(tmp_path) >= 20, lambda: setattr(world.clock, "paused", True))
    with pytest.raises(RacerError, match=r"clock stopped.*The flight so far is in"):
        race(address, sprint, RaceOptions(out=tmp_path))
    assert len(pd.read_csv(next(tmp_path.iterdir()), comment="#")) >= 18


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_stops_the_drone_and_hands_back_control(serve, soccer, tmp_path):
    address, world = serve(soccer)
    command = [
        sys.executable,
        Path(__file__).parents[2] / "cli.py",
        "race",
        "--sim",
        str(address),
        "--out",
        tmp_path,
        "--policy",
        "lookahead",
    ]
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a child inherits "ignore"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as client:
        signal.signal(signal.SIGINT, previous)
        wait_for_rows(tmp_path, 50)
        client.send_signal(signal.SIGINT)
        assert "Interrupted" in client.communicate(timeout=30)[1]
    steps = pd.read_csv(next(tmp_path.iterdir()), comment="#")
    assert np.linalg.norm(steps[["vx", "vy", "vz"]].iloc[-1]) < 1
    assert (client.returncode, world.vehicle("").api_control) == (1, False)


def test_a_command_that_is_not_finite_is_never_sent(lockstep, sprint, tmp_path, monkeypatch):
    monkeypatch.setattr(NetworkPolicy, "thrust", lambda self, view: np.full((1, 3), np.nan, "f4"))
    address, world = lockstep(sprint)
    with pytest.raises(RacerError, match="not finite"):
        race(address, sprint, RaceOptions(out=tmp_path))
    assert not world.vehicle("").get("sent").any()


def test_a_race_that_cannot_finish_ends_at_its_limit(lockstep, sprint, tmp_path):
    result = race(lockstep(sprint)[0], sprint, RaceOptions(time_limit=1, out=tmp_path))
    assert (result["finished"], result["time_s"]) == (False, None)
    assert result["ending"] == "time-limit"


def test_races_repeat_without_reloading(lockstep, sprint, tmp_path):
    address, world = lockstep(sprint)
    level = world.level
    summary = race(address, sprint, RaceOptions(races=4, out=tmp_path))
    assert (summary["races"], summary["finished"], len({*tmp_path.iterdir()})) == (4, 4, 4)
    assert world.level is level


def test_races_leave_no_socket_or_thread_open(serve, sprint, tmp_path):
    address, _ = serve(sprint, clock_speed=2)
    threads = threading.active_count()
    assert race(address, sprint, RaceOptions(races=2, time_limit=0.2, out=tmp_path))["races"] == 2
    gc.collect()
    assert threading.active_count() == threads
    assert not [
        c for c in psutil.Process().net_connections() if c.raddr and c.raddr.port == address.port
    ]


def test_doctor_finds_a_heavy_drone_and_never_overwrites_settings(hjb_racer, tmp_path):
    (tmp_path / "heavy.json").write_text('{"mass": 1.1}')
    done = hjb_racer("doctor", "--drone", "heavy.json", "--json")
    rows = {row["check"]: row for row in json.loads(done.stdout)}
    assert (done.returncode, rows["thrust"]["ok"], rows["rate loop"]["ok"]) == (1, False, True)
    assert float(rows["thrust"]["finding"].split()[0]) == pytest.approx(1 / 1.1, abs=0.015)
    assert hjb_racer("doctor", "--write-settings", "heavy.json").returncode == 2
    assert (tmp_path / "heavy.json").read_text() == '{"mass": 1.1}'
