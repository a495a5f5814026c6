"""Simulated seconds per second of the Gymnasium vector environment, for N drones that race."""

import sys
import time

import gymnasium as gym
import numpy as np

from offline.envs.batch_env import DECISION_S
from offline.envs.gymnasium_env import THRUST_SPAN
from policies.catalog import load_controller
from policies.observations.actions import in_action_axes, to_actions

STEPS = 600

drones = int(sys.argv[1])
rng = np.random.default_rng(0)
policy = load_controller("lookahead")
env = gym.make_vec("hjb_racer:HjbRacer-v0", drones)
env.reset(seed=0)
actions = []
for _ in range(STEPS):
    # The noise makes some drones crash, so that episodes end at all times.
    noise = rng.normal(0, 0.05, (drones, 3))
    view = env.unwrapped._env.view
    own = to_actions(in_action_axes(view, policy.thrust(view), False), policy.drone)
    actions.append((own + noise).astype("f4") / THRUST_SPAN)
    env.step(actions[-1])


def speed() -> float:
    """Replay the actions, and return the simulated seconds for each second that it took."""
    env.reset(seed=0)
    began = time.perf_counter()
    for action in actions:
        env.step(action)
    return drones * STEPS * DECISION_S / (time.perf_counter() - began)


print(np.median([speed() for _ in range(3)]))
