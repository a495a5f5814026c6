"""The stages of the paper's networks, which see one gate: cloning, and then policy gradient."""

import re
from dataclasses import replace

import torch

from offline.envs.gate_task import GateTask
from offline.training.rl.cloning import Cloning, clone, table_examples, table_in
from offline.training.rl.monitor import save_result
from offline.training.rl.networks import PAPER_WIDTHS, Actor
from offline.training.rl.policy_gradient import Trainer
from offline.training.rl.reinforcement import reinforce
from offline.training.rl.settings import Settings
from offline.training.rl.validation import Validation
from offline.training.run import Run
from policies.checkpoint import Checkpoint, Header, load_checkpoint
from policies.drone import Drone
from policies.observations.catalog import NEXT_GATE
from tracks.base.progress import progress_bar, say
from tracks.files import load_track

SL = Cloning()
HJB_RL = Settings(
    iterations=600,
    minibatch=4096,
    learning_rate=2.5e-3,
    discount=0.94,
    gae_lambda=0.7,
    warm_up=20,
)


def _new_actor(drone: Drone) -> Actor:
    return Actor(NEXT_GATE, PAPER_WIDTHS, learns_variance=True, drone=drone)


def is_clone_complete(header: Header, config: Cloning) -> bool:
    """Return whether the cloning that wrote this header ran all of its iterations."""
    # A header need not hold `complete`, but a clone's always counts the iterations that were run.
    asked = re.search(r" --iterations (\d+)", header.command)
    iterations = int(asked[1]) if asked else config.iterations
    return bool(header.figures.get("iterations") == iterations)


def train_clone(run: Run, config: Cloning, start: Checkpoint) -> None:
    """Fit the paper's network to an HJB table."""
    options = run.options
    torch.manual_seed(options.seed)
    actor = _new_actor(run.drone)
    settings = replace(
        config,
        iterations=options.iterations or config.iterations,
        learning_rate=options.learning_rate or config.learning_rate,
    )
    # It takes seconds, so a run that was cut short is simply done again.
    if run.files.checkpoint.exists():
        earlier = load_checkpoint(run.files.checkpoint).header
        run.provenance.check_resumes(run.files.checkpoint, earlier.command, earlier.drone)
        if is_clone_complete(earlier, config):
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


def train_single_gate(run: Run, config: Settings, start: Checkpoint | None) -> None:
    """Improve the starting network, or else a random one, by policy gradient on one gate."""
    torch.manual_seed(run.options.seed)
    actor = Actor.from_checkpoint(start, [NEXT_GATE], run.drone) if start else _new_actor(run.drone)
    settings = config.for_run(run.options.iterations, run.options.learning_rate)
    shown = Validation([load_track()] * 32, times=10, unclean_weight=0, selects=False)
    reinforce(run, Trainer(actor, GateTask(run.drone), settings, run.rng()), shown)
