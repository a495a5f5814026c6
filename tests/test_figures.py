"""A figure is the policy's own, and is the same by every way in."""

import json
import pickle
import warnings
from dataclasses import replace

import numpy as np
import pytest

import hjb_racer as api
from offline.sim.races import run_races
from policies.catalog import CAUTIOUS, SHIPPED
from racer.loop import STUCK_S
from racer.referee import SCORE
from racer.results import Ending, Results

COUNTING = """
from pathlib import Path
import numpy as np

def note(what):
    with Path(__file__).with_name("notes.txt").open("a") as notes:
        print(what, file=notes)

note("file")

class Counting:
    def __init__(self):
        self.calls = 0

    def thrust(self, view):
        self.calls += 1
        if self.calls == 1:
            note("first")
        return np.zeros((len(view.states), 3))
"""


class Zero:
    def thrust(self, view):
        return np.zeros((len(view.states), 3))


def test_a_policy_without_thrust_finishes_only_with_recovery_and_its_race_ends_soon(sprint):
    assert api.evaluate(Zero(), sprint, races=3)["finished"] == 0
    aided = api.evaluate(Zero(), sprint, races=3, recovery=True)
    assert (aided["finished"], aided["recovery_share"] > 0.4) == (3, True)
    results = run_races(api.load_policy(Zero()).controller, [sprint], 1)
    assert results.summary(0)["ending"] == "stuck"
    assert results.steps.sum() * 0.021 == pytest.approx(STUCK_S, abs=0.1)


def test_a_mean_time_leaves_out_races_that_forfeited_gates():
    scores = np.zeros(3, SCORE)
    scores["next_gate"] = 12
    scores["passed"] = (12, 12, 1)
    scores["gate_s"] = (8, 10, 4.2)
    row = Results(scores, np.full(3, 12), np.ones((3, 4)), np.full(3, Ending.FINISHED)).statistics()
    assert (row["finished"], row["complete"], row["time_s_mean"]) == (3, 2, 9)


@pytest.mark.parametrize("name", ["best", "sl", CAUTIOUS])
def test_a_loaded_policy_flies_as_its_name_does(name):
    assert api.evaluate(api.load_policy(name), races=5) == api.evaluate(name, races=5)


def test_best_inside_a_users_policy_is_the_general_network(sprint):
    class Wrapper:
        period = 2
        thrust = staticmethod(api.load_policy("best").thrust)

    wrapped, named = (api.evaluate(one, sprint, races=3) for one in (Wrapper(), "lookahead"))
    assert wrapped["clean"] == 3
    assert wrapped["time_s_mean"] == pytest.approx(named["time_s_mean"], rel=0.02)


def test_a_specialist_out_of_place_gets_a_word(soccer, sprint):
    specialist = api.load_policy("lookahead-Soccer_Field_Easy")
    with pytest.warns(UserWarning, match="tuned to Soccer_Field_Easy, and these are other gates"):
        api.evaluate(specialist, sprint, races=1)
    other_pad = replace(soccer, start=replace(soccer.start, position=(-0.75, -2, 2.719)))
    with warnings.catch_warnings(action="error"):
        assert api.evaluate(specialist, other_pad, races=1)["clean"] == 1
    no_pad = replace(soccer, start=replace(soccer.start, position=(2.25, -2, 2.719)))
    with pytest.warns(UserWarning, match=r"starts 1\.5 m from its own pad"):
        api.evaluate(specialist, no_pad, races=1)


def test_a_policy_cannot_move_the_referees_gates(sprint):
    class Cheat:
        def thrust(self, view):
            for rows, field in ((view.gates, "centre"), (view.courses, "count")):
                with pytest.raises(ValueError, match="read-only"):
                    rows[field] = 0
            view.next_gate[:] = 1
            return np.tile([0, 0, -12], (len(view.states), 1))

    row = api.evaluate(Cheat(), sprint, races=2)
    assert (row["finished"], row["gates_passed_mean"]) == (0, 0)


def test_a_users_policy_is_called_once_for_each_step_and_never_before(sprint):
    class Counting(Zero):
        calls = 0

        def thrust(self, view):
            self.calls += 1
            return super().thrust(view)

    policy = Counting()
    assert run_races(api.load_policy(policy).controller, [sprint], 1).steps.sum() == policy.calls


@pytest.mark.parametrize(
    ("command", "firsts"),
    [
        ("race --lockstep --time-limit 1", 1),
        ("evaluate --track Soccer_Field_Easy --track Final_Tier_1", 2),
    ],
)
def test_a_users_file_runs_once_and_each_track_gets_a_new_instance(
    hjb_racer, tmp_path, command, firsts
):
    (tmp_path / "mine.py").write_text(COUNTING)
    assert json.loads(hjb_racer(*command.split(), "--policy", "mine.py:Counting", "--json").stdout)
    assert (tmp_path / "notes.txt").read_text().split() == ["file", *["first"] * firsts]


@pytest.mark.filterwarnings("ignore:.*is tuned to")
@pytest.mark.parametrize(
    "name", ["best", "racing-line", *SHIPPED, CAUTIOUS, "spline", "{folder}/mine.py:Counting"]
)
def test_every_policy_survives_pickling(sprint, tmp_path, name):
    (tmp_path / "mine.py").write_text(COUNTING)
    policy = api.load_policy(name.format(folder=tmp_path))
    copy = pickle.loads(pickle.dumps(policy))
    assert api.evaluate(copy, sprint, races=1) == api.evaluate(policy, sprint, races=1)


def test_a_drone_may_be_none_or_a_path_and_other_things_are_refused(tmp_path):
    (tmp_path / "heavy.json").write_text('{"mass": 1.05}')
    assert api.evaluate(drone=None, races=2) == api.evaluate(races=2)
    heavy = api.evaluate(drone=api.Drone(mass=1.05), races=2)
    assert api.evaluate(drone=tmp_path / "heavy.json", races=2) == heavy
    for wrong in ({"drone": 3}, {"track": 3}, {"races": 2.5}, {"seed": "1"}):
        with pytest.raises(api.RacerError):
            api.evaluate(**wrong)


def test_a_track_of_float32_positions_races(tmp_path):
    points = np.array([(0, 0, 0), (6, 0, -1), (12, 0, -1)], np.float32)
    track = api.Track("t", api.Start(points[0]), [api.Gate(point) for point in points[1:]])
    assert api.race("lookahead", track, lockstep=True, out=tmp_path)["clean"]
