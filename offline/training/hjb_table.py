"""The stage that solves the HJB problem, and saves its best thrusts as a table."""

from dataclasses import dataclass

from offline.hjb.settings import HjbSettings
from offline.hjb.solver import check_fits_in_memory, solve_showing_progress
from offline.training.run import Run
from policies.checkpoint import load_checkpoint
from policies.observations.catalog import NEXT_GATE


@dataclass(frozen=True)
class TableConfig:
    """The stage's config has one section."""

    hjb: HjbSettings


HJB = TableConfig(HjbSettings())


def check_table(run: Run, config: TableConfig, start: None) -> None:
    """Refuse a drone that fits through no standard gate, and a grid that fits in no memory."""
    check_fits_in_memory(config.hjb.problem(run.drone))


def solve_table(run: Run, config: TableConfig, start: None) -> None:
    """Solve the problem for the run's drone and save the table, unless the folder has it."""
    path = run.files.checkpoint
    if path.exists():
        header = load_checkpoint(path).header
        run.provenance.check_resumes(path, header.command, header.drone)
        return
    solution = solve_showing_progress(config.hjb.problem(run.drone), config.hjb.tolerance_s)
    figures = {"sweeps": solution.sweeps, "change_s": solution.change_s}
    arrays = solution.policy.arrays()
    run.provenance.checkpoint("table", NEXT_GATE, arrays, figures, complete=True).save(path)
