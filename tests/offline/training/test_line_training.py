"""Cloning the racing line, the pathwise gradient, and the tracks that both train on."""

from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from offline.envs.batch_env import BatchEnv
from offline.envs.race_cost import Prices, cost_slopes
from offline.envs.race_task import FROM_PADS, RaceTask
from offline.sim.conditions import NOMINAL, STANDARD, WIDE
from offline.sim.link import LocalLink
from offline.sim.races import run_races
from offline.training.options import TrainOptions
from offline.training.rl.imitation import Imitation, imitate, plan_lines
from offline.training.rl.networks import Actor
from offline.training.rl.pathwise import Pathwise, PathwiseSettings
from offline.training.rl.policy_gradient import Trainer
from offline.training.rl.recipes import SPECIALIST
from offline.training.rl.track_pools import general_pool, specialist_pool
from offline.training.runner import train
from policies.belief import Belief
from policies.catalog import find_checkpoint, load_controller
from policies.checkpoint import load_checkpoint
from policies.control.supervisor import Aids
from policies.drone import ADRL_DRONE, Drone
from policies.observations.catalog import GATE_CONTEXT, RACE_OBSERVATIONS
from policies.racing_line.margins import SAFE
from policies.state import at_rest
from racer.loop import fly
from tests.small_training import FEW_LINES, SHORT_FLIGHTS, SMALL_LOOKAHEAD
from tracks.base.errors import InputError
from tracks.courses import pack
from tracks.files import load_track
from tracks.generator import random_tracks
from tracks.track import Gate, Start, Track, upright

RELEASED = str(Path(__file__).parents[2] / "data" / "v1" / "lookahead.npz")
BEND = Track(
    "bend",
    Start((0, 0, 0), 90),
    (Gate((0, 6, -1), upright(0, 1)), Gate((3, 15, -1), upright(1, 2))),
)


def actor_of(name):
    return Actor.from_checkpoint(find_checkpoint(name), RACE_OBSERVATIONS, ADRL_DRONE)


def env_for(actor, track, conditions=NOMINAL, drone=ADRL_DRONE):
    task = RaceTask([track], 32, SPECIALIST.reward, conditions, FROM_PADS, actor.observation)
    env = BatchEnv(task, 32, np.random.default_rng(0), drone)
    env.ages_s[:] = 0
    return env


def lap_s(policy, track):
    link = LocalLink(pack([track]), np.random.default_rng(0), conditions=NOMINAL)
    return fly(link, policy, aids=Aids.NONE).time_s[0]


@pytest.mark.parametrize("name", ["lookahead", RELEASED], ids=["held rates", "held thrust"])
def test_training_flies_a_network_as_a_race_does(name):
    actor = actor_of(name)
    env = env_for(actor, BEND)
    flown = []
    for _ in range(40):
        env.step(actor.policy().actions(env.observe()))
        flown.append(env.link.sim.get("pos")[0])
    raced = []
    link = LocalLink(pack([BEND]), np.random.default_rng(0), conditions=NOMINAL)
    fly(link, actor.policy(), watch=lambda step: raced.append(step.reading.states["pos"][0]))
    np.testing.assert_allclose(flown, raced[2:82:2], atol=2e-3)


@pytest.mark.parametrize("name", ["lookahead", RELEASED], ids=["held rates", "held thrust"])
def test_the_pathwise_gradient_predicts_what_the_referee_then_times(name):
    actor = actor_of(name)
    # With one gate, the nudge below keeps its axes all the way.
    track = replace(BEND, gates=BEND.gates[1:])
    env = env_for(actor, track)
    pathwise = Pathwise(actor, env, PathwiseSettings(32, 1, Prices(0.1, 0, 0), 1e3), 100)
    ends = []
    for t in range(100):
        inputs = env.observe()
        ends.append(pathwise.step(t, inputs, actor.policy().actions(inputs)).result.succeeded[0])
    predicted = pathwise.gradients()[0, : ends.index(True) + 1].sum(axis=0)

    measured = []
    for nudge in 0.01 * np.eye(3, dtype=np.float32):
        policy = actor.policy()
        *hidden, (weight, bias) = policy.layers
        nudged = (replace(policy, layers=(*hidden, (weight, bias + n))) for n in (nudge, -nudge))
        more, less = (lap_s(one, track) for one in nudged)
        measured.append((more - less) / 0.02)
    assert np.linalg.norm(measured) > 0.03
    assert np.linalg.norm(predicted - measured) < 0.35 * np.linalg.norm(measured)


@pytest.mark.parametrize(
    ("across_m", "graze", "aim"),
    [(0.0, 0, 0), (0.45, 1, 1), (-0.45, -1, -1), (1.5, -1, 1), (4.0, 0, 0)],
)
def test_the_price_leads_off_a_frame_and_a_near_miss_back_into_the_opening(across_m, graze, aim):
    start, end = (at_rest(np.array([[across_m, y, -1]])) for y in (5.8, 6.2))
    end["vel"] = (0, 10, 0)
    view = Belief(pack([BEND]), ADRL_DRONE).view(start, np.zeros(1, np.int32))
    for prices, sign in ((Prices(0.3, 1.0, 0.0), graze), (Prices(0.3, 0.0, 1.0), aim)):
        [slopes] = cost_slopes(prices, view, end, np.zeros(1, bool))
        assert np.sign((slopes["start"] + slopes["end"]).round(5)).tolist() == [sign, 0, 0]
    assert slopes["clock"] == pytest.approx([0, -0.1 * (abs(across_m) < 0.8), 0], abs=1e-6)


