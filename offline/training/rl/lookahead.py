"""The stages of the networks that see three gates ahead, and train on whole races."""

import math
from dataclasses import replace

import torch

from offline.training.rl.cloning import table_in
from offline.training.rl.networks import Actor
from offline.training.rl.recipes import Recipe, specialist_recipe
from offline.training.rl.reinforcement import reinforce
from offline.training.rl.track_pools import general_pool, specialist_pool
from offline.training.rl.validation import Validation
from offline.training.run import Run
from policies.checkpoint import Checkpoint
from policies.observations.catalog import GATE_SEQUENCE
from tracks.base.progress import say
from tracks.files import load_track
from tracks.generator import VALIDATION, random_tracks

_POOL_TRACKS = 20_000


def train_lookahead(run: Run, recipe: Recipe, start: Checkpoint) -> None:
    """Train a general policy on random tracks, or tune a specialist to the run's track."""
    options = run.options
    torch.manual_seed(options.seed)
    rng = run.rng()
    if options.track:
        tracks = specialist_pool(options.track, options.seed)
        validation = Validation([options.track] * 384 + tracks, times=20, unclean_weight=10)
    else:
        count = min(_POOL_TRACKS, 10 * (options.iterations or _POOL_TRACKS))
        say(f"Drawing {count} random tracks")
        tracks = general_pool(count, options.seed)
        held_out = random_tracks(count // 20 + 1, options.seed, VALIDATION)
        validation = Validation(held_out, times=16, unclean_weight=8)
    if start.header.kind == "table":
        actor = recipe.new_actor(table_in(start), tracks, rng, run.drone)
    else:
        actor = Actor.from_checkpoint(start, GATE_SEQUENCE, run.drone)
    if options.track:
        lap_s = validation.measure(actor.policy()).get("time_s", math.inf)
        recipe = specialist_recipe(options.track.length_m / lap_s)
    trainer = recipe.for_run(options.iterations, options.learning_rate).trainer(actor, tracks, rng)
    reinforce(run, trainer, validation)


def train_quick(run: Run, recipe: Recipe, start: None) -> None:
    """Run all of HJB-RL for one track, on a coarse grid and with a small network."""
    torch.manual_seed(run.options.seed)
    track = run.options.track or load_track()
    recipe = recipe.for_run(run.options.iterations, run.options.learning_rate)
    trainer = recipe.trainer_from_nothing(track, run.rng(), run.drone)
    # The header names the track even if the user left it to the default.
    named = Run.begin(replace(run.options, track=track), run.drone)
    validation = Validation([track] * 256, times=5, unclean_weight=10)
    reinforce(replace(named, deadline=run.deadline), trainer, validation)
