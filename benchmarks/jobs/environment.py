"""Simulated seconds per second of the Gymnasium environment, for N drones that race.

One drone is the environment of `gym.make`, with the wrappers that it comes with. More are that of
`gym.make_vec`. Resets are timed too, and a step that only resets a drone counts as no flight.
"""

import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

from offline.envs.batch_env import DECISION_S
from policies.agent import THRUST_SPAN
from policies.catalog import load_controller

NAME = "hjb_racer:HjbRacer-v0"
NETWORK = Path(__file__).parents[2] / "tests" / "data" / "v1" / "lookahead.npz"
"""This network takes the environment's observation."""

drones = int(sys.argv[1])
steps = 20_000 if drones == 1 else 1000
env = gym.make(NAME) if drones == 1 else gym.make_vec(NAME, drones)


def step(action):
    """Return the observations after a step, and whether each episode ended in it."""
    obs, _, terminated, truncated, _ = env.step(action)
    if drones == 1 and (terminated or truncated):
        obs, _ = env.reset()
    return obs, terminated | truncated


rng = np.random.default_rng(0)
policy = load_controller(NETWORK)
obs, _ = env.reset(seed=0)
actions = []
endings = 0
for _ in range(steps):
    # The noise makes some drones crash, so that episodes end at all times.
    noisy = policy.actions(obs) + rng.normal(0, 0.05, env.action_space.shape)
    actions.append(noisy.astype("f4") / THRUST_SPAN)
    obs, ended = step(actions[-1])
    endings += np.sum(ended)
flown_s = (drones * steps - endings * (drones > 1)) * DECISION_S


def speed() -> float:
    """Replay the actions, and return the simulated seconds for each second that it took."""
    env.reset(seed=0)
    began = time.perf_counter()
    for action in actions:
        step(action)
    return flown_s / (time.perf_counter() - began)


print(np.median([speed() for _ in range(5)]))