def test_nothing_is_carried_back_through_a_drone_that_stands_on_its_pad():
    actor = actor_of("lookahead")
    env = env_for(actor, BEND)
    pathwise = Pathwise(actor, env, PathwiseSettings(32, 1, Prices(0.1, 0, 0), 1e3), 100)
    for t in range(100):
        inputs = env.observe()
        actions = actor.policy().actions(inputs)
        if t <= 3:  # It waits, and then lifts off with less than full thrust.
            actions[:] = (0, 0, 0.2 if t < 3 else -0.2)
        pathwise.step(t, inputs, actions)
    gradients = pathwise.gradients()[0]
    assert not gradients[:3].any()
    assert gradients[3, 2] > 0  # Less upward thrust costs time.


def test_each_episode_draws_its_wind_afresh_about_the_drones_own():
    env = env_for(actor_of("lookahead"), BEND, WIDE, Drone(wind=(3, 0, 0)))
    for _ in range(100):
        env.restart(np.arange(32))
    gusts = np.linalg.norm(env.link.sim.get("wind") - (3, 0, 0), axis=1)
    assert 1.5 < gusts.max() <= WIDE.wind_m_s


def test_staggered_drones_are_spread_over_the_whole_of_a_long_race():
    track = load_track("Qualifier_Tier_1")
    actor = actor_of("lookahead")
    task = RaceTask([track], 256, SPECIALIST.reward, STANDARD, FROM_PADS, actor.observation)
    trainer = Trainer(actor, task, SPECIALIST.optimiser, np.random.default_rng(0))
    trainer.stagger(track.length_m)
    assert len(set(trainer.env.referee.scores["next_gate"])) >= len(track.gates) - 1


def test_a_saved_state_whose_networks_have_other_shapes_is_refused(tmp_path):
    options = TrainOptions(
        "lookahead", tmp_path, track=BEND, iterations=1, resume=True, changes=SMALL_LOOKAHEAD
    )
    train(options)
    state = torch.load(tmp_path / "lookahead.resume")
    state["actor"] = actor_of(RELEASED).state_dict()
    del state["gates"]
    torch.save(state, tmp_path / "lookahead.resume")
    with pytest.raises(InputError, match="another release"):
        train(options)


def test_a_random_network_learns_to_fly_from_the_line_alone():
    torch.manual_seed(0)
    actor = Actor(GATE_CONTEXT, (64, 64), learns_variance=False)
    settings = Imitation(1, SAFE, rounds=6, races=32, steps=100, batch=256, learning_rate=1e-2)
    [line] = plan_lines([BEND], settings, ADRL_DRONE)
    deque(imitate(actor, [line], settings, STANDARD, np.random.default_rng(0)), maxlen=0)
    results = run_races(actor.policy(), [BEND], 50)
    assert results.clean.all()
    assert results.time_s.mean() == pytest.approx(line.gate_times_s[-1], rel=0.05)


def test_a_released_network_is_tuned_with_its_own_inputs_and_gets_quicker(tmp_path):
    changes = SHORT_FLIGHTS | {
        "optimiser.minibatch": 512,
        "imitation.lines": 2,
        "imitation.races": 32,
        "imitation.steps": 60,
    }
    options = TrainOptions(
        "lookahead", tmp_path, track=BEND, init=RELEASED, iterations=8, changes=changes
    )
    tuned = load_checkpoint(train(options))
    assert (tuned.header.observes, tuned.header.both_pads) == ("gate_sequence", True)
    assert lap_s(tuned.policy(), BEND) < 0.98 * lap_s(load_controller(RELEASED), BEND)


@pytest.mark.parametrize("init", [None, "hjb"])
def test_a_general_network_starts_from_lines_or_from_a_table(tmp_path, init):
    changes = SHORT_FLIGHTS | ({"cloning.iterations": 3} if init else FEW_LINES)
    options = TrainOptions("lookahead", tmp_path, init=init, iterations=1, changes=changes)
    header = load_checkpoint(train(options)).header
    assert header.observes == ("gate_sequence" if init else "gate_context")
    assert header.complete


def test_a_track_that_no_line_fits_is_still_tuned(tmp_path, caplog):
    caplog.set_level("INFO", "hjb_racer")
    above = Gate((0, 6, -4), upright(0, -1))
    narrow = replace(BEND, gates=(BEND.gates[0], above), corridor_m=0.1)
    train(TrainOptions("lookahead", tmp_path, track=narrow, iterations=1, changes=SMALL_LOOKAHEAD))
    assert "No racing line fits, so there is none to clone." in caplog.messages


def test_a_specialist_trains_from_both_pads_unless_a_gate_stands_on_the_second():
    def pads(track):
        return {round(variant.start.position[0], 3) for variant in specialist_pool(track, 0)}

    assert [specialist_pool(BEND, seed)[0] for seed in range(10)] == [BEND] * 10
    assert pads(BEND) == {0, -1.5}
    blocked = replace(BEND, gates=(*BEND.gates, Gate((-2.6, 0, 0), upright(0, -1))))
    assert pads(blocked) == {0}


def test_the_general_pool_has_laps_and_knots_and_no_track_that_is_evaluated():
    pool = general_pool(100, 0)
    legs = [np.linalg.norm(np.diff([g.position for g in t.gates], axis=0), axis=1) for t in pool]
    assert sum(track.laps > 1 for track in pool) >= 4
    assert sum((lengths < 5).sum() >= 3 for lengths in legs) >= 8
    assert not {track.gates for track in pool} & {track.gates for track in random_tracks(100)}
