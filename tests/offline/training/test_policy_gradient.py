import io
import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from offline.envs.batch_env import DECISION_S, StepResult
from offline.envs.gate_task import GateTask
from offline.training.rl.networks import Actor
from offline.training.rl.optimiser import MuonAdam, orthogonalised
from offline.training.rl.policy_gradient import Trainer, advantages_of
from offline.training.rl.settings import Settings
from policies.observations.catalog import NEXT_GATE
from policies.observations.single_gate import HIGH, LOW

SMALL = Settings(iterations=40, drones=128, horizon=16, minibatch=1024, warm_up=0, noise=(0.2, 0.2))


def trainer_for(task, settings=SMALL):
    torch.manual_seed(0)
    return Trainer(Actor(NEXT_GATE, [16], False), task, settings, np.random.default_rng(0))


def test_advantages_by_hand():
    rewards = torch.tensor([[1.0], [2.0], [3.0], [1.0], [2.0]])
    values = torch.tensor([[4.0], [2.0], [1.0], [8.0], [2.0], [6.0]])
    ended = torch.tensor([[False], [False], [True], [False], [False]])
    settings = replace(SMALL, discount=0.5, gae_lambda=0.25)
    # The TD errors are -2, 0.5, 2 | -6, 3. Each advantage adds 1/8 of the next in its episode.
    expected = [-2 + 0.75 / 8, 0.5 + 2 / 8, 2, -6 + 3 / 8, 3]
    assert advantages_of(rewards, values, ended, settings).ravel().tolist() == expected


class Endless(GateTask):
    """One point for every decision, and nothing but the time limit ends an episode."""

    limit_s = 3 * DECISION_S

    def reward(self, before, after, scores):
        never = np.zeros(len(scores), bool)
        return StepResult(np.ones(len(scores)), never, never)


class Climb(Endless):
    limit_s = 1.0

    def reward(self, before, after, scores):
        gained = before.states["vel"][:, 2] - after.states["vel"][:, 2]
        return super().reward(before, after, scores)._replace(reward=gained)


@pytest.mark.parametrize(
    "method",
    [{}, {"clip": math.inf, "critic_widths": (), "gae_lambda": 1.0}],
    ids=["ppo", "reinforce"],
)
def test_it_learns_to_climb_when_climbing_pays(method):
    trainer = trainer_for(Climb(), replace(SMALL, learning_rate=0.01, discount=0.8, **method))
    for _ in range(SMALL.iterations):
        trainer.iterate()
    assert trainer.actor.policy().actions(trainer.env.observe())[:, 2].mean() < -0.2


def test_a_time_limit_truncates_and_does_not_terminate():
    trainer = trainer_for(
        Endless(), replace(SMALL, iterations=150, discount=0.8, critic_learning_rate=0.02)
    )
    for _ in range(150):
        trainer.iterate()
    value = trainer.value(torch.from_numpy(trainer.env.observe())).mean().item()
    assert value == pytest.approx(1 / (1 - 0.8), rel=0.05)  # terminated, it would be under 2.5


def test_a_restored_trainer_goes_on_exactly_as_the_unbroken_one():
    unbroken, restored, file = trainer_for(GateTask()), trainer_for(GateTask()), io.BytesIO()
    for _ in range(3):
        unbroken.iterate()
    torch.save(unbroken.state_dict(), file)
    file.seek(0)
    restored.load_state_dict(torch.load(file, weights_only=True))
    for _ in range(3):
        unbroken.iterate()
        restored.iterate()
    np.testing.assert_equal(restored.actor.arrays(), unbroken.actor.arrays())


def test_a_state_whose_episodes_are_laid_out_otherwise_still_gives_its_networks():
    saved = trainer_for(GateTask(), replace(SMALL, drones=64))
    saved.iterate()
    restored = trainer_for(GateTask())
    restored.load_state_dict(saved.state_dict())
    assert restored.iteration == 1
    np.testing.assert_equal(restored.actor.arrays(), saved.actor.arrays())


def test_the_start_region_grows_with_success_until_it_is_the_whole_box():
    task = GateTask()
    first = task.region
    task.update_curriculum(0.5, 0.0)
    np.testing.assert_equal(task.region, first)
    for _ in range(30):
        task.update_curriculum(0.95, 0.0)
    np.testing.assert_allclose(task.region, (LOW, HIGH))


def test_the_flying_network_computes_what_the_trained_one_does():
    actor, inputs = Actor(NEXT_GATE, (50, 50, 50, 50), True), torch.randn(5, 6)
    np.testing.assert_allclose(
        actor.policy().actions(inputs.numpy()), actor(inputs)[0].detach(), atol=1e-6
    )


def test_orthogonalising_brings_singular_values_near_one():
    matrix = torch.randn(40, 10, generator=torch.Generator().manual_seed(0)) * torch.arange(1, 11)
    assert torch.linalg.svdvals(orthogonalised(matrix)).numpy() == pytest.approx(1, abs=0.35)


def test_a_short_run_is_not_all_warm_up():
    assert Settings(600, warm_up=20).for_run(8).warm_up == 2


def test_descent_on_an_output_layer_is_adam():
    ours, theirs = (torch.nn.Linear(1, 3) for _ in range(2))
    theirs.load_state_dict(ours.state_dict())
    optimiser, adam = MuonAdam(ours), torch.optim.Adam(theirs.parameters(), 0.01, betas=(0.9, 0.99))
    for inputs in torch.rand(20, 1):
        optimiser.step(0.01 * ours(inputs).square().sum(), 0.01)
        adam.zero_grad()
        (0.01 * theirs(inputs).square().sum()).backward()
        adam.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
