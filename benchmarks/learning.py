"""From nothing to a lap under Soccer Field's record: `train quick` beside stable-baselines3."""

import math
import statistics
import tempfile

from benchmarks.processes import OURS, PEERS, hjb_racer, job, print_heading, print_row

SEEDS = (11, 12, 13)


def main() -> None:
    print_heading("Trainer", "Cores", "Each seed (s)", "Median (s)")
    for name, python, module in (
        ("`quick`", OURS, "learning"),
        ("stable-baselines3", PEERS, "peer_learning"),
    ):
        job(python, module, 0)  # so that the kernels are compiled
        for cores in (1, 2):
            results = [job(python, module, seed, cores=cores).json for seed in SEEDS]
            times = [result["time_s"] if result["reached"] else math.inf for result in results]
            each = ", ".join(f"{time_s:.1f}" for time_s in times)
            print_row(name, cores, each, f"{statistics.median(times):.1f}")

    print_heading("`train quick`, whole", "Time (s)", "Lap (s)", "Clean, of 1000")
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as out:
            done = hjb_racer("train", "quick", "--seed", seed, "--out", out, "--json")
            policy = done.json["checkpoint"]
            [row] = hjb_racer("evaluate", "--policy", policy, "--races", 1000, "--json").json
        print_row(f"Seed {seed}", f"{done.wall_s:.1f}", f"{row['time_s_mean']:.2f}", row["clean"])
