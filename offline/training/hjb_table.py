"""The stage that solves the HJB problem, and saves its best thrusts as a table."""

import math
from dataclasses import dataclass

from offline.hjb.problem import AVOID_COST, Problem
from offline.hjb.solver import TOLERANCE_S, check_fits_in_memory, solve
from offline.training.run import Run
from policies.checkpoint import load_checkpoint
from policies.observations.catalog import NEXT_GATE
from tracks.base.progress import progress_bar


@dataclass(frozen=True)
class TableConfig:
    """How finely the HJB problem is solved."""

    grid: float = 1.0
    """The number of nodes on each axis is multiplied by this."""
    tolerance_s: float = TOLERANCE_S


HJB = TableConfig()


def _problem(run: Run, config: TableConfig) -> Problem:
    return Problem.for_drone(run.drone, run.options.grid or config.grid)


def check_table(run: Run, config: TableConfig, start: None) -> None:
    """Refuse a drone that fits through no standard gate, and a grid that fits in no memory."""
    check_fits_in_memory(_problem(run, config))


def solve_table(run: Run, config: TableConfig, start: None) -> None:
    """Solve the problem for the run's drone and save the table, unless the folder has it."""
    path = run.files.checkpoint
    if path.exists():
        header = load_checkpoint(path).header
        run.provenance.check_resumes(path, header.command, header.drone)
        return
    tolerance_s = config.tolerance_s
    with progress_bar(run.options.stage, math.log(AVOID_COST / tolerance_s)) as update:

        def show(change_s: float) -> None:
            done = math.log(AVOID_COST / max(change_s, tolerance_s))
            update(done, f"largest change {change_s:.1e} s, tolerance {tolerance_s:.0e} s")

        solution = solve(_problem(run, config), tolerance_s, show)
    figures = {"sweeps": solution.sweeps, "change_s": solution.change_s}
    arrays = solution.policy.arrays()
    run.provenance.checkpoint("table", NEXT_GATE, arrays, figures, complete=True).save(path)
