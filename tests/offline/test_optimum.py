import math
import signal

import pandas as pd
import pytest

from offline.optimum.record import record_optimum
from offline.optimum.solver import optimal_lap
from policies.drone import GRAVITY, Drone
from tracks.base.errors import InputError
from tracks.files import load_track
from tracks.track import Gate, Start, Track, upright

NO_DRAG = Drone(drag_scale=0)


def dash(gate):
    return Track("dash", Start((0, 0, 0)), (gate,))


def test_without_drag_a_level_dash_takes_what_constant_acceleration_does():
    acceleration = math.sqrt(NO_DRAG.max_thrust**2 - GRAVITY**2)
    lap = optimal_lap(dash(Gate((0, 30, 0), width=0.6001, height=0.6001)), NO_DRAG)
    assert lap.time_s == pytest.approx(math.sqrt(2 * 30 / acceleration), rel=1e-3)


def test_another_drones_dash_follows_from_its_thrust_and_its_radius(tmp_path):
    drone = Drone(mass=0.75, thrust_to_weight=4, drag_scale=0, radius=0.5)
    lap = optimal_lap(dash(Gate((0, 30, 0), width=1.0001, height=1.0001)), drone)
    assert lap.time_s == pytest.approx(math.sqrt(2 * 30 / (GRAVITY * math.sqrt(15))), rel=1e-3)
    with pytest.raises(InputError, match="too small"):
        record_optimum(dash(Gate((0, 30, 0), width=0.9)), drone, tmp_path)


def test_a_gate_that_faces_away_is_crossed_forwards():
    lap = optimal_lap(dash(Gate((0, 30, 0), upright(0, -1), 0.6001, 0.6001)), NO_DRAG)
    assert lap.velocities[-1, 1] < 0
    # It has to stop there: no slower than level bang-bang, no faster than that without gravity.
    level = math.sqrt(NO_DRAG.max_thrust**2 - GRAVITY**2)
    assert 2 * math.sqrt(30 / NO_DRAG.max_thrust) < lap.time_s < 2 * math.sqrt(30 / level)


@pytest.mark.parametrize(
    ("name", "time_s"), [("Soccer_Field_Easy", 8.04), ("Qualifier_Tier_1", 20.25)]
)
def test_real_tracks_agree_with_an_independent_solution(name, time_s):
    assert optimal_lap(load_track(name)).time_s == pytest.approx(time_s, rel=0.02)


def test_every_pass_of_every_lap_is_solved_and_recorded(circuit, tmp_path):
    rows = pd.read_csv(record_optimum(circuit, Drone(), tmp_path)["record"], comment="#")
    at_gates = rows[rows["next_gate"].diff() > 0][["x", "y", "z"]].to_numpy()
    for point, gate in zip(at_gates, circuit.gates * 2, strict=True):
        assert math.dist(point, gate.position) < 0.71


def test_a_tail_wind_helps_and_the_lap_is_recorded(tmp_path):
    track = dash(Gate((0, 60, 0)))
    result = record_optimum(track, Drone(wind=(0, 5, 0)), tmp_path)
    assert result["time_s"] < optimal_lap(track).time_s
    last = pd.read_csv(result["record"], comment="#").iloc[-1]
    assert (last["t"], last["y"], last["gates_passed"]) == pytest.approx(
        (result["time_s"], 60, 1), abs=1e-3
    )


def test_progress_is_shown_and_ctrl_c_stops_at_the_next_iteration(soccer, capfd):
    notes = []

    def press_ctrl_c(gates, note):
        notes.append(note)
        if note.endswith("iteration 3"):
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            optimal_lap(soccer, on_progress=press_ctrl_c)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert notes[-1] == "guess 1 of 3, iteration 3"
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("metres", "out", "cause"), [(30, "file/runs", "Cannot write"), (9000, "runs", "18.0 km")]
)
def test_what_cannot_work_is_refused_before_solving(tmp_path, monkeypatch, metres, out, cause):
    monkeypatch.delattr("offline.optimum.solver._solve")
    (tmp_path / "file").touch()
    track = Track("far", Start((0, 0, 0)), (Gate((0, metres, 0)), Gate((metres, metres, 0))))
    with pytest.raises(InputError, match=cause):
        record_optimum(track, Drone(), tmp_path / out)


def test_a_track_solved_in_stretches_takes_as_long_as_solved_whole(soccer, monkeypatch):
    whole = optimal_lap(soccer)
    for name, gates in (("_WHOLE_GATES", 1), ("_SEEN_GATES", 8), ("_KEPT_GATES", 4)):
        monkeypatch.setattr(f"offline.optimum.solver.{name}", gates)
    joined = optimal_lap(soccer)
    assert joined.time_s == pytest.approx(whole.time_s, rel=0.003)
    assert joined.next_gate.tolist() == whole.next_gate.tolist()
    assert joined.positions == pytest.approx(whole.positions, abs=0.5)
