"""Run a program on given cores, and measure it."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[1]
OURS, PEERS = sys.executable, ROOT / ".venv-peers" / "bin" / "python"
CORES = sorted(os.sched_getaffinity(0))


class Measured(NamedTuple):
    output: str
    wall_s: float

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def run(*command: object, cores: int = 2, folder: Path = ROOT, **variables: str) -> Measured:
    """`variables` go into its environment."""
    pinned = ["taskset", "-c", ",".join(map(str, CORES[-cores:])), *map(str, command)]
    environment = os.environ | {"OMP_NUM_THREADS": str(cores), "PYTHONPATH": str(ROOT)} | variables
    began = time.perf_counter()
    done = subprocess.run(pinned, cwd=folder, env=environment, capture_output=True, text=True)
    # A race that is cut short and a risk that is not met are results, though they exit with 1.
    is_result = done.returncode == 1 and done.stdout and "Traceback" not in done.stderr
    if done.returncode and not is_result:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return Measured(done.stdout, time.perf_counter() - began)


def job(python: object, module: str, *args: object, cores: int = 1) -> Measured:
    """A module of `benchmarks.jobs`, whose last line of output is JSON."""
    measured = run(python, "-m", f"benchmarks.jobs.{module}", *args, cores=cores)
    return measured._replace(output=measured.output.splitlines()[-1])


def hjb_racer(*args: object, **options: Any) -> Measured:
    return run(OURS, ROOT / "cli.py", *args, **options)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---|" + "---:|" * (len(cells) - 1))
