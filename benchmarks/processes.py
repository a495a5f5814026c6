"""Run a program on given cores, and measure it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[1]
OURS, PEERS = sys.executable, ROOT / ".venv-peers" / "bin" / "python"
CORES = sorted(os.sched_getaffinity(0))


class Measured(NamedTuple):
    output: str
    wall_s: float
    peak_mb: float

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def run(*command: object, cores: int = 2, folder: Path = ROOT, **variables: str) -> Measured:
    """Exit status 1 is a result, such as a race that was not finished. A crash is not."""
    allowed = ",".join(map(str, CORES[-cores:]))
    environment = os.environ | {"OMP_NUM_THREADS": str(cores), "PYTHONPATH": str(ROOT)} | variables
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        child = subprocess.Popen(
            ["taskset", "-c", allowed, *map(str, command)],
            cwd=folder,
            env=environment,
            stdout=output,
            stderr=errors,
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall_s, child.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        printed = output.read()
        if child.returncode and not (child.returncode == 1 and printed):
            sys.exit(f"{command} failed:\n{errors.read()}")
        return Measured(printed, wall_s, usage.ru_maxrss / 1000)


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
