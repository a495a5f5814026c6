"""The vector environment under Gymnasium's own wrappers, on random tracks in wide conditions.

Needs: pip install ".[gym,pictures]"
"""

import gymnasium as gym
import numpy as np
from gymnasium.wrappers.vector import NormalizeObservation, RecordEpisodeStatistics

import hjb_racer

env = gym.make_vec(
    "hjb_racer:HjbRacer-v0",
    16,
    random_tracks=100,
    drone=hjb_racer.Drone(mass=0.9),
    conditions="wide",
    reward={"crash": -1.0},
    max_episode_steps=50,
    render_mode="rgb_array",
)
env = RecordEpisodeStatistics(NormalizeObservation(env))
env.action_space.seed(0)
obs, info = env.reset(seed=0)
for _ in range(200):
    obs, reward, terminated, truncated, info = env.step(0.1 * env.action_space.sample())

print(f"{env.episode_count} episodes, with a mean return of {np.mean(env.return_queue):.2f}")
print(f"Drone 0 is at {info['state'][0, :3]} on track {info['track'][0]}")
print(f"Its picture has the shape {env.render()[0].shape}")
