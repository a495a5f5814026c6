"""Fly fixed inputs on a link, and replay them on our model to see how far apart the drones are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from offline.sim.simulator import Simulator
from policies.control.attitude import rate_gains
from policies.drone import ADRL_DRONE
from policies.firmware import STEP_S, TICK_S
from racer.link import Link, Reading
from tracks.base.arrays import Array
from tracks.courses import Courses

_ROCKING = ((6, 1), (12, -1), (6, 1))
_STRETCHES = [
    (20, (0, 0, 0, 0.8)),
    (16, (0, 0, 0, 0.4)),
    *((steps, (*axis * rate, 0.6)) for axis in np.eye(3) for steps, rate in _ROCKING),
    (15, (0, 0, 0, 0.6)),
]
"""Each is so many steps of one command: a hop, a rocking about each axis, and a hover."""
_COMMANDS = np.array([command for steps, command in _STRETCHES for _ in range(steps)], np.float32)
_THRUST_SCALES = np.linspace(0.75, 1.35, 121)


class ModelFit(NamedTuple):
    """How a flown drone compares with our model of ADRL's.

    Attributes:
        thrust_scale: The multiple of the model's thrust that follows the flown height best.
        drift_m: The farthest that the unscaled model strays from the flown path.
        rate_error: The RMS difference in body rates from the scaled model, in rad/s.
        flown_s: How long the inputs lasted.
    """

    thrust_scale: float
    drift_m: float
    rate_error: float
    flown_s: float


def fly_test_inputs(link: Link) -> list[Reading]:
    """Fly the inputs on a link of one drone, and return the readings before and after each step."""
    readings = [link.start(rate_gains(ADRL_DRONE))]
    for command in _COMMANDS:
        link.send(command[None])
        readings.append(link.wait())
    return readings


def fit_model(courses: Courses, readings: Sequence[Reading]) -> ModelFit:
    """Compare the readings that `fly_test_inputs` took on a course with our model."""
    flown = np.array([reading.states for reading in readings])
    modelled = _replay(courses, readings)
    offsets = modelled["pos"] - flown["pos"]
    unscaled = np.abs(_THRUST_SCALES - 1).argmin()
    best = np.abs(offsets[..., 2]).sum(axis=0).argmin()
    rate_errors = modelled["rates"][:, best] - flown["rates"][:, 0]
    return ModelFit(
        thrust_scale=float(_THRUST_SCALES[best]),
        drift_m=float(np.linalg.norm(offsets[:, unscaled], axis=1).max()),
        rate_error=float(np.sqrt(np.mean(rate_errors**2))),
        flown_s=len(_COMMANDS) * STEP_S,
    )


def _replay(courses: Courses, readings: Sequence[Reading]) -> Array:
    """Return the (readings, scales) `STATE`s of models that get each command when it acted."""
    count = len(_THRUST_SCALES)
    sim = Simulator(courses.take(np.zeros(count, int)), ADRL_DRONE)
    sim.set("kp", rate_gains(ADRL_DRONE))
    sim.set("thrust_scale", _THRUST_SCALES)
    acted_ticks = np.rint(np.array([one.time_s + one.lag_s for one in readings[:-1]]) / TICK_S)
    read_ticks = np.rint(np.array([one.time_s for one in readings]) / TICK_S).astype(int)
    states = []
    for tick in range(read_ticks.max() + 1):
        states.append(sim.states())
        acted = np.flatnonzero(acted_ticks <= tick)
        if len(acted):
            sim.send(np.tile(_COMMANDS[acted[-1]], (count, 1)))
        sim.advance(1)
    return np.asarray(np.array(states)[read_ticks])
