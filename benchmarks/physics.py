"""Ticks per second of the whole simulator (delay, physics, rate loop, contacts), on one core.

Run from the checkout: python -m benchmarks.physics
"""

import time

import numpy as np

from offline.sim.simulator import Simulator
from policies.attitude import STEP_TICKS
from tracks.courses import pack
from tracks.files import load_track

STEPS = 200


def ticks_per_second(drones: int) -> float:
    """The drones climb from Soccer Field's pad under random rate commands."""
    sim = Simulator(pack([load_track()]).take(np.zeros(drones, int)))
    commands = np.random.default_rng(0).normal(
        [0, 0, 0, 0.9], [0.5, 0.5, 0.1, 0.03], (8, drones, 4)
    )
    commands = np.concatenate([commands, commands * [-1, -1, -1, 1]]).astype(np.float32)
    began = time.perf_counter()
    for step in range(STEPS):
        sim.send(commands[step % len(commands)])
        sim.advance(STEP_TICKS)
    return drones * STEPS * STEP_TICKS / (time.perf_counter() - began)


if __name__ == "__main__":
    ticks_per_second(1)  # compiles
    for drones in (1, 1024, 65_536):
        median = np.median([ticks_per_second(drones) for _ in range(5)])
        print(f"{drones:>6} drones: {median / 1e6:6.1f} M ticks/s")
