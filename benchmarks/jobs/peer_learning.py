"""stable-baselines3's PPO on our environment, until it laps under the record. It takes a seed."""

import sys

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecNormalize

from benchmarks.record_watch import RecordWatch
from examples.stable_baselines import Batched
from offline.envs.gymnasium_env import THRUST_SPAN
from policies.controller import ThrustPolicy
from policies.observations.actions import DECISION_STEPS, to_thrust
from policies.observations.catalog import GATE_SEQUENCE


class MeanAction(ThrustPolicy):
    """The model's policy without its noise, for the watch's races."""

    period = DECISION_STEPS

    def __init__(self, model):
        self._model = model

    def thrust(self, view):
        """Return the thrusts that the model's mean actions ask for."""
        actions, _ = self._model.predict(GATE_SEQUENCE.observe(view), deterministic=True)
        return to_thrust(view, actions * THRUST_SPAN, in_leg_axes=False)


class Watched(BaseCallback):
    """It stops the training once the watch says that it is over."""

    def _on_step(self) -> bool:
        return not watch.is_over(lambda: MeanAction(self.model))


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
