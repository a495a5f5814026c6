"""The Gymnasium environment: its options, its info, and how it fits Gymnasium's own wrappers."""

import copy
import pickle
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers
from stable_baselines3.common.env_util import make_vec_env

import hjb_racer as api
from offline.sim.conditions import NOMINAL
from offline.sim.races import run_races
from policies.agent import THRUST_SPAN
from policies.catalog import enter, load_controller
from tracks.base.errors import InputError
from tracks.base.settings import values_of
from tracks.files import save_track
from tracks.generator import random_tracks

NAME = "hjb_racer:HjbRacer-v0"
MAKERS = {
    "single": lambda **options: gym.make(NAME, **options),
    "vector": lambda **options: gym.make_vec(NAME, 40, **options),
}
each_kind = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
EXACT = values_of(NOMINAL)
RELEASED = load_controller(Path(__file__).parents[1] / "data" / "v1" / "lookahead.npz")
CLIMB = np.array([0, 0, -0.1], np.float32)


def racing(obs):
    return RELEASED.actions(obs) / THRUST_SPAN


def episode(env, act):
    """Return each step's observation, reward, termination, truncation and info."""
    steps = [env.step(act(env.reset(seed=0)[0]))]
    while not (steps[-1][2] or steps[-1][3]):
        steps.append(env.step(act(steps[-1][0])))
    return steps


@pytest.mark.parametrize(
    "options",
    [
        {"render_mode": "rgb_array"},
        {"actions": "rates", "observation": "gate_sequence_body", "conditions": "wide"},
        {"observation": "gate_context", "random_tracks": 5},
    ],
)
@pytest.mark.filterwarnings("error")
def test_it_passes_gymnasiums_checks_without_a_warning(options):
    env = gym.make(NAME, **options)
    check_env(env.unwrapped)
    assert env.action_space.shape == (4 if "actions" in options else 3,)


@pytest.mark.filterwarnings("error")
def test_stable_baselines_can_make_it_by_name_and_gets_its_pictures():
    env = make_vec_env(NAME, 2)
    assert len(env.reset()) == 2
    assert env.get_images()[1].shape == (320, 960, 3)


def test_a_picture_has_blue_sky_over_green_ground_and_follows_the_drone():
    env = gym.make(NAME, render_mode="rgb_array")
    obs, _ = env.reset(seed=0)
    first = env.render()
    assert first.dtype == np.uint8
    assert [first[0, 5].argmax(), first[-1, 5].argmax()] == [2, 1]
    for _ in range(20):
        obs = env.step(racing(obs))[0]
    assert (env.render() != first).mean() > 0.2
    plain = gym.make(NAME)
    plain.reset()
    assert plain.unwrapped.render() is None


def steer_by_rates(obs):
    """Climb, lean toward the gate, and yaw all the while. The last inputs are the body's axes."""
    wanted = 0.1 * obs[..., 17:20] - 0.4 * obs[..., 0:3] - [0, 0, 1]
    pitch = -np.sum(wanted * obs[..., 88:91], axis=-1)
    roll = np.sum(wanted * obs[..., 91:94], axis=-1)
    throttle = 0.2 - 0.3 * obs[..., 19] + obs[..., 2]
    return np.stack([roll, pitch, np.full_like(roll, 0.2), throttle], axis=-1)


@pytest.mark.parametrize(
    ("act", "interface", "drone"),
    [
        (racing, {}, None),
        (racing, {}, api.Drone(mass=0.9)),
        (
            lambda obs: load_controller("lookahead").actions(obs) / THRUST_SPAN,
            {"observation": "gate_context"},
            None,
        ),
        (steer_by_rates, {"actions": "rates", "observation": "gate_sequence_body"}, None),
    ],
    ids=["thrust", "another drone", "held rates", "rates"],
)
def test_an_agent_laps_in_a_race_exactly_as_in_the_environment(act, interface, drone, sprint):
    env = gym.make(NAME, track=sprint, conditions=EXACT, drone=drone, **interface)
    info = episode(env, act)[-1][-1]
    agent = enter(api.Agent(act, drone=drone, **interface)).controller
    results = run_races(agent, [sprint], 1, conditions=NOMINAL)
    assert info["is_success"]
    assert results.clean.all()
    assert info["lap_time_s"] == pytest.approx(results.time_s[0], abs=2e-3)


