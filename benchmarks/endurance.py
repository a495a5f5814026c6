"""Memory, threads and sockets over 1000 races in a row, client and mock together, on a fast clock.

Run from the checkout: python -m benchmarks.endurance
"""

import tempfile
import threading
from pathlib import Path

import psutil

from offline.mock.options import Options
from offline.mock.server import serving
from offline.mock.world import World
from policies.drone import ADRL_DRONE
from racer.race import RaceOptions, race
from tracks.track import Gate, Start, Track

RACES = 1000
DASH = Track("dash", Start((0, 0, 0), 90), (Gate((0, 2, -0.7)),), floor_z=0.5)


def watch(folder: Path, done: threading.Event) -> None:
    """Print what this process holds, at five points in the races."""
    process = psutil.Process()
    next_report = 10
    while not done.wait(0.2):
        if (races := len(list(folder.iterdir()))) >= next_report:
            use = f"{process.memory_info().rss / 1e6:.1f} MB, {process.num_threads()} threads"
            print(f"race {races:4}: {use}, {len(process.net_connections())} sockets", flush=True)
            next_report += 245


if __name__ == "__main__":
    world = World(DASH, ADRL_DRONE, Options(clock_speed=10))
    done = threading.Event()
    with serving(world) as address, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=watch, args=(Path(folder), done), daemon=True).start()
        summary = race(address, DASH, RaceOptions(races=RACES, out=Path(folder)))
        done.set()
    print(f"{summary['finished']} finished, {summary['clean']} clean")
