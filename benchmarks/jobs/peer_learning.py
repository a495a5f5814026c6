"""stable-baselines3's PPO on our environment, until it laps under the record. It takes a seed."""

import sys

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecNormalize

from benchmarks.record_watch import RecordWatch
from examples.stable_baselines import Batched
from hjb_racer import Agent


class Watched(BaseCallback):
    """It stops the training once the watch says that it is over."""

    def _on_step(self) -> bool:
        return not watch.is_over(lambda: Agent(self._mean_actions))

    def _mean_actions(self, obs):
        return self.model.predict(obs, deterministic=True)[0]


seed = int(sys.argv[1])
watch = RecordWatch()
PPO(
    "MlpPolicy",
    VecNormalize(Batched(128, seed), norm_obs=False, gamma=0.97),
    learning_rate=3e-3,
    n_steps=16,
    batch_size=512,
    n_epochs=2,
    gamma=0.97,
    gae_lambda=0.85,
    policy_kwargs={"log_std_init": -2, "activation_fn": torch.nn.ReLU},
    seed=seed,
).learn(10**9, Watched())
watch.print_result()