def test_an_agent_that_commands_rates_races_over_rpc_as_it_is_evaluated(sprint, tmp_path):
    agent = api.Agent(steer_by_rates, "rates", "gate_sequence_body")
    result = api.race(agent, sprint, lockstep=True, out=tmp_path)
    assert (result["clean"], result["policy_share"]) == (True, 1)
    assert result["time_s"] == pytest.approx(api.evaluate(agent, sprint)["time_s_mean"], rel=0.05)


def test_the_info_tells_the_state_the_gate_and_the_times(sprint):
    env = gym.make(NAME, track=sprint, conditions=EXACT)
    _, info = env.reset(seed=0)
    assert info["state"][:6].tolist() == [*sprint.start.position, 0, 0, 0]
    assert (info["gate"], info["time_s"], info["track"]) == (0, 0, 0)
    infos = [step[-1] for step in episode(env, racing)]
    gates = [info["gate"] for info in infos]
    assert sorted(set(gates)) == list(range(len(sprint.gates) + 1))
    past_first = infos[gates.index(1)]["state"][:3]
    assert np.linalg.norm(past_first - sprint.gates[0].position) < 1.2
    moved = infos[21]["state"][:3] - infos[19]["state"][:3]
    np.testing.assert_allclose(infos[20]["state"][3:6], moved / 0.084, atol=0.05)
    assert infos[-1]["time_s"] == pytest.approx(0.042 * len(infos))
    assert 0 <= infos[-1]["time_s"] - infos[-1]["lap_time_s"] < 0.042
    assert not any("lap_time_s" in info or info["is_success"] for info in infos[:-1])

    obs, info = env.reset()  # This one reuses the simulator, whose clock runs on.
    for _ in infos:
        obs, _, _, _, info = env.step(racing(obs))
    assert info["lap_time_s"] == pytest.approx(infos[-1]["lap_time_s"], abs=1e-4)


def test_the_reward_is_the_sum_of_the_parts_that_are_given(sprint):
    nothing = dict.fromkeys(("per_metre", "per_second", "per_gate", "finish", "graze"), 0)

    def total(act, **weights):
        env = gym.make(NAME, track=sprint, reward=nothing | weights)
        steps = episode(env, act)
        return sum(step[1] for step in steps), steps[-1][-1]

    assert total(racing, per_gate=2, finish=10)[0] == 2 * (len(sprint.gates) - 1) + 10
    earned, info = total(racing, per_second=-1)
    assert earned == pytest.approx(-info["time_s"])
    earned, info = total(lambda obs: [0.3, 0, -0.2 if obs[12] > 1 else 0.3], crash=-4)
    assert (earned, info["is_success"]) == (-4, False)
    assert "lap_time_s" not in info


def test_the_drone_and_the_conditions_are_those_that_fly():
    def climbed_m(**options):
        env = gym.make_vec(NAME, 64, actions="rates", **options)
        start = env.reset(seed=0)[1]["state"]
        for _ in range(10):
            info = env.step(np.tile([0, 0, 0, 1], (64, 1)))[-1]
        return start[:, 2] - info["state"][:, 2]

    light = api.Drone(mass=0.5, drag_scale=0)
    free_climb = 0.5 * (light.max_thrust / light.mass - 9.81) * 0.41**2
    np.testing.assert_allclose(climbed_m(drone=light, conditions=EXACT), free_climb, rtol=0.05)
    spreads = [
        climbed_m(conditions=EXACT | {"thrust_spread": spread}).std() for spread in (0, 0.02, 0.06)
    ]
    assert spreads[0] < 1e-6
    assert spreads[2] == pytest.approx(3 * spreads[1], rel=0.1)
    assert climbed_m(conditions="wide").std() > 1.3 * climbed_m().std()


