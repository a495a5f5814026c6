"""The stages of the paper's networks, which see one gate: cloning, and then policy gradient."""

import re
from dataclasses import dataclass, replace

import torch

from offline.envs.gate_task import PAPER_REWARD, GateReward, GateTask
from offline.sim.conditions import STANDARD, Conditions
from offline.training.rl.cloning import Cloning, clone, table_examples, table_in
from offline.training.rl.monitor import save_result
from offline.training.rl.networks import Actor, Network
from offline.training.rl.policy_gradient import Trainer
from offline.training.rl.reinforcement import reinforce
from offline.training.rl.settings import Settings
from offline.training.rl.validation import Validation
from offline.training.run import Run
from policies.checkpoint import Checkpoint, Header, load_checkpoint
from policies.drone import Drone
from policies.observations.catalog import NEXT_GATE
from tracks.base.progress import progress_bar, say
from tracks.base.settings import flattened
from tracks.files import load_track


@dataclass(frozen=True)
class CloneRecipe:
    """How the paper's network is made from a table. Its parts are a config's sections."""

    network: Network
    cloning: Cloning

    def for_run(self, iterations: int) -> "CloneRecipe":
        """Return the recipe for a run of this length."""
        return replace(self, cloning=replace(self.cloning, iterations=iterations))


@dataclass(frozen=True)
class GateRecipe:
    """How a network learns on one gate. It has a `network` only if it starts from nothing."""

    optimiser: Settings
    reward: GateReward = PAPER_REWARD
    conditions: Conditions = STANDARD
    network: Network | None = None

    def for_run(self, iterations: int) -> "GateRecipe":
        """Return the recipe for a run of this length."""
        return replace(self, optimiser=self.optimiser.for_run(iterations))


_PAPER_NETWORK = Network((50, 50, 50, 50))
SL = CloneRecipe(_PAPER_NETWORK, Cloning())
HJB_RL = GateRecipe(
    Settings(
        iterations=600,
        minibatch=4096,
        learning_rate=2.5e-3,
        discount=0.94,
        gae_lambda=0.7,
        warm_up=20,
        noise=None,
    )
)
RL = replace(HJB_RL, network=_PAPER_NETWORK)


def _new_actor(network: Network, drone: Drone) -> Actor:
    return Actor(NEXT_GATE, network.widths, learns_variance=True, drone=drone)


def is_clone_complete(header: Header) -> bool:
    """Return whether the cloning that wrote this header ran all of its iterations."""
    # A header need not hold `complete`, but a clone's always counts the iterations that were run.
    asked = re.search(r" --iterations (\d+)", header.command)
    iterations = int(asked[1]) if asked else SL.cloning.iterations
    stored = flattened(header.config or {}).get("cloning.iterations", iterations)
    return bool(header.figures.get("iterations") == stored)


def train_clone(run: Run, recipe: CloneRecipe, start: Checkpoint) -> None:
    """Fit the paper's network to an HJB table."""
    options = run.options
    torch.manual_seed(options.seed)
    actor = _new_actor(recipe.network, run.drone)
    settings = recipe.cloning
    # It takes seconds, so a run that was cut short is simply done again.
    if run.files.checkpoint.exists():
        earlier = load_checkpoint(run.files.checkpoint).header
        run.provenance.check_resumes(run.files.checkpoint, earlier.command, earlier.drone)
        if is_clone_complete(earlier):
            return
    with progress_bar(options.stage, settings.iterations) as update:
        losses = clone(actor, table_examples(table_in(start)), settings, run.rng())
        for done, loss in enumerate(losses, 1):
            update(done, f"Huber loss {loss:.3f}")
            if run.deadline.has_passed:
                break
    figures = {"iterations": done, "loss": loss}
    complete = done == settings.iterations
    arrays = actor.arrays()
    checkpoint = run.provenance.checkpoint("network", NEXT_GATE, arrays, figures, complete=complete)
    save_result(run, checkpoint)
    if not complete:
        say(f"Stopped at --minutes {options.minutes:g}. --resume runs the whole stage.")


def check_single_gate(run: Run, recipe: GateRecipe, start: Checkpoint | None) -> None:
    """Refuse settings that do not go together."""
    recipe.optimiser.check()


def train_single_gate(run: Run, recipe: GateRecipe, start: Checkpoint | None) -> None:
    """Improve the starting network, or else a random one, by policy gradient on one gate."""
    torch.manual_seed(run.options.seed)
    if start:
        actor = Actor.from_checkpoint(start, [NEXT_GATE], run.drone)
    else:
        assert recipe.network
        actor = _new_actor(recipe.network, run.drone)
    task = GateTask(run.drone, recipe.reward, recipe.conditions)
    shown = Validation([load_track()] * 32, times=10, unclean_weight=0, selects=False)
    reinforce(run, Trainer(actor, task, recipe.optimiser, run.rng()), shown)
