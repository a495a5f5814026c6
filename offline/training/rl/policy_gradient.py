"""The one policy-gradient trainer. With a critic and clipping it is PPO; without, REINFORCE.

On whole races it can add the gradient of `offline.training.rl.pathwise` to its own estimate.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from offline.envs.batch_env import DECISION_S, HIDDEN_CONDITIONS, BatchEnv, Connect, Task
from offline.training.rl import ranks
from offline.training.rl.networks import Actor, Layers
from offline.training.rl.optimiser import MuonAdam
from offline.training.rl.pathwise import Pathwise
from offline.training.rl.schedules import geometric
from offline.training.rl.settings import Settings


class Batch(NamedTuple):
    """An iteration's experience. Each row holds a run of one drone's decisions, in order."""

    inputs: Tensor
    privileged: Tensor
    """The critic sees these beside the inputs."""
    actions: Tensor
    noise_before: Tensor
    """This is the noise that was on the action before each."""
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    cost_gradients: Tensor
    """These are the weighted pathwise gradients, and zero where there are none."""


class Report(NamedTuple):
    """How one iteration's episodes went, with their exploration noise."""

    success_rate: float
    """This part of the episodes that ended in the iteration succeeded."""
    mean_reward: float


_TYPICAL_M_S = 12.0
_LONGEST_STAGGER = 1000
_VALUE_SCALE = 5.0
"""The critic's output is in units of a typical return."""


def advantages_of(rewards: Tensor, values: Tensor, ended: Tensor, settings: Settings) -> Tensor:
    """Return (T, N) generalised advantage estimates. `values` has a row more, for after the end."""
    advantages = torch.empty_like(rewards)
    running = torch.zeros(rewards.shape[1])
    for t in reversed(range(len(rewards))):
        gamma = settings.discount * ~ended[t]
        td_error = rewards[t] + gamma * values[t + 1] - values[t]
        running = td_error + gamma * settings.gae_lambda * running
        advantages[t] = running
    return advantages


def _log_prob(innovation: Tensor, std: Tensor) -> Tensor:
    """Return the Gaussian log-density of the new part of the noise, up to a constant."""
    return (-0.5 * (innovation / std) ** 2 - std.log()).sum(-1)


