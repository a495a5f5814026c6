"""The shipped policies keep their promises. Lap times here are simulated, not the machine's."""

import numpy as np
import pytest

from offline.sim.link import LocalLink
from offline.sim.races import run_races
from offline.training.rl.track_pools import varied
from policies.catalog import load_controller, resolve
from tracks.courses import pack
from tracks.files import BUILTIN, load_track
from tracks.generator import random_tracks


@pytest.mark.parametrize(
    ("name", "time_s", "clean"), [("hjb", 17, 190), ("sl", 17, 190), ("hjb-rl", 13, 196)]
)
def test_the_papers_policies_lap_soccer_field(soccer, name, time_s, clean):
    figures = run_races(load_controller(name), [soccer], 200).statistics()
    assert figures["time_s_mean"] <= time_s
    assert figures["clean"] >= clean
    assert figures["policy_share"] > 0.95


def test_a_seed_repeats_exactly_and_another_does_not(sprint):
    first, again, other = (
        run_races(load_controller("sl"), [sprint], 9, seed).time_s for seed in (1, 1, 2)
    )
    assert first.tolist() == again.tolist() != other.tolist()


def test_the_standard_conditions_span_what_the_rules_say(soccer):
    link = LocalLink(pack([soccer] * 1000), np.random.default_rng(0))
    shift = link.read().states["pos"] - soccer.start.position
    assert np.linalg.norm(shift, axis=1).max() == pytest.approx(0.1, abs=0.002)
    for field, low, high in [
        ("delay", 0, 7),
        ("thrust_scale", 0.98, 1.02),
        ("drag_scale", 0.94, 1.06),
    ]:
        values = link.sim.get(field)
        assert (values.min(), values.max()) == pytest.approx((low, high), abs=0.001)


def test_the_specialist_beats_the_record(soccer):
    figures = run_races(load_controller(resolve("best", soccer)), [soccer], 1000).statistics()
    assert figures["time_s_mean"] <= 8.45
    assert figures["clean"] >= 995
    assert figures["policy_share"] > 0.999


@pytest.mark.parametrize(("scale", "lower_m"), [(1, -0.3), (1, 0.3), (2, -0.3), (2, 0), (2, 0.3)])
def test_the_specialist_holds_up_with_larger_gates_and_another_ground_level(soccer, scale, lower_m):
    track = varied(soccer, scale, lower_m)
    figures = run_races(load_controller(resolve("best", track)), [track], 200).statistics()
    assert figures["time_s_mean"] <= 8.6
    assert figures["clean"] >= 198


def test_the_general_policy_takes_every_gate_of_unseen_tracks():
    tracks = [*map(load_track, BUILTIN), *random_tracks(200)]
    results = run_races(load_controller("lookahead"), tracks, 1, recovery=True)
    assert results.scores["passed"].tolist() == [len(track.passes) for track in tracks]
    assert results.clean.mean() > 0.94
