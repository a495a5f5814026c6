import json
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import hjb_racer as api
from policies.catalog import SHIPPED
from tracks.files import BUILTIN

EXAMPLES = Path(__file__).parents[1] / "examples"


def example(name, *args):
    return subprocess.check_output(
        [sys.executable, EXAMPLES / name, *args], text=True, timeout=300
    ).splitlines()


@pytest.mark.parametrize("actions", ["thrust", "rates"])
def test_the_environment_passes_gymnasiums_checks(actions):
    env = gym.make("hjb_racer:HjbRacer-v0", actions=actions)
    check_env(env.unwrapped)
    assert env.action_space.shape == ({"thrust": 3, "rates": 4}[actions],)


def test_the_shipped_network_finishes_the_vector_environment():
    env, policy = gym.make_vec("hjb_racer:HjbRacer-v0", 8), api.load_policy("lookahead").policy
    seen, finishes = env.reset(seed=0)[0], np.zeros(8)
    for _ in range(300):
        seen, _, _, _, info = env.step(policy.actions(seen) / 1.6)
        finishes += info.get("is_success", 0)
    assert finishes.tolist() == [1] * 8


def test_the_own_policy_example_races():
    assert [line.split(", ")[1] for line in example("own_policy.py")] == ["50 of 50 clean"] * 2


def test_stable_baselines_learns():
    returns = [float(line.split()[-1]) for line in example("stable_baselines.py", "400000")]
    assert returns[0] < 1 < 5 < returns[-1]  # a whole lap is worth about 16


def test_a_policy_file_may_be_named_policies_py(hjb_racer, tmp_path):
    shutil.copy(EXAMPLES / "own_policy.py", tmp_path / "policies.py")
    [row] = json.loads(
        hjb_racer("evaluate", "--policy", "policies.py:Chaser", "--races", 2, "--json").stdout
    )
    assert (row["clean"], row["policy_share"]) == (2, 1)
    assert "no class Missing" in hjb_racer("race", "--policy", "policies.py:Missing").stderr


def test_race_takes_objects_and_a_wrong_shape_is_explained(sprint, tmp_path):
    class Flat:
        def thrust(self, view):
            return [0, 0, -10]

    assert api.race(api.load_policy("sl"), sprint, out=tmp_path)["clean"]
    with pytest.raises(api.RacerError, match=r"Flat.thrust must return .* \(5, 3\)"):
        api.evaluate(Flat(), races=5)


def test_paths_are_taken_and_bad_arguments_are_refused():
    assert api.evaluate(SHIPPED["sl"], BUILTIN["Soccer_Field_Easy"], races=2)["finished"] == 2
    for call in (lambda: api.evaluate(races=0), lambda: api.evaluate(3), lambda: api.Drone(mass=0)):
        with pytest.raises(api.RacerError):
            call()
