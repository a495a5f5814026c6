"""The stages of the networks that see three gates ahead, and train on whole races."""

import math
from dataclasses import replace
from itertools import chain

import torch

from offline.hjb.solver import check_fits_in_memory
from offline.training.rl import ranks
from offline.training.rl.cloning import table_in
from offline.training.rl.imitation import imitate, plan_lines
from offline.training.rl.networks import Actor, Network
from offline.training.rl.recipes import FROM_TABLE, GENERAL, POLISH, SPECIALIST, Recipe
from offline.training.rl.reinforcement import reinforce
from offline.training.rl.track_pools import general_pool, on_either_pad, specialist_pool
from offline.training.rl.validation import Validation
from offline.training.run import Run
from policies.checkpoint import Checkpoint, Header
from policies.drone import Drone
from policies.observations.catalog import GATE_CONTEXT, RACE_OBSERVATIONS
from tracks.base.progress import progress_bar, say
from tracks.generator import VALIDATION, random_tracks
from tracks.matching import fits_within
from tracks.track import Track

_POOL_TRACKS = 27_000
_TRACKS_PER_ITERATION = 40
_ITERATIONS_PER_VALIDATION = 270


def recipe_for(track: Track | None, drone: Drone, start: Header | None) -> Recipe:
    """Return the recipe of `lookahead` for a run with this track and this start."""
    is_table = start is not None and start.kind == "table"
    if track is None:
        return GENERAL if start is None else FROM_TABLE if is_table else POLISH
    if is_table:
        return replace(SPECIALIST, network=Network((128, 128, 64)), cloning=FROM_TABLE.cloning)
    if start and _is_tuned_to(start, track, drone):
        return replace(SPECIALIST, imitation=None)
    return SPECIALIST


def check_recipe(run: Run, recipe: Recipe, start: Checkpoint | None) -> None:
    """Refuse settings that do not go together, and a grid that fits in no memory."""
    recipe.optimiser.check()
    if recipe.hjb:
        check_fits_in_memory(recipe.hjb.problem(run.drone))


def train_lookahead(run: Run, recipe: Recipe, start: Checkpoint | None) -> None:
    """Train a general policy on random tracks, or tune a specialist to the run's track."""
    torch.manual_seed(run.options.seed)
    if run.options.track:
        _train_specialist(run, recipe, start, run.options.track)
    else:
        _train_general(run, recipe, start)


def _train_general(run: Run, recipe: Recipe, start: Checkpoint | None) -> None:
    seed = run.options.seed
    count = min(_POOL_TRACKS, _TRACKS_PER_ITERATION * recipe.optimiser.iterations)
    say(f"Drawing {count} random tracks")
    tracks = general_pool(count, seed)
    held_out = random_tracks(count // 20 + 1, seed, VALIDATION)
    held_out += general_pool(count // 60, seed + 1, VALIDATION)
    actor = _starting_actor(run, recipe, start, tracks)
    _clone_lines(run, recipe, actor, tracks)
    times = math.ceil(recipe.optimiser.iterations / _ITERATIONS_PER_VALIDATION)
    validation = Validation(2 * held_out, times=times, unclean_weight=8)
    reinforce(run, recipe.trainer(actor, tracks, run.rng()), validation)


def _train_specialist(run: Run, recipe: Recipe, start: Checkpoint | None, track: Track) -> None:
    tracks = specialist_pool(track, run.options.seed)
    actor = _starting_actor(run, recipe, start, tracks)
    untuned = actor.arrays()
    _clone_lines(run, recipe, actor, tracks)
    trainer = recipe.trainer(actor, tracks, run.rng())
    trainer.stagger(track.length_m)
    validation = Validation(2 * tracks, times=6, unclean_weight=4, conditions=recipe.conditions)
    provenance = replace(run.provenance, both_pads=len(on_either_pad(track)) == 2)
    reinforce(replace(run, provenance=provenance), trainer, validation, untuned)


def _is_tuned_to(header: Header, track: Track, drone: Drone) -> bool:
    if header.track is None or header.drone != drone:
        return False
    return fits_within(header.track.to_track(), track)


def _starting_actor(
    run: Run, recipe: Recipe, start: Checkpoint | None, tracks: list[Track]
) -> Actor:
    if start is None:
        assert recipe.network
        return Actor(GATE_CONTEXT, recipe.network.widths, learns_variance=False, drone=run.drone)
    if start.header.kind == "table":
        return recipe.new_actor(table_in(start), tracks, run.rng(), run.drone)
    return Actor.from_checkpoint(start, RACE_OBSERVATIONS, run.drone)


def _clone_lines(run: Run, recipe: Recipe, actor: Actor, tracks: list[Track]) -> None:
    """Teach the actor the lines of the first tracks, unless the run is being resumed."""
    settings = recipe.imitation
    if not (settings and settings.rounds) or ranks.from_first(lambda: _is_resumed(run)):
        return
    lines = plan_lines(tracks, settings, run.drone)
    if any(ranks.any_of(not lines)):  # A rank that has none borrows the others'.
        lines = list(chain(*ranks.from_each(lines)))
    if not lines:
        say("No racing line fits, so there is none to clone.")
        return
    rng = run.rng().spawn(ranks.count() + 1)[-1 - ranks.rank()]
    with progress_bar("cloning", settings.rounds) as update:
        for done, error in enumerate(imitate(actor, lines, settings, recipe.conditions, rng), 1):
            update(done, f"error {error:.3f}")


def _is_resumed(run: Run) -> bool:
    return run.options.resume and (run.files.resume_state.exists() or run.files.checkpoint.exists())


def train_quick(run: Run, recipe: Recipe, start: None) -> None:
    """Run all of HJB-RL for one track, on a coarse grid and with a small network."""
    torch.manual_seed(run.options.seed)
    track = run.options.track
    assert track
    trainer = recipe.trainer_from_nothing(track, run.rng(), run.drone)
    validation = Validation([track] * 256, times=5, unclean_weight=10)
    reinforce(run, trainer, validation)
