import json
import threading
from contextlib import closing
from dataclasses import replace
from queue import Queue

import numpy as np
import pytest

import hjb_racer as api
from hjb_racer import arguments
from hjb_racer.commands import evaluate as module
from offline.rehearsal.best import Rival, decide
from offline.rehearsal.corners import REHEARSALS, corner_link
from offline.rehearsal.ghosts import fly_ghosts
from offline.rehearsal.lines import Rehearsed, rehearse_lines
from offline.rehearsal.networks import rehearse_network
from offline.rehearsal.preparation import prepare
from offline.sim.conditions import WIDE
from offline.sim.link import LocalLink
from policies.catalog import load_controller
from policies.drone import Drone
from policies.entrant import Setup
from policies.racing_line.line import Line
from policies.racing_line.margins import TIGHT
from racer.adrl.start_signal import wait_for_start
from racer.adrl.wire import Address, Connection
from racer.race import RaceOptions, race
from racer.report.reading import read_flights
from tracks.courses import pack
from tracks.files import save_track
from tracks.track import Gate, Start, Track

LADDER = Track(
    "ladder",
    Start((0, 0, 0), 90),
    [Gate((0, 6, -1.5 - 2.3 * rung), heading_deg=90 + 180 * rung) for rung in range(3)],
    floor_z=0.5,
)
NO_FIT = Track(
    "narrow",
    Start((0, 0, -2), 90),
    [Gate((0, 8, -2), heading_deg=90), Gate((0, 8, -5), heading_deg=270)],
    corridor_m=0.3,
)


def test_the_wide_conditions_are_as_the_race_rules_say(sprint):
    link = LocalLink(pack([sprint] * 2000), np.random.default_rng(0), Drone(wind=(1, 0, 0)), WIDE)
    wind = link.sim.get("wind") - (1, 0, 0)
    spreads = [np.abs(link.sim.get(name) - 1).max() for name in ("thrust_scale", "drag_scale")]
    assert [*spreads, np.linalg.norm(wind, axis=1).max()] == pytest.approx([0.06, 0.2, 2], 0.01)
    assert np.abs(wind.mean(axis=0)).max() < 0.06
    assert not wind[:, 2].any()


def test_rehearsals_lie_at_the_extremes_where_no_evaluation_draws(sprint):
    sim = corner_link(pack([sprint]), Setup()).sim
    scales = (
        np.column_stack([sim.get("thrust_scale"), sim.get("drag_scale")]).astype(float).round(3)
    )
    assert {*map(tuple, scales[1:])} == {(0.94, 0.8), (0.94, 1.2), (1.06, 0.8), (1.06, 1.2)}
    assert np.linalg.norm(sim.get("wind"), axis=1) == pytest.approx([0] + [2] * (REHEARSALS - 1))


def test_margins_are_widened_where_the_ghosts_fail_and_only_there():
    courses = pack([api.load_track("Qualifier_Tier_3")])
    setup = Setup(delay_ms=60)
    tight = Line.plan(courses.gates, courses.scenery, courses.rows[0], setup.drone, TIGHT)
    [before] = fly_ghosts(courses, [tight], setup)
    [rehearsed] = rehearse_lines(courses, setup)
    [after] = fly_ghosts(courses, [rehearsed.line], setup)
    assert before.flown.gate_m.min() < 0.015 <= after.flown.gate_m.min()
    is_widened = rehearsed.line.margins["gate_m"] > tight.margins["gate_m"]
    assert is_widened[before.flown.gate_m < 0.015].all()
    assert not is_widened[before.flown.gate_m > 0.12].any()
    assert is_widened.mean() < 0.6


def test_a_ghost_that_cannot_lift_off_fails_its_rehearsal(sprint):
    [rehearsed] = rehearse_lines(pack([sprint]), Setup(Drone(thrust_to_weight=1.05)))
    assert 0 in rehearsed.weak_legs


