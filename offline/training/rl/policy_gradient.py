"""The one policy-gradient trainer. With a critic and clipping it is PPO; without, REINFORCE."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from offline.envs.batch_env import BatchEnv, Connect, Task
from offline.training.rl import ranks
from offline.training.rl.networks import Actor, Layers
from offline.training.rl.optimiser import MuonAdam
from tracks.base.errors import RacerError


@dataclass(frozen=True)
class Settings:
    iterations: int
    drones: int = 1024
    horizon: int = 32
    """Decisions that each drone makes in an iteration."""
    epochs: int = 1
    minibatch: int = 2048
    learning_rate: float = 3e-4
    """It falls in a straight line to nothing."""
    discount: float = 0.99
    gae_lambda: float = 0.9
    clip: float = 0.2
    """PPO's bound on the probability ratio. Infinite: none."""
    critic_widths: tuple[int, ...] = (64, 64)
    """Empty: no critic."""
    critic_learning_rate: float = 2e-3
    warm_up: int = 10
    """Iterations in which only the critic learns, so that its first guesses spoil nothing."""
    noise: tuple[float, float] = (0.1, 0.1)
    """At the first and the last iteration, for an actor that does not learn its own."""
    noise_correlation: float = 0.0
    """How much of one action's noise carries over to the next. Noise that jumps keeps the mixer
    saturated, so the policy would train on a weaker drone than the one that it races."""

    @property
    def own_drones(self) -> int:
        """This rank's share."""
        return math.ceil(self.drones / ranks.count())

    def for_run(self, iterations: int | None, learning_rate: float | None) -> "Settings":
        """With the user's choices, where there are any."""
        return replace(
            self,
            iterations=iterations or self.iterations,
            warm_up=min(self.warm_up, (iterations or self.iterations) // 4),
            learning_rate=learning_rate or self.learning_rate,
        )


class Batch(NamedTuple):
    """One row for each drone, holding its decisions in order."""

    inputs: Tensor
    actions: Tensor
    first_noise: Tensor
    """The noise on the action before the first."""
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor


class Report(NamedTuple):
    success_rate: float
    """Of the episodes that ended in this iteration, exploration noise and all."""
    mean_reward: float


_VALUE_SCALE = 5.0
"""The critic's output is in units of a typical return."""


def advantages_of(rewards: Tensor, values: Tensor, ended: Tensor, settings: Settings) -> Tensor:
    """Generalised advantage estimates, (T, N). `values` has a row more, for after the end."""
    advantages, running = torch.empty_like(rewards), torch.zeros(rewards.shape[1])
    for t in reversed(range(len(rewards))):
        future = settings.discount * ~ended[t]
        surprise = rewards[t] + future * values[t + 1] - values[t]
        advantages[t] = running = surprise + future * settings.gae_lambda * running
    return advantages


def _log_prob(fresh_noise: Tensor, spread: Tensor) -> Tensor:
    """Less a constant."""
    return (-0.5 * (fresh_noise / spread) ** 2 - spread.log()).sum(-1)


class Trainer:
    """Improves `actor` in place, one `iterate` at a time."""

    def __init__(
        self,
        actor: Actor,
        task: Task,
        settings: Settings,
        rng: np.random.Generator,
        connect: Connect | None = None,
    ) -> None:
        self.actor, self.settings, self.iteration = actor, settings, 0
        self._rng, widths = rng.spawn(ranks.count())[ranks.rank()], settings.critic_widths
        self.env = BatchEnv(task, settings.own_drones, self._rng, actor.drone, connect)
        self._noise = torch.zeros(settings.own_drones, 3)
        self._critic = Layers(task.observation.size, *widths, 1) if widths else Layers()
        networks = [network for network in (actor, self._critic) if list(network.parameters())]
        for network in networks:
            network.load_state_dict(ranks.from_first(network.state_dict))
        self._optimisers = [MuonAdam(network, shared=True) for network in networks]

    @property
    def progress(self) -> float:
        return self.iteration / self.settings.iterations

    def iterate(self) -> Report:
        settings, (first, last) = self.settings, self.settings.noise
        self.actor.noise = first * (last / first) ** self.progress
        batch, report = self._collect()
        for _ in range(settings.epochs):
            order = torch.from_numpy(self._rng.permutation(len(batch.inputs)))
            for rows in order.tensor_split(
                max(settings.drones * settings.horizon // settings.minibatch, 1)
            ):
                self._learn(Batch(*(column.index_select(0, rows) for column in batch)))
        if not all(weights.isfinite().all() for weights in self.actor.parameters()):
            raise RacerError(
                f"Training diverged at iteration {self.iteration}. The last good checkpoint is "
                "kept; try another --seed."
            )
        self.iteration += 1
        self.env.task.review(report.success_rate, self.progress)
        return report

    def value(self, inputs: Tensor) -> Tensor:
        if not self._critic:
            return torch.zeros(inputs.shape[:-1])
        values: Tensor = self._critic(inputs).squeeze(-1) * _VALUE_SCALE
        return values

    @torch.no_grad()
    def _collect(self) -> tuple[Batch, Report]:
        settings, observation = self.settings, self.actor.observation
        shape = (settings.own_drones, settings.horizon)
        inputs, actions = torch.empty(*shape, observation.size), torch.empty(*shape, 3)
        fresh = torch.from_numpy(self._rng.standard_normal((*shape, 3), np.float32))
        spreads, values = torch.empty(*shape, 3), torch.empty(shape[0], shape[1] + 1)
        rewards, ended = np.empty(shape, np.float32), np.empty(shape, bool)
        first_noise, successes, earned = self._noise.clone(), 0, 0.0
        for t in range(settings.horizon):
            inputs[:, t] = seen = torch.from_numpy(self.env.observe())
            (mean, spread), values[:, t] = self.actor(seen), self.value(seen)
            self._noise = settings.noise_correlation * self._noise + fresh[:, t].mul_(spread)
            actions[:, t], spreads[:, t] = (action := mean + self._noise), spread
            verdict, truncated, over, last_view = self.env.step(action.numpy())
            rewards[:, t], ended[:, t] = (
                verdict.reward,
                verdict.succeeded | verdict.failed | truncated,
            )
            if truncated.any():
                last = observation.observe(last_view.take(np.flatnonzero(truncated[over])))
                rewards[truncated, t] += (
                    settings.discount * self.value(torch.from_numpy(last)).numpy()
                )
            successes, earned = successes + verdict.succeeded.sum(), earned + verdict.reward.mean()
        values[:, -1] = self.value(torch.from_numpy(self.env.observe()))

        advantages = advantages_of(
            torch.tensor(rewards.T), values.T, torch.tensor(ended.T), settings
        ).T
        scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        batch = Batch(
            inputs,
            actions,
            first_noise,
            _log_prob(fresh, spreads),
            scaled,
            advantages + values[:, :-1],
        )
        totals = ranks.average(torch.tensor([successes, ended.sum(), earned / settings.horizon]))
        return batch, Report(float(totals[0] / totals[1].clamp(min=1e-6)), float(totals[2]))

    def _learn(self, batch: Batch) -> None:
        settings = self.settings
        if self._critic:
            error = (self.value(batch.inputs) - batch.returns).square().mean()
            self._optimisers[1].step(
                error, settings.critic_learning_rate * (1 - 0.9 * self.progress)
            )
            if self.iteration < settings.warm_up:
                return
        mean, spread = self.actor(batch.inputs)
        noise = batch.actions - mean
        noise_before = torch.cat([batch.first_noise[:, None], noise[:, :-1]], dim=1)
        fresh = noise - settings.noise_correlation * noise_before
        ratio = (_log_prob(fresh, spread) - batch.log_probs).exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        gain = torch.minimum(ratio * batch.advantages, clipped * batch.advantages).mean()
        self._optimisers[0].step(-gain, settings.learning_rate * (1 - self.progress))

    def state_dict(self) -> dict[str, Any]:
        """All that the next iteration depends on, on every rank."""
        own = {
            "noise": self._noise,
            "rng": self._rng.bit_generator.state,
            "env": [torch.from_numpy(array.view(np.uint8)) for array in self.env.state()],
        }
        return {
            "iteration": self.iteration,
            "actor": self.actor.state_dict(),
            "critic": self._critic.state_dict(),
            "descents": [descent.memory for descent in self._optimisers],
            "ranks": ranks.from_each(own),
            "layout": self._layout(),
        }

    def _layout(self) -> str:
        """Describe the arrays of the episodes, which are saved as raw bytes."""
        return str([(array.dtype.descr, array.shape) for array in self.env.state()])

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """If the ranks or the episodes' layout differ from the saved ones, episodes begin anew."""
        self.iteration = state["iteration"]
        self.actor.load_state_dict(state["actor"])
        self._critic.load_state_dict(state["critic"])
        for descent, saved in zip(self._optimisers, state["descents"], strict=True):
            descent.memory = saved
        if len(state["ranks"]) == ranks.count() and state.get("layout") == self._layout():
            own = state["ranks"][ranks.rank()]
            self._noise, self._rng.bit_generator.state = own["noise"], own["rng"]
            for array, saved in zip(self.env.state(), own["env"], strict=True):
                array.view(np.uint8)[:] = saved.numpy()
        else:
            self.env.task.review(0.0, self.progress)
