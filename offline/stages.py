"""`train`: run a stage, after the stages that it starts from."""

import math
import time
from dataclasses import replace
from pathlib import Path

from offline.extras import require
from offline.hjb.problem import AVOID_COST, Problem, grid
from offline.hjb.solver import TOLERANCE_S, check_fits_in_memory, solve
from offline.run_folder import Run
from policies.catalog import GENERAL, find_checkpoint
from policies.checkpoint import Checkpoint, load_checkpoint
from policies.senses import NEXT_GATE
from racer.console import progress_bar, say
from tracks.errors import InputError

_STARTS_FROM = {"sl": "hjb", "hjb-rl": "sl", "lookahead": "hjb"}


def train(run: Run) -> Path:
    """Returns the checkpoint's path."""
    if run.stage in ("pd", "bang-bang"):
        from offline.search.stage import train_line_follower

        train_line_follower(run)
        return run.checkpoint
    if run.method or run.sim:
        raise InputError("--method and --sim are for pd. Leave them out.")
    if run.track and run.stage != "lookahead":
        raise InputError(f"{run.stage} trains on a single gate. Leave out --track.")
    if run.grid and run.stage != "hjb":
        raise InputError("--grid is for hjb. Train that into the same --out first.")
    if run.stage == "hjb":
        if run.init or run.iterations or run.minutes or run.learning_rate:
            raise InputError("hjb solves to a tolerance. It takes --out, --grid and --seed only.")
        problem = Problem(grid(run.grid or 1.0))
        check_fits_in_memory(problem)
        run.claim_folder()
        if not run.checkpoint.exists():
            _solve_table(run, problem)
        return run.checkpoint

    if run.stage == "rl" and run.init:
        raise InputError("rl starts from a random network. With --init, train hjb-rl.")
    for module in ("torch", "tensorboard", "matplotlib"):
        require(module, "train")
    from offline.training import monitor, stages

    init = run.init or (run.track and GENERAL)
    given = find_checkpoint(init) if init else None
    run.claim_folder()
    start = given or (_earlier_stage(run) if run.stage in _STARTS_FROM else None)
    run = replace(run, began=time.monotonic())
    stages.RUNNERS[run.stage](run, start)
    monitor.draw_result(run)
    if run.out_of_time:
        say(f"Stopped at --minutes {run.minutes:g}. --resume goes on.")
    return run.checkpoint


def _earlier_stage(run: Run) -> Checkpoint:
    earlier = run.leading_to_this(_STARTS_FROM[run.stage])
    if earlier.checkpoint.exists():
        say(f"Starting from {earlier.checkpoint}")
    else:
        train(earlier)
    return load_checkpoint(earlier.checkpoint)


def _solve_table(run: Run, problem: Problem) -> None:
    with progress_bar("hjb", math.log(AVOID_COST / TOLERANCE_S)) as update:

        def show(change_s: float) -> None:
            done = math.log(AVOID_COST / max(change_s, TOLERANCE_S))
            update(done, f"largest change {change_s:.1e} s, tolerance {TOLERANCE_S:.0e} s")

        solution = solve(problem, on_sweep=show)
    figures = {"sweeps": solution.sweeps, "change_s": solution.change_s}
    run.save("table", NEXT_GATE.name, solution.policy.arrays(), **figures)