@pytest.mark.parametrize(
    ("track", "drone", "most_s"),
    [
        ("Soccer_Field_Easy", None, 8.6),
        ("Qualifier_Tier_2", None, 17.9),
        ("Split_S", None, 1.11 * 24.1),
        (LADDER, None, 4.0),
        ("Soccer_Field_Easy", Drone(mass=0.75, thrust_to_weight=4), 1.15 * 5.07),
        ("Soccer_Field_Easy", Drone(mass=1.35), 11.5),
        (
            "Split_S",
            Drone(mass=2, thrust_to_weight=2.5, inertia=(0.03, 0.03, 0.06), rotor_lag=0.05),
            22,
        ),
    ],
)
def test_the_rehearsed_line_is_quick_and_clean(track, drone, most_s):
    row = api.evaluate("racing-line", track, races=100, drone=drone, conditions="wide")
    assert row["clean"] >= 98
    assert row["policy_share"] == 1
    assert row["time_s_mean"] < most_s


def test_rehearsal_sees_how_quick_the_specialist_is_and_on_which_drone_it_is_reliable(soccer):
    specialist = load_controller("lookahead-Soccer_Field_Easy")
    trial = rehearse_network(specialist, pack([soccer]), Setup(), np.full(12, 9.0))
    assert (trial.time_s[0], trial.clean[0]) == (pytest.approx(8.3, abs=0.05), REHEARSALS)
    heavy = rehearse_network(specialist, pack([soccer]), Setup(Drone(mass=1.22)), np.full(12, 12.0))
    assert 0 < heavy.clean[0] < REHEARSALS
    assert np.isinf(rehearse_network(specialist, pack([soccer]), Setup(), np.full(12, 8.0)).time_s)


def test_best_takes_the_quickest_that_is_reliably_clean(sprint):
    [line] = rehearse_lines(pack([sprint]), Setup())
    risky = Rival(1.0, "risky", REHEARSALS - 1)
    assert decide(sprint, line, [risky, Rival(1.2, "safe", REHEARSALS)]).name == "safe"
    name, why = decide(sprint, line, [risky])
    assert (name, why.endswith("risky took 1.00 s, but was clean in only 28.")) == (
        "racing-line",
        True,
    )
    weak = Rehearsed(line.line, (1,), line.time_s)
    assert "failed its rehearsal between gates 1 and 2" in decide(sprint, weak, []).why


def test_a_track_that_no_line_fits_is_refused_by_name_and_best_falls_back(hjb_racer, tmp_path):
    with pytest.raises(api.RacerError, match="No racing line fits narrow between gates 1 and 2"):
        api.evaluate("racing-line", NO_FIT)
    row = api.evaluate("best", NO_FIT, races=2)
    assert (row["policy"], "between gates 1 and 2" in row["why"]) == ("lookahead", True)
    save_track(NO_FIT, tmp_path / "narrow.json")
    shown = hjb_racer("track", "show", "narrow.json")
    assert (shown.returncode, "between gates 1 and 2" in shown.stderr) == (0, True)


def test_best_chooses_for_each_of_many_tracks_and_keeps_their_order(monkeypatch):
    tracks = [LADDER, NO_FIT] * 5
    monkeypatch.setitem(arguments._RANDOM_KINDS, "plain", lambda count, seed: tracks)
    flown = []
    gather = module.fly_batch
    monkeypatch.setattr(module, "fly_batch", lambda *args: flown.append(gather(*args)) or flown[0])
    row = api.evaluate("best", random_tracks=10, races=2)
    assert row["policy"] == "best"
    assert row["why"] == "Rehearsal favoured racing-line on 5, lookahead on 5 of the 10 tracks."
    assert flown[0].results.gates_total.tolist() == [3, 3, 2, 2] * 5
    assert flown[0].results.clean[::4].all()


def test_over_rpc_it_flies_as_in_process_and_the_report_draws_its_line(circuit, tmp_path):
    result = api.race("best", circuit, lockstep=True, out=tmp_path)
    assert (result["policy"], result["gates_passed"]) == ("racing-line", 8)
    assert result["time_s"] == pytest.approx(api.evaluate("best", circuit)["time_s_mean"], rel=0.03)
    [row] = api.report(result["record"], out=tmp_path)
    assert row["why"] == result["why"]
    assert "racing line of racing-line" in (tmp_path / "report.html").read_text()
    [flight] = read_flights(tmp_path / result["record"])
    racing = flight.pos[flight.next_gate < 8]
    assert np.linalg.norm(racing[:, None] - flight.line, axis=2).min(axis=1).max() < 0.8


