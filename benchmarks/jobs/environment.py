"""Simulated seconds per second of the Gymnasium vector environment, for N drones that race."""

import sys
import time

import gymnasium as gym
import numpy as np

from offline.envs.batch_env import DECISION_S
from offline.envs.gymnasium_env import THRUST_SPAN
from policies.catalog import load_controller

STEPS = 600

drones, rng, pilot = int(sys.argv[1]), np.random.default_rng(0), load_controller("lookahead")
env = gym.make_vec("hjb_racer:HjbRacer-v0", drones)
(seen, _), actions = env.reset(seed=0), []
for _ in range(STEPS):  # with noise, so that some crash and episodes end at all times
    actions.append(
        (pilot.actions(seen) + rng.normal(0, 0.05, (drones, 3))).astype("f4") / THRUST_SPAN
    )
    seen = env.step(actions[-1])[0]


def speed() -> float:
    env.reset(seed=0)
    began = time.perf_counter()
    for action in actions:
        env.step(action)
    return drones * STEPS * DECISION_S / (time.perf_counter() - began)


print(np.median([speed() for _ in range(3)]))
