"""`adapt` on three drones, beside its baselines. It prints the table in docs/adapting.md.

Run from the checkout: python -m benchmarks.adaptation ["No constraint" ...]
Each run gets one core, and as many run at once as there are cores.
"""

import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from benchmarks import processes
from benchmarks.processes import CORES
from tracks.files import load_track, save_track

SOCCER = load_track()
LOW_CEILING = replace(SOCCER, ceiling_z=SOCCER.gates[0].position[2] - 1)
CASES = {
    "(a)": (SOCCER, {"mass": 1.15}),
    "(b)": (SOCCER, {"drag_scale": 2, "wind": [4, 0, 0]}),
    "(c)": (LOW_CEILING, {"thrust_scale": 0.9}),
}
METHODS = {
    "`adapt`": (),
    "The GP's mean alone": ("--sampling", "mean"),
    "Step-by-step sampling": ("--sampling", "step-by-step"),
    "No constraint": ("--risk", "100%"),
}
UNADAPTED = "lookahead-Soccer_Field_Easy"
RECORDED_RACES = 5
TRUE_RACES = 4000


def hjb_racer(folder: Path, *args):
    """Run a command in the folder on one thread, and return its JSON."""
    command = (*args, "--json")
    return processes.hjb_racer(*command, folder=folder, cores=len(CORES), OMP_NUM_THREADS="1").json


def on_true_drone(folder: Path, *args):
    """Run a command with the folder's track and drone, and return its JSON."""
    return hjb_racer(folder, *args, "--track", "track.json", "--drone", "drone.json")


def record(folder: Path, track, drone) -> None:
    """Make a case's folder, with its track, its drone and the records of cautious races."""
    folder.mkdir()
    save_track(track, folder / "track.json")
    (folder / "drone.json").write_text(json.dumps(drone))
    races = on_true_drone(folder, "race", "--policy", "cautious", "--races", RECORDED_RACES)
    print(f"{folder.name}: {races['clean']} clean races of {races['time_s_mean']:.1f} s")


def row(folder: Path, method: str, policy: str, predicted: float) -> str:
    """Race the policy on the true drone, and return its row of the table."""
    [true] = on_true_drone(
        folder, "evaluate", "--policy", policy, "--races", TRUE_RACES, "--gap", "--recovery"
    )
    lap = f"{true['time_s_mean']:.2f} | {true['time_s_mean'] / true['optimum_s'] - 1:.1%}"
    aided = f"{true['recovery_share']:.1%}"
    actual = 1 - true["clean"] / TRUE_RACES
    return f"| {folder.name} | {method} | {predicted:.2%} | {actual:.2%} | {lap} | {aided} |"


def adapted(folder: Path, method: str) -> str:
    """Adapt by one method, and return its rows of the table."""
    began = time.monotonic()
    records = sorted(folder.glob("runs/*.csv"))
    result = hjb_racer(folder, "adapt", *records, "--out", method, *METHODS[method])
    print(f"{folder.name} {method}: {time.monotonic() - began:.0f} s, {result}", flush=True)
    rows = row(folder, method, result["checkpoint"] or result["safest"], result["risk"])
    if not METHODS[method]:
        rows = f"{row(folder, 'No adaptation', UNADAPTED, result['risk_before'])}\n{rows}"
    return rows


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root, ThreadPoolExecutor(len(CORES)) as pool:
        folders = [Path(root, name) for name in CASES]
        list(pool.map(lambda folder: record(folder, *CASES[folder.name]), folders))
        runs = [
            pool.submit(adapted, folder, method)
            for folder in folders
            for method in sys.argv[1:] or METHODS
        ]
        print(*(run.result() for run in runs), sep="\n")
