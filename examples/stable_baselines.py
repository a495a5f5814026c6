"""stable-baselines3 learns to race, for as many steps as the argument says.

Needs: pip install ".[gym]" stable-baselines3
"""

import sys

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor


class Batched(DummyVecEnv):
    """Our vector environment, under stable-baselines3's own interface."""

    def __init__(self, drones):
        super().__init__([lambda: gym.make("hjb_racer:HjbRacer-v0")] * drones)
        self.batch = gym.make_vec("hjb_racer:HjbRacer-v0", drones)

    def reset(self):
        return self.batch.reset(seed=0)[0]

    def step_wait(self):
        seen, rewards, terminated, truncated, info = self.batch.step(self.actions)
        infos = [{"TimeLimit.truncated": cut} for cut in truncated]
        for drone in np.flatnonzero(terminated | truncated):
            infos[drone]["terminal_observation"] = info["final_obs"][drone]
        return seen, rewards, terminated | truncated, infos


model = PPO(
    "MlpPolicy",
    VecMonitor(Batched(128)),
    n_steps=32,
    batch_size=1024,
    n_epochs=4,
    learning_rate=1e-3,
    policy_kwargs={"log_std_init": -2},
    seed=0,
)
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 600_000
for _ in range(10):
    model.learn(steps // 10, reset_num_timesteps=False)
    print(f"mean return {np.mean([episode['r'] for episode in model.ep_info_buffer]):.2f}")
