"""The recipe of each stage that trains a network."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from offline.envs.gate_task import GateTask
from offline.training.rl.cloning import Cloning, clone, table_examples
from offline.training.rl.lookahead import GENERAL, quick_trainer, specialist_recipe
from offline.training.rl.monitor import save_result
from offline.training.rl.networks import PAPER_WIDTHS, Actor
from offline.training.rl.policy_gradient import Settings, Trainer
from offline.training.rl.reinforcement import reinforce
from offline.training.rl.track_pools import general_pool, specialist_pool
from offline.training.rl.validation import Validation
from offline.training.run_folder import Run
from policies.checkpoint import Checkpoint, Header, load_checkpoint
from policies.observations.catalog import GATE_SEQUENCE, NEXT_GATE, Observation
from policies.table import TablePolicy
from tracks.base.errors import InputError
from tracks.base.progress import progress_bar, say
from tracks.files import load_track
from tracks.generator import VALIDATION, random_tracks

_POOL_TRACKS = 20_000
HJB_RL = Settings(
    iterations=600,
    minibatch=4096,
    learning_rate=2.5e-3,
    discount=0.97,
    gae_lambda=0.7,
    warm_up=20,
)


def is_complete(header: Header) -> bool:
    """Return whether the stage that wrote this header ran all of its iterations."""
    if header.stage != "sl":
        return header.complete
    # A header need not hold `complete`, but sl's always counts the iterations that were run.
    asked = re.search(r" --iterations (\d+)", header.command)
    return bool(header.figures["iterations"] == (int(asked[1]) if asked else Cloning.iterations))


def _table_in(start: Checkpoint) -> TablePolicy:
    if start.header.kind != "table":
        raise InputError(
            f"This stage starts from an HJB table, not from {start.header.stage}. Check --init."
        )
    return TablePolicy.from_arrays(start.arrays)


def _actor_in(start: Checkpoint, observation: Observation) -> Actor:
    if not start.is_network_with(observation):
        raise InputError(
            f"This stage starts from a network that observes {observation.name}, not from "
            f"{start.header.stage}. Check --init."
        )
    return Actor.from_arrays(observation, start.arrays)


def _train_sl(run: Run, start: Checkpoint) -> None:
    torch.manual_seed(run.seed)
    actor = Actor(NEXT_GATE, PAPER_WIDTHS, learns_variance=True)
    settings = Cloning(
        run.iterations or Cloning.iterations,
        learning_rate=run.learning_rate or Cloning.learning_rate,
    )
    # It takes seconds, so a run that was cut short is simply done again.
    if run.checkpoint.exists():
        earlier = load_checkpoint(run.checkpoint).header
        run.check_same_as(earlier.command)
        if is_complete(earlier):
            return
    with progress_bar(run.stage, settings.iterations) as update:
        losses = clone(actor, table_examples(_table_in(start)), settings, run.rng())
        for done, loss in enumerate(losses, 1):
            update(done, f"Huber loss {loss:.3f}")
            if run.out_of_time:
                break
    figures = {"iterations": done, "loss": loss}
    complete = done == settings.iterations
    save_result(
        run, run.described("network", NEXT_GATE.name, actor.arrays(), figures, complete=complete)
    )
    if not complete:
        say(f"Stopped at --minutes {run.minutes:g}. --resume runs the whole stage.")


def _train_single_gate(run: Run, start: Checkpoint | None) -> None:
    """`hjb-rl` and `rl`, which differ only in the network that they start from."""
    torch.manual_seed(run.seed)
    actor = (
        _actor_in(start, NEXT_GATE)
        if start
        else Actor(NEXT_GATE, PAPER_WIDTHS, learns_variance=True)
    )
    settings = HJB_RL.for_run(run.iterations, run.learning_rate)
    shown = Validation([load_track()] * 32, times=10, unclean_weight=0, selects=False)
    reinforce(run, Trainer(actor, GateTask(), settings, run.rng()), shown)


def _train_lookahead(run: Run, start: Checkpoint) -> None:
    torch.manual_seed(run.seed)
    rng = run.rng()
    if run.track:
        tracks = specialist_pool(run.track, run.seed)
        validation = Validation([run.track] * 384 + tracks, times=20, unclean_weight=10)
    else:
        count = min(_POOL_TRACKS, 10 * (run.iterations or _POOL_TRACKS))
        say(f"Drawing {count} random tracks")
        tracks = general_pool(count, run.seed)
        validation = Validation(random_tracks(count // 20 + 1, run.seed, VALIDATION), 16, 8)
    if start.header.kind == "table":
        actor = GENERAL.new_actor(_table_in(start), tracks, rng)
    else:
        actor = _actor_in(start, GATE_SEQUENCE)
    recipe = GENERAL
    if run.track:
        lap_s = validation.measure(actor.policy()).get("time_s", math.inf)
        recipe = specialist_recipe(run.track.length_m / lap_s)
    reinforce(
        run, recipe.trainer(actor, tracks, rng, run.iterations, run.learning_rate), validation
    )


def _train_quick(run: Run, start: None) -> None:
    torch.manual_seed(run.seed)
    track = run.track or load_track()
    trainer = quick_trainer(track, run.rng(), run.iterations, run.learning_rate)
    reinforce(replace(run, track=track), trainer, Validation([track] * 256, 5, unclean_weight=10))


RUNNERS: dict[str, Callable[[Run, Any], None]] = {
    "sl": _train_sl,
    "hjb-rl": _train_single_gate,
    "rl": _train_single_gate,
    "lookahead": _train_lookahead,
    "quick": _train_quick,
}
