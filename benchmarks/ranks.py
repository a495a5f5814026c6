"""The trainer's throughput on one core, on two threads, and as two ranks under torchrun."""

from benchmarks.processes import OURS, job, print_heading, print_row, run

TORCHRUN = (OURS, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1")


def main() -> None:
    """Print a row of throughputs for each recipe."""
    print_heading("Recipe", "One core (decisions/s)", "`OMP_NUM_THREADS=2`", "Two ranks, pinned")
    for recipe in ("GENERAL", "SPECIALIST", "QUICK"):
        one, plain = (job(OURS, "trainer", recipe, cores=cores).json for cores in (1, 2))
        module = ("-m", "benchmarks.jobs.trainer", recipe)
        ranks = run(*TORCHRUN, "--nproc-per-node", 2, *module, OMP_NUM_THREADS="1").json
        print_row(recipe.lower(), f"{one:,.0f}", f"× {plain / one:.2f}", f"× {ranks / one:.2f}")
