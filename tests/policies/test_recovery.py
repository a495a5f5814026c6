from dataclasses import replace

import numpy as np
import pytest

from offline.envs.resets import put_in_flight
from offline.sim.conditions import NOMINAL
from offline.sim.link import LocalLink
from offline.sim.races import run_races
from policies.catalog import SHIPPED, load_controller
from policies.control.aids import Mode
from policies.state import at_rest
from racer.loop import fly
from tracks.courses import pack
from tracks.files import load_track
from tracks.generator import VALIDATION, random_tracks
from tracks.track import Start

TOP_SPEED_M_S = 23.1
THRUST_POLICIES = [name for name in SHIPPED if name != "rl"]


@pytest.mark.parametrize("name", THRUST_POLICIES)
def test_after_a_shove_every_gate_is_still_taken(soccer, name):
    rng = np.random.default_rng(0)
    link, when = LocalLink(pack([soccer] * 100), rng), rng.integers(40, 350, 100)

    def shove(step):
        drones = np.flatnonzero(when == round(step.reading.time_s / 0.021))
        shoved = link.sim.get("vel", drones) + rng.normal(0, [5, 5, 2], (len(drones), 3))
        too_fast = np.maximum(np.linalg.norm(shoved, axis=1, keepdims=True) / TOP_SPEED_M_S, 1)
        link.sim.set("vel", shoved / too_fast, drones)

    results = fly(link, load_controller(name), limit_s=90, watch=shove)
    assert results.scores["passed"].tolist() == [12] * 100
    assert results.shares()["recovery_share"] > 0


@pytest.mark.parametrize("name", ["hjb", "sl", "hjb-rl", "lookahead"])
def test_no_gate_is_skipped_in_a_cluster_or_by_starting_behind_the_finish(soccer, name):
    finish_in_the_way = replace(
        soccer,
        start=Start((0, -12, 2.7), 90),
        gates=(*soccer.gates[:-1], replace(soccer.gates[0], position=(0, -5, 2.02))),
    )
    results = run_races(
        load_controller(name), [load_track("Final_Tier_1"), finish_in_the_way], 20, recovery=True
    )
    assert results.scores["passed"].tolist() == [21] * 20 + [12] * 20


class Circling:
    """A policy that would orbit for ever."""

    period = 1

    def thrust(self, view):
        return (np.cross(view.states["vel"], (0, 0, 2)) + np.array([0.3, 0, -10.5])).astype("f4")

    def covers(self, view):
        return np.ones(len(view.states), bool)


def test_a_policy_that_gets_nowhere_is_relieved_and_the_results_say_so(sprint):
    results = run_races(load_controller(Circling()), [sprint], 1, recovery=True)
    assert results.scores["passed"] == 2
    assert results.steps[0, Mode.RECOVERY] > 50


def test_recovery_flies_the_papers_policies_through_tilted_gates_and_hairpins():
    tracks = random_tracks(60, 1, VALIDATION)
    results = run_races(load_controller("hjb-rl"), tracks, 1, recovery=True)
    assert results.scores["passed"].tolist() == [len(track.gates) for track in tracks]


def test_recovery_finds_its_way_out_of_a_corner_among_close_gates():
    """Inside Final_Tier_1's cube, where its pull and the berths round two frames cancel."""
    cube = load_track("Final_Tier_1")
    track = replace(
        cube, start=Start((60, -170, 0)), gates=(*cube.gates[12:14], *cube.gates[10:12])
    )
    link = LocalLink(pack([track]), np.random.default_rng(0), conditions=NOMINAL)
    put_in_flight(link.sim, at_rest(np.array([[30.83, -141.5, 6.4]])), np.array([False]))
    assert fly(link, load_controller("sl"), limit_s=40).scores["next_gate"][0] > 0
