"""The HJB solver beside hj-reachability, on `known_answer`'s problems, on one core and on two."""

from benchmarks.known_answer import PROBLEMS
from benchmarks.processes import OURS, PEERS, job, print_heading, print_row

RUNS = (
    *(("Ours", OURS, "hjb", nodes) for nodes in (7, 9, 13)),
    *(
        (f"hj-reachability, `{accuracy}`", PEERS, "peer_hjb", nodes, accuracy)
        for nodes, accuracy in ((5, "low"), (5, "very_high"), (7, "very_high"))
    ),
)


def main() -> None:
    for problem in PROBLEMS:
        headings = ("Cells", "Mean error (s)", "One core (s)", "Two cores (s)", "Peak memory (MB)")
        print_heading(f"Solver, on the {problem}", *headings)
        for name, python, module, nodes, *setting in RUNS:
            one, two = (job(python, module, problem, nodes, *setting, cores=n).json for n in (1, 2))
            times = (f"{result['solve_s']:.2f}" for result in (one, two))
            print_row(name, f"{nodes}⁶", f"{one['error_s']:.3f}", *times, f"{one['peak_mb']:.0f}")
