"""The stage that solves the HJB problem, and saves its best thrusts as a table."""

from dataclasses import dataclass

from offline.hjb.problem import Problem
from offline.hjb.solver import TOLERANCE_S, check_fits_in_memory, solve_showing_progress
from offline.training.run import Run
from policies.checkpoint import load_checkpoint
from policies.observations.catalog import NEXT_GATE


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
    solution = solve_showing_progress(_problem(run, config), config.tolerance_s)
    figures = {"sweeps": solution.sweeps, "change_s": solution.change_s}
    arrays = solution.policy.arrays()
    run.provenance.checkpoint("table", NEXT_GATE, arrays, figures, complete=True).save(path)
