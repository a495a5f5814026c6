"""The HJB solver beside hj-reachability, on `known_answer`'s problem, each on one core."""

from benchmarks.processes import OURS, PEERS, job, print_heading, print_row

RUNS = (
    *(("Ours", OURS, "hjb", nodes) for nodes in (9, 13, 17)),
    *(
        (f"hj-reachability, `{accuracy}`", PEERS, "peer_hjb", nodes, accuracy)
        for nodes, accuracy in ((5, "low"), (9, "low"), (5, "very_high"), (7, "very_high"))
    ),
)


def main() -> None:
    print_heading("Solver", "Cells", "Mean error (s)", "Time (s)", "Peak memory (MB)")
    for name, python, module, nodes, *setting in RUNS:
        result = job(python, module, nodes, *setting).json
        figures = f"{result['error_s']:.3f} | {result['solve_s']:.2f} | {result['peak_mb']:.0f}"
        print_row(name, f"{nodes}⁶ = {nodes**6:,}", figures)
