import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import hjb_racer as api
from offline.mock.lockstep import Lockstep
from offline.mock.options import Options
from offline.mock.world import World
from offline.sim.races import run_races
from offline.training.options import TrainOptions
from offline.training.runner import train
from offline.training.search import episodes
from offline.training.search.optimisers import OPTIMISERS
from offline.training.search.stage import gains_of, guesses
from policies.catalog import load_controller
from policies.checkpoint import load_checkpoint
from policies.drone import ADRL_DRONE
from policies.line_follower import HAND_SET, LineFollower
from racer.adrl.client import Client
from racer.adrl.level import open_level
from racer.adrl.wire import Address
from tracks.base.errors import InputError
from tracks.files import BUILTIN, load_track
from tracks.track import Gate

START = gains_of(HAND_SET)


@pytest.mark.parametrize("method", OPTIMISERS)
def test_each_optimiser_finds_the_bottom_of_a_bowl(method):
    bottom = np.array([0.5, -0.3, 1.0, 0.0])
    *_, found = OPTIMISERS[method](
        lambda x: (x - bottom) ** 2 @ [1, 2, 3, 4], np.zeros(4), 100, np.random.default_rng(0)
    )
    assert found == pytest.approx(bottom, abs=0.02)


def test_a_population_meets_common_random_numbers(sprint):
    costs = episodes.in_process(sprint, np.random.default_rng(0))
    first, second = costs(np.array([START] * 8)), costs(np.array([START] * 8))
    assert np.ptp(first) < 1e-4 < abs(first[0] - second[0])


def test_policy_gradient_improves_the_hand_set_gains(soccer):
    *_, tuned = guesses("policy-gradient", soccer, START, 10, np.random.default_rng(0))
    before, after = (run_races(LineFollower(gains), [soccer], 20) for gains in (START, tuned))
    assert after.complete.all()
    assert after.time_s.mean() < before.time_s[before.complete].mean()


def test_the_shipped_line_followers_lap_soccer_field_by_themselves(soccer):
    tuned = run_races(load_controller("pd"), [soccer], 500).statistics()
    assert tuned["time_s_mean"] < 10.382
    assert tuned["clean"] >= 490
    assert tuned["policy_share"] > 0.99
    assert run_races(load_controller("bang-bang"), [soccer], 50).clean.all()


def test_on_steep_tracks_pd_finishes_with_the_help_of_recovery():
    tracks = list(map(load_track, BUILTIN))
    assert run_races(load_controller("pd"), tracks, 10, recovery=True).finished.all()


@pytest.mark.parametrize("init", ["bang-bang", "sl", "hjb"])
def test_pd_starts_only_from_pd(init, tmp_path):
    with pytest.raises(InputError, match=f"pd checkpoint, not from {init}"):
        train(TrainOptions("pd", tmp_path / "run", init=init, iterations=1))
    assert not (tmp_path / "run").exists()


def test_a_search_that_is_cut_short_is_not_complete(sprint, tmp_path):
    run = TrainOptions("pd", tmp_path, track=sprint, init="pd", iterations=2, minutes=1e-9)
    assert not load_checkpoint(train(run)).header.complete


def test_on_a_simulator_gains_that_only_hover_pay_for_every_gate(sprint):
    long_way = replace(sprint, gates=(sprint.gates[0], Gate((0, 60, -1))))
    with api.mock(long_way, lockstep=True) as sim, closing(Client(sim.endpoint)) as client:
        costs = episodes.on_simulator(client, open_level(client, long_way))
        [cost] = costs(np.zeros((1, len(START))))
    assert cost == pytest.approx((long_way.length_m + 40) / 6 + 2 * 3 + 15)


def test_with_sim_the_episodes_are_races_there(sprint, tmp_path, monkeypatch):
    monkeypatch.setattr("offline.training.search.optimisers.POPULATION", 4)
    world = World(sprint, ADRL_DRONE, Options(lockstep=True, logs=tmp_path / "logs"))
    with closing(Lockstep(world)) as endpoint:
        monkeypatch.setattr(Address, "parse", {"the-mock": endpoint}.get)
        train(TrainOptions("pd", tmp_path / "run", track=sprint, iterations=1, sim="the-mock"))
        assert len(list((tmp_path / "logs").iterdir())) == 4
        assert world.race.referee.scores["passed"][0] >= 1


def test_train_pd_makes_a_checkpoint_that_flies(hjb_racer):
    trained = hjb_racer(
        "train", "pd", "--method", "finite-differences", "--iterations", 2, "--out", "run", "--json"
    )
    [row] = json.loads(
        hjb_racer("evaluate", "--policy", json.loads(trained.stdout)["checkpoint"], "--json").stdout
    )
    assert row["clean"] >= 190
    assert row["policy_share"] > 0.99
