"""The stages of the networks that see three gates ahead, and train on whole races."""

import math
from dataclasses import replace

import torch

from offline.training.rl import ranks
from offline.training.rl.cloning import table_in
from offline.training.rl.imitation import imitate, plan_lines
from offline.training.rl.networks import Actor
from offline.training.rl.recipes import Recipe, specialist_recipe
from offline.training.rl.reinforcement import reinforce
from offline.training.rl.track_pools import general_pool, specialist_pool
from offline.training.rl.validation import Validation
from offline.training.run import Run
from policies.checkpoint import Checkpoint
from policies.observations.catalog import GATE_CONTEXT
from tracks.base.progress import progress_bar, say
from tracks.files import load_track
from tracks.generator import VALIDATION, random_tracks
from tracks.track import Track

_POOL_TRACKS = 30_000


def train_lookahead(run: Run, recipe: Recipe, start: Checkpoint | None) -> None:
    """Train a general policy on random tracks."""
    options = run.options
    torch.manual_seed(options.seed)
    rng = run.rng()
    recipe = recipe.for_run(options.iterations, options.learning_rate)
    count = min(_POOL_TRACKS, 10 * recipe.settings.iterations)
    say(f"Drawing {count} random tracks")
    tracks = general_pool(count, options.seed)
    held_out = random_tracks(count // 20 + 1, options.seed, VALIDATION)
    held_out += general_pool(count // 60, options.seed + 1, VALIDATION)
    actor = Actor(GATE_CONTEXT, recipe.widths, learns_variance=False, drone=run.drone)
    _clone_lines(run, actor, tracks, recipe)
    validation = Validation(held_out, times=20, unclean_weight=8)
    reinforce(run, recipe.trainer(actor, tracks, rng), validation)


def _clone_lines(run: Run, actor: Actor, tracks: list[Track], recipe: Recipe) -> None:
    settings = recipe.imitation
    assert settings
    rng = run.rng().spawn(ranks.count() + 1)[-1 - ranks.rank()]
    own_tracks = tracks[: settings.lines][ranks.rank() :: ranks.count()]
    lines = plan_lines(own_tracks, run.drone, settings.margins)
    with progress_bar("cloning", settings.rounds) as update:
        for done, error in enumerate(imitate(actor, lines, settings, recipe.conditions, rng), 1):
            update(done, f"error {error:.3f}")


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