class Trainer:
    """It improves `actor` in place, by one `iterate` at a time."""

    def __init__(
        self,
        actor: Actor,
        task: Task,
        settings: Settings,
        rng: np.random.Generator,
        connect: Connect | None = None,
    ) -> None:
        self.actor = actor
        self.settings = settings
        self.iteration = 0
        self._rng = rng.spawn(ranks.count())[ranks.rank()]
        self.env = BatchEnv(task, settings.own_drones, self._rng, actor.drone, connect)
        self._noise = torch.zeros(settings.own_drones, 3)
        self.pathwise = None
        if settings.pathwise:
            self.pathwise = Pathwise(actor, self.env, settings.pathwise, settings.horizon)
        widths = settings.critic_widths
        self._privileged_size = (HIDDEN_CONDITIONS + 3) * settings.privileged_critic
        critic_inputs = task.observation.size + self._privileged_size
        self._critic = Layers(critic_inputs, *widths, 1) if widths else Layers()
        networks = [network for network in (actor, self._critic) if list(network.parameters())]
        for network in networks:
            network.load_state_dict(ranks.from_first(network.state_dict))
        self._optimisers = [MuonAdam(network, shared=True) for network in networks]

    @torch.no_grad()
    def stagger(self, length_m: float) -> None:
        """Spread the drones evenly along a race of about this length.

        Drones that all start one long race together would show each batch only one part of it.
        """
        decisions = min(math.ceil(length_m / _TYPICAL_M_S / DECISION_S), _LONGEST_STAGGER)
        count = self.settings.own_drones
        starts = self._rng.permutation(count) * decisions // count
        for decision in range(decisions):
            self.env.step(self.actor(torch.from_numpy(self.env.observe()))[0].numpy())
            if len(starters := np.flatnonzero(starts == decision)):
                self.env.restart(starters)

    @property
    def progress(self) -> float:
        """The part of the iterations that is done, from 0 to 1."""
        return self.iteration / self.settings.iterations

    def iterate(self) -> Report:
        """Fly one batch, learn from it, and move the curriculum on."""
        settings = self.settings
        if settings.noise:
            self.actor.noise_std = geometric(*settings.noise, self.progress)
        batch, report = self._collect()
        minibatches = max(settings.drones * settings.horizon // settings.minibatch, 1)
        for _ in range(settings.epochs):
            order = torch.from_numpy(self._rng.permutation(len(batch.inputs)))
            for rows in order.tensor_split(minibatches):
                self._learn(Batch(*(column.index_select(0, rows) for column in batch)))
        self.iteration += 1
        self.env.task.update_curriculum(report.success_rate, self.progress)
        return report

    def value(self, inputs: Tensor, privileged: Tensor | None = None) -> Tensor:
        """Return the critic's estimate of the return, which is zero if there is no critic."""
        if not self._critic:
            return torch.zeros(inputs.shape[:-1])
        if self._privileged_size and privileged is not None:
            inputs = torch.cat([inputs, privileged], dim=-1)
        values: Tensor = self._critic(inputs).squeeze(-1) * _VALUE_SCALE
        return values

    def _privileged(self) -> Tensor:
        """Return what the critic sees of each drone, and the actor does not."""
        if not self._privileged_size:
            return self._noise[:, :0]
        conditions = torch.from_numpy(self.env.hidden_conditions())
        return torch.cat([conditions, self._noise * (0.5 / self.actor.noise_std)], dim=1)

    @torch.no_grad()
    def _collect(self) -> tuple[Batch, Report]:
        """Fly every drone for the horizon, with exploration noise."""
        settings = self.settings
        observation = self.actor.observation
        shape = (settings.own_drones, settings.horizon)
        inputs = torch.empty(*shape, observation.size)
        privileged = torch.empty(*shape, self._privileged_size)
        actions = torch.empty(*shape, 3)
        innovations = torch.from_numpy(self._rng.standard_normal((*shape, 3), np.float32))
        stds = torch.empty(*shape, 3)
        values = torch.empty(settings.own_drones, settings.horizon + 1)
        rewards = np.empty(shape, np.float32)
        ended = np.empty(shape, bool)
        noise_before = torch.empty(*shape, 3)
        successes = 0
        earned = 0.0
        for t in range(settings.horizon):
            obs = torch.from_numpy(self.env.observe())
            privileged[:, t] = self._privileged()
            noise_before[:, t] = self._noise
            mean, std = self.actor(obs)
            self._noise = settings.noise_correlation * self._noise + innovations[:, t].mul_(std)
            action = mean + self._noise
            if self.pathwise:
                outcome = self.pathwise.step(t, obs.numpy(), action.numpy())
            else:
                outcome = self.env.step(action.numpy())
            result, truncated, over, last_view = outcome
            inputs[:, t] = obs
            values[:, t] = self.value(obs, privileged[:, t])
            actions[:, t] = action
            stds[:, t] = std
            rewards[:, t] = result.reward
            ended[:, t] = result.succeeded | result.failed | truncated
            if truncated.any():
                last_obs = observation.observe(last_view.take(np.flatnonzero(truncated[over])))
                last_values = self.value(torch.from_numpy(last_obs), privileged[truncated, t])
                rewards[truncated, t] += settings.discount * last_values.numpy()
            successes += result.succeeded.sum()
            earned += result.reward.mean()
        values[:, -1] = self.value(torch.from_numpy(self.env.observe()), self._privileged())

        advantages = advantages_of(
            torch.tensor(rewards.T), values.T, torch.tensor(ended.T), settings
        ).T
        normalised = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        returns = advantages + values[:, :-1]
        log_probs = _log_prob(innovations, stds)
        cost_gradients = self._cost_gradients()
        batch = Batch(
            inputs,
            privileged,
            actions,
            noise_before,
            log_probs,
            normalised,
            returns,
            cost_gradients,
        )
        runs = (-1, settings.run_length or settings.horizon)
        batch = Batch(*(column.unflatten(1, runs).flatten(0, 1) for column in batch))
        totals = ranks.average(torch.tensor([successes, ended.sum(), earned / settings.horizon]))
        return batch, Report(float(totals[0] / totals[1].clamp(min=1e-6)), float(totals[2]))

    def _cost_gradients(self) -> Tensor:
        """Return the pathwise gradients, weighted as if every drone had one."""
        drones = self.settings.own_drones
        gradients = torch.zeros(drones, self.settings.horizon, 3)
        if pathwise := self.pathwise:
            weight = pathwise.settings.weight * drones / pathwise.count
            gradients[: pathwise.count] = weight * torch.from_numpy(pathwise.gradients())
        return gradients

    def _learn(self, batch: Batch) -> None:
        """Take one gradient step for the critic and, after the warm-up, one for the actor."""
        settings = self.settings
        if self._critic:
            values = self.value(batch.inputs, batch.privileged)
            value_loss = (values - batch.returns).square().mean()
            critic_rate = settings.critic_learning_rate * (1 - 0.9 * self.progress)
            self._optimisers[1].step(value_loss, critic_rate)
            if self.iteration < settings.warm_up:
                return
        mean, std = self.actor(batch.inputs)
        noise = batch.actions - mean
        noise_before = torch.cat([batch.noise_before[:, :1], noise[:, :-1]], dim=1)
        innovations = noise - settings.noise_correlation * noise_before
        ratio = (_log_prob(innovations, std) - batch.log_probs).exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        surrogate = torch.minimum(ratio * batch.advantages, clipped * batch.advantages).mean()
        cost = (mean * batch.cost_gradients).sum(-1).mean()
        self._optimisers[0].step(cost - surrogate, settings.learning_rate * (1 - self.progress))

    def state_dict(self) -> dict[str, Any]:
        """Return all that the next iteration depends on, gathered from every rank."""
        own = {
            "noise": self._noise,
            "rng": self._rng.bit_generator.state,
            "env": [torch.from_numpy(array.view(np.uint8)) for array in self.env.state()],
        }
        return {
            "iteration": self.iteration,
            "actor": self.actor.state_dict(),
            "critic": self._critic.state_dict(),
            "descents": [optimiser.state for optimiser in self._optimisers],
            "ranks": ranks.from_each(own),
            "layout": self._layout(),
        }

    def fits(self, state: dict[str, Any]) -> bool:
        """Return whether a saved state's networks have the shapes of this trainer's."""
        return all(
            [weights.shape for weights in network.state_dict().values()]
            == [weights.shape for weights in state[name].values()]
            for name, network in (("actor", self.actor), ("critic", self._critic))
        )

    def _layout(self) -> str:
        """Describe the arrays of the episodes, which are saved as raw bytes."""
        return str([(array.dtype.descr, array.shape) for array in self.env.state()])

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Restore a saved state. With other ranks or another layout, the episodes begin anew."""
        self.iteration = state["iteration"]
        self.actor.load_state_dict(state["actor"])
        self._critic.load_state_dict(state["critic"])
        for optimiser, saved in zip(self._optimisers, state["descents"], strict=True):
            optimiser.state = saved
        if len(state["ranks"]) == ranks.count() and state.get("layout") == self._layout():
            own = state["ranks"][ranks.rank()]
            self._noise = own["noise"]
            self._rng.bit_generator.state = own["rng"]
            for array, saved in zip(self.env.state(), own["env"], strict=True):
                array.view(np.uint8)[:] = saved.numpy()
        else:
            self.env.task.update_curriculum(0.0, self.progress)
