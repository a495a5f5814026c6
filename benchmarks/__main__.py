"""`make bench`: the tables of docs/speed.md. Arguments choose sections; without any, all run."""

import platform
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.processes import CORES

SECTIONS = (
    "physics",
    "hjb",
    "learning",
    "ranks",
    "racing_line",
    "client",
    "lockstep",
    "commands",
    "scenery",
    "hidden_scenery",
)

if unknown := set(sys.argv[1:]) - set(SECTIONS):
    sys.exit(f"Unknown section {unknown.pop()}. Choose from {', '.join(SECTIONS)}.")
[model, *_] = (line for line in Path("/proc/cpuinfo").read_text().splitlines() if "name" in line)
print(f"{model.partition(': ')[2]}, {len(CORES)} cores, Python {platform.python_version()}")
for section in sys.argv[1:] or SECTIONS:
    import_module(f"benchmarks.{section}").main()
