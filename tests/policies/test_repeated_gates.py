"""Policies and aids take a frame that is used again for one frame."""

from dataclasses import replace

import numpy as np
import pytest

import hjb_racer as api
from offline.sim.races import run_races
from policies.belief import Belief
from policies.catalog import load_controller
from policies.control.avoidance import kept_clear
from policies.control.trouble import will_skip
from policies.drone import ADRL_DRONE
from policies.observations.gate_sequence import observe
from policies.state import at_rest
from tracks.base.vectors import Vec
from tracks.circuits import random_circuits
from tracks.courses import pack
from tracks.files import load_track
from tracks.generator import VALIDATION


def states_about(circuit, count):
    rng = np.random.default_rng(0)
    centres = np.array([gate.position for gate in circuit.gates])
    states = at_rest(centres[rng.integers(4, size=count)] + rng.normal(0, [2, 2, 0.5], (count, 3)))
    states["vel"] = rng.normal(0, 5, (count, 3))
    return states


def test_the_second_of_three_laps_looks_like_a_single_lap(circuit):
    states = states_about(circuit, 200)
    single, second = (
        observe(Belief(pack([replace(circuit, laps=laps)] * 200), ADRL_DRONE).view(states, behind))
        for laps, behind in ((1, np.full(200, 1)), (3, np.full(200, 5)))
    )
    np.testing.assert_allclose(second, single, atol=1e-5)


def test_the_aids_act_in_the_second_of_three_laps_as_in_a_single_lap(circuit):
    def decisions(laps, next_gate):
        gates, [course], scenery = pack([replace(circuit, laps=laps)])
        gates = gates.view(np.recarray)
        course = np.rec.array(course)[()]
        return [
            (
                *kept_clear(Vec(*state.vel), state, gates, scenery, course, next_gate, 0.3),
                will_skip(gates, course, next_gate, Vec(*state.pos), Vec(*state.vel)),
            )
            for state in states_about(circuit, 300).view(np.recarray)
        ]

    np.testing.assert_allclose(decisions(3, 5), decisions(1, 1), atol=1e-4)


def test_lookahead_flies_laps_cleanly_by_itself(circuit):
    results = run_races(load_controller("lookahead"), [circuit, load_track("Split_S")], 10)
    assert results.scores["passed"].tolist() == [8] * 10 + [19] * 10
    assert results.clean.all()


@pytest.mark.parametrize("name", ["lookahead", "hjb-rl"])
def test_recovery_takes_every_pass_of_ladders_and_circuits(name, there_and_back):
    gate = there_and_back.gates[0]
    in_a_row = [replace(there_and_back, gates=(gate, there_and_back.gates[n])) for n in (0, 2)]
    tracks = [*in_a_row, *random_circuits(45, 1, VALIDATION)]
    results = run_races(load_controller(name), tracks, 1, recovery=True)
    assert results.scores["passed"].tolist() == [len(track.passes) for track in tracks]


def test_evaluate_races_the_kind_of_random_track_that_is_asked_for():
    row = api.evaluate("lookahead", random_tracks=4, random_kind="circuits", seed=2, recovery=True)
    assert row["gates_passed_mean"] == np.mean([len(t.passes) for t in random_circuits(4, 2)])
    for wrong in ({"random_tracks": 1, "random_kind": "ovals"}, {"random_kind": "circuits"}):
        with pytest.raises(api.InputError, match="circuits"):
            api.evaluate("lookahead", **wrong)