def test_each_episode_draws_one_of_the_tracks(sprint, soccer):
    env = gym.make_vec(NAME, 200, track=[sprint, "Soccer_Field_Easy"], random_tracks=3)
    info = env.reset(seed=0)[1]
    tracks = env.unwrapped._options.tracks
    assert set(info["track"]) == {0, 1, 2, 3, 4}
    assert tracks[:2] == [sprint, soccer]
    pads = np.array([track.start.position for track in tracks])[info["track"]]
    np.testing.assert_allclose(info["state"][:, :3], pads, atol=0.101)
    assert not {track.gates for track in tracks} & {track.gates for track in random_tracks(50)}


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_the_vector_environment_resets_as_gymnasiums_own_does(mode, sprint):
    options = {"track": sprint, "conditions": EXACT, "max_episode_steps": 70}
    ours = gym.make_vec(NAME, 3, autoreset_mode=mode, **options)
    theirs = gym.make_vec(NAME, 3, "sync", {"autoreset_mode": mode}, **options)
    assert ours.metadata["autoreset_mode"] is mode
    obs = ours.reset(seed=0)[0]
    theirs.reset(seed=0)
    endings = np.zeros((2, 3), int)
    for _ in range(160):
        # The first finishes, the second runs out of steps, and the third crashes.
        crash = [0.3, 0, -0.2 if obs[2, 12] > 1 else 0.3]
        actions = np.array([racing(obs[0]), CLIMB, crash], np.float32)
        obs, reward, terminated, truncated, info = ours.step(actions)
        their_obs, their_reward, *their_flags, their_info = theirs.step(actions)
        np.testing.assert_allclose(obs, their_obs, atol=1e-3)
        np.testing.assert_allclose(reward, their_reward, atol=1e-3)
        np.testing.assert_equal([terminated, truncated], their_flags)
        assert_has_all(info, their_info)
        endings += [terminated, truncated]
        if mode is AutoresetMode.DISABLED and (ended := terminated | truncated).any():
            obs = ours.reset(options={"reset_mask": ended})[0]
            theirs.reset(options={"reset_mask": ended})
    assert (endings > 0).tolist() == [[True, False, True], [False, True, False]]


def assert_has_all(ours, theirs):
    for key in (key for key in theirs if not key.startswith("_")):
        mask = theirs[f"_{key}"]
        assert ours[f"_{key}"].tolist() == mask.tolist()
        if key == "final_info":
            assert_has_all(ours[key], theirs[key])
        elif key == "is_success" and "final_info" in theirs:
            assert ours[key].tolist() == theirs["final_info"][key].tolist()
        else:
            np.testing.assert_allclose(ours[key][mask], np.stack(theirs[key][mask]), atol=1e-3)


def test_without_autoreset_a_step_after_the_end_is_refused():
    env = gym.make_vec(NAME, 2, autoreset_mode="Disabled", max_episode_steps=1)
    env.reset(seed=0)
    assert env.step(np.zeros((2, 3)))[3].all()
    with pytest.raises(gym.error.ResetNeeded, match="reset_mask"):
        env.step(np.zeros((2, 3)))


