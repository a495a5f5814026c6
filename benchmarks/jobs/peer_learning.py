"""stable-baselines3's PPO on our environment, until it laps under the record. Takes a seed."""

import sys

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecNormalize

from benchmarks.record_watch import RecordWatch
from examples.stable_baselines import Batched
from offline.envs.gymnasium_env import THRUST_SPAN
from policies.observations.actions import DECISION_STEPS, to_thrust
from policies.observations.catalog import GATE_SEQUENCE


class Watched(BaseCallback):
    """It is also the noise-free policy, for the watch's races."""

    period, covers = DECISION_STEPS, staticmethod(GATE_SEQUENCE.covers)

    def thrust(self, view):
        actions, _ = self.model.predict(GATE_SEQUENCE.observe(view), deterministic=True)
        return to_thrust(view, actions * THRUST_SPAN)

    def _on_step(self) -> bool:
        return not watch.is_over(lambda: self)


seed, watch = int(sys.argv[1]), RecordWatch()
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
