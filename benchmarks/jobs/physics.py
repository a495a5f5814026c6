"""Ticks per second of the whole simulator (delay, physics, rate loop, contacts), for N drones."""

import sys
import time

import numpy as np

from offline.sim.simulator import Simulator
from policies.firmware import STEP_TICKS
from tracks.courses import pack
from tracks.files import load_track


def ticks_per_second(drones: int, steps: int) -> float:
    """Time drones that take off from Soccer Field's pad, with a random command every 21 ms."""
    sim = Simulator(pack([load_track()]).take(np.zeros(drones, int)))
    rng = np.random.default_rng(0)
    commands = rng.normal([0, 0, 0, 0.9], [0.5, 0.5, 0.1, 0.03], (8, drones, 4))
    commands = np.concatenate([commands, commands * [-1, -1, -1, 1]]).astype(np.float32)
    began = time.perf_counter()
    for step in range(steps):
        sim.send(commands[step % len(commands)])
        sim.advance(STEP_TICKS)
    return drones * steps * STEP_TICKS / (time.perf_counter() - began)


ticks_per_second(1, 1)
print(np.median([ticks_per_second(int(sys.argv[1]), 1000) for _ in range(3)]))