@pytest.mark.filterwarnings("error")
def test_gymnasiums_vector_wrappers_work_on_it(sprint):
    env = gym.make_vec(NAME, 8, track=sprint, max_episode_steps=10)
    env = wrappers.RecordEpisodeStatistics(env)
    env = wrappers.NormalizeReward(wrappers.NormalizeObservation(wrappers.ClipAction(env)))
    env = wrappers.DictInfoToList(env)
    env.reset(seed=0)
    steps = [env.step(np.tile(CLIMB, (8, 1))) for _ in range(33)]
    assert [number for number, step in enumerate(steps, 1) if step[3].all()] == [10, 21, 32]
    assert [info["episode"]["l"] for info in steps[20][-1]] == [10] * 8
    assert steps[21][-1][3]["time_s"] == 0
    assert np.abs(np.mean([step[0] for step in steps[11:]], axis=(0, 1))).max() < 1


def test_a_drone_that_passes_no_gate_is_truncated_after_25_s(sprint):
    steps = episode(gym.make(NAME, track=replace(sprint, ceiling_z=None)), lambda obs: CLIMB)
    assert steps[-1][2:4] == (False, True)
    assert steps[-1][-1]["time_s"] == pytest.approx(25, abs=0.042)


@each_kind
@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"]
)
def test_a_copy_goes_on_as_the_original_does_through_several_episodes(make, clone, sprint):
    env = clone(make(track=sprint))

    def fly(env, obs, decisions):
        steps = []
        for _ in range(decisions):
            obs, reward, terminated, _, _ = env.step(racing(obs))
            steps.append((obs, reward, terminated))
            if terminated is True:  # A vector environment resets itself.
                obs, _ = env.reset()
        return steps

    obs = fly(env, env.reset(seed=0)[0], 10)[-1][0]
    twin = clone(env)
    original = fly(env, obs, 150)
    assert np.all(sum(terminated for _, _, terminated in original) >= 2)
    np.testing.assert_equal(fly(twin, obs, 150), original)


@each_kind
def test_a_step_before_reset_says_so(make):
    env = make().unwrapped
    with pytest.raises(gym.error.ResetNeeded, match=r"Call reset\(\)"):
        env.step(env.action_space.sample())
    with pytest.raises(InputError, match="no option 'track'"):
        env.reset(options={"track": "Split_S"})


@each_kind
def test_wrong_actions_are_refused_and_what_is_returned_is_the_callers_own(make):
    env = make().unwrapped
    _, info = env.reset(seed=0)
    twin = copy.deepcopy(env)
    still = np.zeros(env.action_space.shape)
    for wrong in (still[..., :2], still + np.nan, "up"):
        with pytest.raises(InputError, match="Actions must be numbers"):
            env.step(wrong)
    info["state"][:] = 7
    np.testing.assert_equal(env.step(still + np.inf), twin.step(still + 1))


@each_kind
def test_the_track_may_be_a_path(make, sprint, tmp_path):
    save_track(sprint, tmp_path / "sprint.json")
    from_file, _ = make(track=tmp_path / "sprint.json").reset(seed=0)
    np.testing.assert_allclose(from_file, make(track=sprint).reset(seed=0)[0], atol=1e-5)


@each_kind
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"track": 3}, "track is 3"),
        ({"track": []}, "list of tracks is empty"),
        ({"drone": 3}, "drone is 3"),
        ({"conditions": "windy"}, "Give one of standard, wide"),
        ({"conditions": {"wind": 2}}, "nearest is 'conditions.wind_m_s'"),
        ({"reward": {"crash": float("nan")}}, "reward.crash cannot be nan"),
        ({"reward": -1}, "Give a dict"),
        ({"actions": "motors"}, "Give one of thrust, rates"),
        ({"actions": "rates", "observation": "gate_context"}, "is mirrored"),
        ({"random_tracks": -1}, "random_tracks is -1"),
    ],
)
def test_a_wrong_option_is_named(make, options, message):
    with pytest.raises(InputError, match=message):
        make(**options)


@pytest.mark.parametrize("num_envs", [0, -1, 2.5, "4", None, True, 10**12])
def test_num_envs_must_be_a_count(num_envs):
    with pytest.raises(InputError, match="num_envs is"):
        gym.make_vec(NAME, num_envs)
