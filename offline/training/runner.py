"""`train`: run a stage, after the stages that it starts from."""

import math
import os
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from offline.hjb.problem import AVOID_COST, Problem, grid
from offline.hjb.solver import TOLERANCE_S, check_fits_in_memory, solve
from offline.training.run_folder import Run, starting_checkpoint
from policies.catalog import GENERAL, resolve
from policies.checkpoint import Checkpoint, load_checkpoint
from policies.observations.catalog import NEXT_GATE
from tracks.base.errors import InputError
from tracks.base.extras import require
from tracks.base.progress import LOGGER, progress_bar, say
from tracks.base.threads import one_thread_by_default
from tracks.plausibility import check_raceable

_SCHEDULE = {"iterations", "minutes", "learning_rate", "resume"}
_OPTIONS = {
    "hjb": {"grid", "resume"},
    "sl": {"init", *_SCHEDULE},
    "hjb-rl": {"init", *_SCHEDULE},
    "rl": _SCHEDULE,
    "lookahead": {"track", "init", *_SCHEDULE},
    "quick": {"track", *_SCHEDULE},
    "pd": {"track", "init", "iterations", "minutes", "method", "sim"},
    "bang-bang": set(),
}
"""What each stage takes besides --out and --seed."""
_REINFORCED = ("hjb-rl", "rl", "lookahead", "quick")
_STARTS_FROM = {"sl": "hjb", "hjb-rl": "sl", "lookahead": "hjb"}


def train(run: Run) -> Path | None:
    """Returns the checkpoint's path. Under torchrun only the first rank has one, and the stages
    that take seconds run on that rank alone."""
    _check_options(run)
    if run.track:
        check_raceable(run.track)
    is_first = os.environ.get("RANK", "0") == "0" or "TORCHELASTIC_RUN_ID" not in os.environ
    if not is_first:
        LOGGER.setLevel("WARNING")
    if run.stage in _REINFORCED or (is_first and run.stage == "sl"):
        _train_network(run)
    elif is_first and run.stage == "hjb":
        check_fits_in_memory(_problem(run))
        with run.claim_folder():
            _solve_table(run)
    elif is_first:
        from offline.training.search.stage import train_line_follower

        train_line_follower(run)
    return run.checkpoint if is_first else None


def _check_options(run: Run) -> None:
    given = {option for option in set().union(*_OPTIONS.values()) if getattr(run, option)}
    if extra := sorted(given - _OPTIONS[run.stage]):
        takers = [stage for stage, options in _OPTIONS.items() if extra[0] in options]
        flag = f"--{extra[0].replace('_', '-')}"
        raise InputError(f"{run.stage} takes no {flag}, which is for {', '.join(takers)}.")


def _train_network(run: Run) -> None:
    for module in ("torch", "tensorboard", "matplotlib"):
        require(module, "train")
    from offline.training.rl import ranks, stages

    with one_thread_by_default(), ExitStack() as stack:
        if run.stage in _REINFORCED:
            stack.enter_context(ranks.joined())
        start = ranks.from_first(lambda: _begin(run, stack))
        stages.RUNNERS[run.stage](replace(run, began=time.monotonic()), start)


def _begin(run: Run, stack: ExitStack) -> Checkpoint | None:
    """Claim the folder until `stack` closes, and find or make the policy to start from."""
    init = run.init
    if run.track and run.stage == "lookahead":
        init = str(resolve(init or GENERAL, run.track))
    given = starting_checkpoint(init) if init else None
    stack.enter_context(run.claim_folder())
    return given or (_earlier_stage(run) if run.stage in _STARTS_FROM else None)


def _earlier_stage(run: Run) -> Checkpoint:
    """Return the complete checkpoint of the stage before this one, which is run if need be."""
    from offline.training.rl import stages

    earlier = run.leading_to_this(_STARTS_FROM[run.stage])
    if earlier.checkpoint.exists():
        found = load_checkpoint(earlier.checkpoint)
        if stages.is_complete(found.header):
            say(f"Starting from {earlier.checkpoint}")
            return found
        if found.header.command != earlier.command:
            raise InputError(
                f"{earlier.checkpoint} was cut short. Finish it first, by adding this --out and "
                f"--resume to `{found.header.command}`."
            )
        say(f"{earlier.checkpoint} was cut short, so it is finished first.")
    if earlier.stage == "hjb":
        check_fits_in_memory(_problem(earlier))
        _solve_table(earlier)
    else:
        stages.RUNNERS[earlier.stage](earlier, _earlier_stage(earlier))
    return load_checkpoint(earlier.checkpoint)


def _problem(run: Run) -> Problem:
    return Problem(grid(run.grid or 1.0))


def _solve_table(run: Run) -> None:
    if run.checkpoint.exists():
        run.check_same_as(load_checkpoint(run.checkpoint).header.command)
        return
    with progress_bar("hjb", math.log(AVOID_COST / TOLERANCE_S)) as update:

        def show(change_s: float) -> None:
            done = math.log(AVOID_COST / max(change_s, TOLERANCE_S))
            update(done, f"largest change {change_s:.1e} s, tolerance {TOLERANCE_S:.0e} s")

        solution = solve(_problem(run), on_sweep=show)
    figures = {"sweeps": solution.sweeps, "change_s": solution.change_s}
    run.save("table", NEXT_GATE.name, solution.policy.arrays(), figures, complete=True)