def test_a_running_simulators_drone_can_be_named_to_the_planner(
    sprint, hjb_racer, tmp_path, monkeypatch
):
    (tmp_path / "heavy.json").write_text('{"mass": 1.4}')
    with api.mock(sprint, drone=Drone(mass=1.4), lockstep=True) as sim:
        monkeypatch.setattr(Address, "parse", {"the-mock": sim.endpoint}.get)
        done = hjb_racer("race", "--sim", "the-mock", "--drone", "heavy.json", "--json")
    assert json.loads(done.stdout)["clean"]


@pytest.mark.parametrize("height_m", [0.2, 2, 3, 20])
def test_the_line_takes_over_from_a_climb_of_any_height(soccer, height_m):
    [rehearsed] = rehearse_lines(pack([soccer]), Setup(takeoff_height_m=height_m))
    assert not rehearsed.weak_legs
    assert rehearsed.line.samples["pos"][0, 2] == pytest.approx(2.719 - height_m, abs=0.2)


def test_a_pad_that_lies_in_the_floor_is_no_weakness(sprint):
    [rehearsed] = rehearse_lines(pack([replace(sprint, floor_z=0)]), Setup())
    assert not rehearsed.weak_legs


def test_a_failed_rehearsal_is_told_and_costs_no_other_row(sprint):
    with pytest.warns(
        UserWarning, match="sprint failed its rehearsal between the start and gate 1"
    ):
        api.evaluate("racing-line", sprint, races=1, drone=Drone(thrust_to_weight=1.05))
    with pytest.warns(UserWarning, match="between gates 1 and 2. The drone stays on its pad"):
        rows = api.evaluate("racing-line", [sprint, NO_FIT], races=2)
    assert [(row["clean"], row["gates_passed_mean"]) for row in rows] == [(2, 2), (0, 0)]


def test_inside_a_users_controller_the_line_is_planned_for_the_drone_that_flies(soccer):
    class Wrapper:
        line = api.load_policy("racing-line")
        command = staticmethod(line.command)
        reset = staticmethod(line.reset)

    row = api.evaluate(Wrapper(), soccer, races=5, drone=Drone(mass=0.75, thrust_to_weight=4))
    assert (row["clean"], row["time_s_mean"] < 6) == (5, True)


@pytest.mark.parametrize("is_rehearsed", [True, False])
def test_a_joined_race_gets_the_line_from_its_pad_and_never_waits_for_one(
    sprint, tmp_path, monkeypatch, is_rehearsed
):
    rehearsers = Queue()
    is_over = threading.Event()

    def slow_prepare(entrant, tracks, setup):
        if tracks[0].name == sprint.name:
            rehearsers.put(threading.current_thread())
            if not is_rehearsed:
                is_over.wait(60)
        return prepare(entrant, tracks, setup)

    def start_as_the_host(seconds):
        """Stand in for the first pause of the client, which by then watches for the start."""
        del sim.endpoint.sleep
        rehearser = rehearsers.get(timeout=120)
        if is_rehearsed:
            rehearser.join()
        with closing(Connection(sim.endpoint)) as host:
            for call in ("reset", "simResetRace"):
                host.call(call)
            sim.endpoint.sleep(0.3)
            host.call("simStartRace", 1)

    def wait_for_the_host(*args):
        sim.endpoint.sleep = start_as_the_host
        wait_for_start(*args)

    monkeypatch.setattr("racer.adrl.level.wait_for_start", wait_for_the_host)
    options = RaceOptions("best", "drone_2", join=True, prepare=slow_prepare, out=tmp_path)
    with api.mock(sprint, lockstep=True) as sim:
        result = race(sim.endpoint, sprint, options)
    is_over.set()
    [flight] = read_flights(tmp_path / result["record"])
    assert (result["policy"], result["gates_passed"]) == ("racing-line", 2)
    assert (result["why"] is not None) == (flight.line is not None) == is_rehearsed
    if is_rehearsed:
        assert flight.line[0] == pytest.approx(flight.pos[0], abs=0.05)
