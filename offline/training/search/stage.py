"""The stages of the line followers: a search for gains, and the writing of hand-set ones."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, make_dataclass, replace
from typing import Any

import numpy as np

from offline.sim.conditions import Conditions
from offline.training.run import Run
from offline.training.search import episodes
from offline.training.search.optimisers import OPTIMISERS
from offline.training.stages import METHODS
from policies.checkpoint import Checkpoint
from policies.drone import ADRL_DRONE, Drone
from policies.line_follower import BANG_BANG, HAND_SET, LineFollower, named
from policies.observations.catalog import LINE
from policies.observations.line import FEATURES
from racer.adrl.client import Client
from racer.adrl.level import open_level
from racer.adrl.wire import Address
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.base.extras import require
from tracks.base.progress import progress_bar, say
from tracks.base.settings import Count, Number
from tracks.base.threads import one_thread_by_default
from tracks.files import level_name, load_track
from tracks.track import Track

POLICY_GRADIENT = "policy-gradient"


@dataclass(frozen=True)
class Search:
    """How gains are searched for.

    Attributes:
        method: It is "cma", "finite-differences" or "policy-gradient".
        iterations: The number of generations.
    """

    method: str = "cma"
    iterations: Count = 130


@dataclass(frozen=True)
class SearchConfig:
    """The config of `pd`. Its conditions hold only where races in this process give the costs."""

    search: Search
    conditions: Conditions

    def for_run(self, iterations: int) -> "SearchConfig":
        """Return the config for a search of this length."""
        return replace(self, search=replace(self.search, iterations=iterations))


Gains = make_dataclass("Gains", [(name, Number) for name in FEATURES], frozen=True)


@dataclass(frozen=True)
class SwitchingConfig:
    """The config of `bang-bang` has a gain for each feature of the line."""

    gains: Any


PD = SearchConfig(Search(), episodes.WIDER)
SWITCHING = SwitchingConfig(Gains(**BANG_BANG))


def gains_of(by_name: Mapping[str, float]) -> Array:
    """Return named gains as a vector, in the order of the line's features."""
    return np.array([by_name[name] for name in FEATURES])


def guesses(
    method: str,
    track: Track,
    start: Array,
    generations: int,
    rng: np.random.Generator,
    drone: Drone = ADRL_DRONE,
    conditions: Conditions = episodes.WIDER,
) -> Iterator[Array]:
    """Yield the gains after each generation. Every method flies about as many races in one."""
    if method == POLICY_GRADIENT:
        from offline.training.search.gain_gradient import improve_gains  # Only it needs torch.

        return improve_gains(track, start, generations, rng, drone)
    costs = episodes.in_process(track, rng, drone, conditions)
    return OPTIMISERS[method](costs, start, generations, rng)


def check_search(run: Run, config: SearchConfig, start: Checkpoint | None) -> None:
    """Refuse a method that cannot run here, and a starting checkpoint that holds no gains."""
    method = config.search.method
    if method not in METHODS:
        raise InputError(f"Unknown method {method!r}. Give one of {', '.join(METHODS)}.")
    if config.conditions != episodes.WIDER and (run.options.sim or method == POLICY_GRADIENT):
        raise InputError("pd's conditions cannot be changed for --sim or for policy gradient.")
    if method == "cma":
        require("cma", "search")
    if method == POLICY_GRADIENT:
        if run.options.sim:
            raise InputError(
                "Policy gradient needs our own simulator. With --sim, choose another --method."
            )
        require("torch", "train")
    if start and start.header.kind != "gains":
        raise InputError(
            f"pd starts from a pd checkpoint, not from {start.header.stage}. Check --init."
        )


def tune_gains(run: Run, config: SearchConfig, start: Checkpoint | None) -> None:
    """Tune the line follower's gains, and save them after each generation."""
    options = run.options
    method = config.search.method
    generations = config.search.iterations
    first = gains_of(HAND_SET)
    if start:
        first = LineFollower.from_arrays(start.arrays, switching=False).gains
    with ExitStack() as stack:
        if options.sim:
            client = stack.enter_context(closing(Client(Address.parse(options.sim))))
            wanted = options.track and (level_name(options.track.name) or options.track)
            costs = episodes.on_simulator(client, open_level(client, wanted), run.drone)
            steps = OPTIMISERS[method](costs, first, generations, run.rng())
        else:
            track = options.track or load_track()
            steps = guesses(
                method, track, first, generations, run.rng(), run.drone, config.conditions
            )
        stack.enter_context(one_thread_by_default())  # The method may just have loaded torch.
        update = stack.enter_context(progress_bar(options.stage, generations))
        for done, gains in enumerate(steps, 1):
            complete = done == generations
            checkpoint = run.provenance.checkpoint(
                "gains", LINE, named(gains), {"iterations": done}, complete=complete
            )
            checkpoint.save(run.files.checkpoint, replace=True)
            update(done, f"{method}, generation {done}")
            if run.deadline.has_passed:
                break
    if not complete:
        say(f"Stopped at --minutes {options.minutes:g}. --init {run.files.checkpoint} goes on.")


def write_switching_gains(run: Run, config: SwitchingConfig, start: None) -> None:
    """Write hand-set gains as the checkpoint of a line follower that switches."""
    arrays = named(gains_of(asdict(config.gains)))
    checkpoint = run.provenance.checkpoint("switching", LINE, arrays, {}, complete=True)
    checkpoint.save(run.files.checkpoint)
