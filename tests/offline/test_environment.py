import copy
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.env_util import make_vec_env

from policies.catalog import load_controller
from tracks.base.errors import InputError
from tracks.files import save_track

NAME = "hjb_racer:HjbRacer-v0"
MAKERS = {
    "single": lambda **options: gym.make(NAME, **options),
    "vector": lambda **options: gym.make_vec(NAME, 40, **options),
}
each_kind = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


@each_kind
def test_render_mode_may_be_none(make):
    env = make(render_mode=None)
    assert env.reset(seed=0)[0] in env.observation_space
    assert env.render_mode is None


def test_stable_baselines_can_make_it_by_name_though_it_asks_for_pictures():
    with pytest.warns(UserWarning, match="render"):
        assert len(make_vec_env(NAME, 2).reset()) == 2


@each_kind
@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"]
)
def test_a_copy_goes_on_as_the_original_does_through_several_episodes(make, clone, sprint):
    policy = load_controller(Path(__file__).parents[1] / "data" / "v1" / "lookahead.npz")
    env = clone(make(track=sprint))

    def fly(env, obs, decisions):
        steps = []
        for _ in range(decisions):
            obs, reward, terminated, _, _ = env.step(policy.actions(obs) / 1.6)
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


@each_kind
def test_the_track_may_be_a_path_and_not_a_number(make, sprint, tmp_path):
    save_track(sprint, tmp_path / "sprint.json")
    from_file, _ = make(track=tmp_path / "sprint.json").reset(seed=0)
    np.testing.assert_allclose(from_file, make(track=sprint).reset(seed=0)[0], atol=1e-5)
    with pytest.raises(InputError, match="track is 3"):
        make(track=3)


@pytest.mark.parametrize("num_envs", [0, -1, 2.5, "4", None, True, 10**12])
def test_num_envs_must_be_a_count(num_envs):
    with pytest.raises(InputError, match="num_envs is"):
        gym.make_vec(NAME, num_envs)
