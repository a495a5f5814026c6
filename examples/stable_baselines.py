"""stable-baselines3 learns to race. The arguments are the number of steps, and the track.

Needs: pip install ".[gym]" stable-baselines3
"""

import sys

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecMonitor


class Batched(VecEnv):
    """This puts our vector environment behind stable-baselines3's own interface."""

    def __init__(self, drones, seed=0, **options):
        # stable-baselines3 expects a new episode to begin in the step that ends the last.
        name = "hjb_racer:HjbRacer-v0"
        self.batch = gym.make_vec(name, drones, autoreset_mode="SameStep", **options)
        self.first_seed = seed
        spaces = (self.batch.single_observation_space, self.batch.single_action_space)
        super().__init__(drones, *spaces)

    def reset(self):
        """Put every drone on its pad, and return the observations."""
        return self.batch.reset(seed=self.first_seed)[0]

    def step_async(self, actions):
        """Keep the actions for `step_wait`."""
        self.actions = actions

    def step_wait(self):
        """Step every drone, and return the observations, rewards, ends and infos."""
        obs, rewards, terminated, truncated, info = self.batch.step(self.actions)
        infos = [{}] * self.num_envs
        for drone in np.flatnonzero(terminated | truncated):
            last = info["final_obs"][drone]
            infos[drone] = {"terminal_observation": last, "TimeLimit.truncated": truncated[drone]}
        return obs, rewards, terminated | truncated, infos

    def get_attr(self, *_):
        """Return None for each drone, since there are no single environments to ask."""
        return [None] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = get_attr  # They are required, and never used.


if __name__ == "__main__":
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 600_000
    track = sys.argv[2] if len(sys.argv) > 2 else "Soccer_Field_Easy"
    model = PPO(
        "MlpPolicy",
        VecMonitor(Batched(128, track=track)),
        n_steps=32,
        batch_size=1024,
        n_epochs=4,
        learning_rate=1e-3,
        policy_kwargs={"log_std_init": -2},
        seed=0,
    )
    for _ in range(10):
        model.learn(steps // 10, reset_num_timesteps=False)
        print(f"mean return {np.mean([episode['r'] for episode in model.ep_info_buffer]):.2f}")
