"""crazyflow's steps per second with its rate controller, for N drones, at its best setting."""

import sys
import time

import jax
import numpy as np
from crazyflow.control import Control
from crazyflow.dynamics import Dynamics
from crazyflow.sim import Sim

drones = int(sys.argv[1])
sim = Sim(n_worlds=drones, control=Control.body_rate, dynamics=Dynamics.first_principles)
commands = np.random.default_rng(0).normal([0, 0, 0, 0.6], [0.5, 0.5, 0.1, 0.02], (drones, 1, 4))
commands = jax.numpy.asarray(commands, "float32")


def steps_per_second(steps_per_call: int, calls: int) -> float:
    """Time so many calls, and return the drone steps for each second."""
    began = time.perf_counter()
    for _ in range(calls):
        sim.body_rate_control(commands)
        sim.step(steps_per_call)
    jax.block_until_ready(sim.data)
    return drones * steps_per_call * calls / (time.perf_counter() - began)


def median_speed(steps_per_call: int) -> float:
    """Return the median speed of three runs of about half a second each."""
    steps_per_second(steps_per_call, 1)  # The first call compiles.
    calls = int(0.5 * steps_per_second(steps_per_call, 1) / drones / steps_per_call) + 1
    return float(np.median([steps_per_second(steps_per_call, calls) for _ in range(3)]))


# Ten steps are our 21 ms. It is faster when commands come less often.
print(max(map(median_speed, (10, 50) if drones > 10_000 else (10, 500))))
