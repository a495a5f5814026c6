"""stable-baselines3 learns to command body rates. Then its saved agent is evaluated, and raced.

Needs: pip install ".[gym]" stable-baselines3
Run it, which writes agent.zip. Then: hjb-racer race --policy examples/own_agent.py:Saved
The arguments are the number of steps, and the track.
"""

import sys

import gymnasium as gym
import torch
from stable_baselines import Batched
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import hjb_racer

INTERFACE = {"actions": "rates", "observation": "gate_sequence_body"}
"""The environment and the agent must be given the same."""


class Saved(hjb_racer.Agent):
    """The agent in agent.zip, which flies its mean action."""

    def __init__(self) -> None:
        self.model = PPO.load("agent.zip", device="cpu")
        super().__init__(self.act, **INTERFACE)

    def act(self, obs):
        """Return an action for each observation."""
        return self.model.predict(obs, deterministic=True)[0]


def train(steps: int, track: str) -> None:
    """Train PPO on the track, and save it."""
    PPO(
        "MlpPolicy",
        VecNormalize(Batched(128, track=track, **INTERFACE), norm_obs=False, gamma=0.97),
        learning_rate=lambda remaining: 3e-3 * remaining,
        n_steps=32,
        batch_size=1024,
        n_epochs=3,
        gamma=0.97,
        gae_lambda=0.85,
        policy_kwargs={"log_std_init": -1.5, "activation_fn": torch.nn.ReLU},
        seed=0,
        device="cpu",
    ).learn(steps).save("agent.zip")


def laps_in_environment(agent: Saved, track: str, episodes: int) -> list[float]:
    """Return the lap time of each episode that succeeded."""
    env = gym.make("hjb_racer:HjbRacer-v0", track=track, **INTERFACE)
    laps = []
    for seed in range(episodes):
        obs, info = env.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            obs, _, terminated, truncated, info = env.step(agent.act(obs))
        laps += [info["lap_time_s"]] if info["is_success"] else []
    return laps


if __name__ == "__main__":
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1_500_000
    track = sys.argv[2] if len(sys.argv) > 2 else "Soccer_Field_Easy"
    train(steps, track)
    laps = laps_in_environment(Saved(), track, 50)
    print(f"environment: {sum(laps) / max(len(laps), 1):.2f} s, {len(laps)} of 50 clean")
    row = hjb_racer.evaluate(Saved(), track, races=50)
    print(f"evaluate: {row['time_s_mean'] or 0:.2f} s, {row['clean']} of 50 clean")
