"""`train pd` and `train bang-bang`."""

from collections.abc import Iterator
from contextlib import ExitStack, closing

import numpy as np

from offline.training.run_folder import Run, starting_checkpoint
from offline.training.search import episodes
from offline.training.search.optimisers import OPTIMISERS
from policies.line_follower import BANG_BANG, HAND_SET, LineFollower, named
from policies.observations.catalog import LINE
from policies.observations.line import FEATURES
from racer.adrl.link import AdrlLink
from racer.adrl.wire import Address
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.base.extras import require
from tracks.base.progress import progress_bar, say
from tracks.base.threads import one_thread_by_default
from tracks.files import builtin_name, load_track
from tracks.track import Track

GENERATIONS = 130
POLICY_GRADIENT = "policy-gradient"


def gains_of(by_name: dict[str, float]) -> Array:
    return np.array([by_name[name] for name in FEATURES])


def guesses(
    method: str, track: Track, start: Array, generations: int, rng: np.random.Generator
) -> Iterator[Array]:
    """The gains after each generation. Every method flies about as many races in one."""
    if method == POLICY_GRADIENT:
        require("torch", "train")
        from offline.training.search.gain_gradient import improve_gains

        return improve_gains(track, start, generations, rng)
    return OPTIMISERS[method](episodes.in_process(track, rng), start, generations, rng)


def _starting_gains(init: str | None) -> Array:
    if not init:
        return gains_of(HAND_SET)
    start = starting_checkpoint(init)
    if start.header.kind != "gains":
        raise InputError(
            f"pd starts from a pd checkpoint, not from {start.header.stage}. Check --init."
        )
    return LineFollower.from_arrays(start.arrays, switching=False).gains


def train_line_follower(run: Run) -> None:
    """Tune `pd`'s gains, saving after each generation, or write `bang-bang`'s hand-set numbers."""
    if run.stage == "bang-bang":
        with run.claim_folder():
            run.save("switching", LINE.name, named(gains_of(BANG_BANG)), {}, complete=True)
        return

    method = run.method or "cma"
    generations = run.iterations or GENERATIONS
    track = run.track or load_track()
    if method == "cma":
        require("cma", "search")
    if run.sim and method == POLICY_GRADIENT:
        raise InputError(
            "Policy gradient needs our own simulator. With --sim, choose another --method."
        )
    start = _starting_gains(run.init)
    with run.claim_folder(), ExitStack() as stack:
        if run.sim:
            link = stack.enter_context(closing(AdrlLink(Address.parse(run.sim))))
            link.survey(run.track and (builtin_name(run.track.name) or run.track))
            steps = OPTIMISERS[method](episodes.on_simulator(link), start, generations, run.rng())
        else:
            steps = guesses(method, track, start, generations, run.rng())
        stack.enter_context(one_thread_by_default())
        update = stack.enter_context(progress_bar(run.stage, generations))
        for done, gains in enumerate(steps, 1):
            complete = done == generations
            run.save("gains", LINE.name, named(gains), {"iterations": done}, complete=complete)
            update(done, f"{method}, generation {done}")
            if run.out_of_time:
                break
    if not complete:
        say(f"Stopped at --minutes {run.minutes:g}. --init {run.checkpoint} goes on.")
