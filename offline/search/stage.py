"""`train pd` and `train bang-bang`."""

from collections.abc import Iterator
from contextlib import ExitStack, closing

import numpy as np

from offline.extras import require
from offline.run_folder import Run
from offline.search import episodes
from offline.search.optimisers import OPTIMISERS
from policies.catalog import find_checkpoint
from policies.line import FEATURES
from policies.line_follower import BANG_BANG, HAND_SET, LineFollower, named
from policies.senses import LINE
from racer.adrl.link import AdrlLink
from racer.adrl.wire import Address
from racer.console import progress_bar
from tracks.errors import InputError
from tracks.files import builtin_name, load_track
from tracks.jit import Array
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
        from offline.training.linear import improve_gains

        return improve_gains(track, start, generations, rng)
    return OPTIMISERS[method](episodes.in_process(track, rng), start, generations, rng)


def train_line_follower(run: Run) -> None:
    if run.stage == "bang-bang":  # its numbers are set by hand
        run.claim_folder()
        run.save("switching", LINE.name, named(gains_of(BANG_BANG)))
        return

    method, generations, track = (
        run.method or "cma",
        run.iterations or GENERATIONS,
        run.track or load_track(),
    )
    if method == "cma":
        require("cma", "search")
    if run.sim and method == POLICY_GRADIENT:
        raise InputError(
            "Policy gradient needs our own simulator. With --sim, choose another --method."
        )
    start = find_checkpoint(run.init).policy() if run.init else LineFollower(gains_of(HAND_SET))
    if not isinstance(start, LineFollower):
        raise InputError("pd starts from a pd checkpoint. Check --init.")
    run.claim_folder()
    with ExitStack() as stack:
        if run.sim:
            link = stack.enter_context(closing(AdrlLink(Address.parse(run.sim))))
            link.survey(run.track and (builtin_name(run.track.name) or run.track))
            steps = OPTIMISERS[method](
                episodes.on_simulator(link), start.gains, generations, run.rng()
            )
        else:
            steps = guesses(method, track, start.gains, generations, run.rng())
        update = stack.enter_context(progress_bar(run.stage, generations))
        for done, gains in enumerate(steps, 1):
            run.save("gains", LINE.name, named(gains), iterations=done)
            update(done, f"{method}, generation {done}")
            if run.out_of_time:
                break
