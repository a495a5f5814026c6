"""The accelerations in recorded flights that our simulator leaves unexplained."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from offline.training.adaptation.features import DRAG, POINT, features_of
from offline.training.adaptation.replay import Replay
from policies.drone import ADRL_DRONE, Drone
from policies.firmware import STEP_S, TICK_S
from racer.record import Recording
from tracks.base.arrays import Array
from tracks.base.errors import InputError

SPAN = 4
"""A sample has this many steps, over which the error in a command's timing averages out."""
LEAST_FLIGHT_S = 5.0
_MOST_SAMPLES = 2000
_LARGEST_M_S2 = 30.0
"""More than this is a bounce or a teleport that nobody reported."""


class Residuals(NamedTuple):
    """The samples of recorded flight, with one row for each.

    Attributes:
        points: (n, SPAN) the `POINT` in the middle of each of the sample's steps.
        weights: (n, SPAN) each step's share of the sample's time.
        accelerations: (n, 3) the recorded minus the simulated acceleration, in body axes and m/s².
        time_s: When in its race the sample begins.
        record: The number of its record.
        torque: That record's torque, as a multiple of the model's.
    """

    points: Array
    weights: Array
    accelerations: Array
    time_s: Array
    record: Array
    torque: Array

    def take(self, rows: Array) -> "Residuals":
        """Return the samples in these rows."""
        return Residuals(*(column[rows] for column in self))


def residuals_of(records: Sequence[Recording], drone: Drone = ADRL_DRONE) -> Residuals:
    """Return what the model `drone` fails to explain in the records, thinned if they are long."""
    replays = [Replay(record, drone) for record in records]
    samples = [replay.free_steps(SPAN) for replay in replays]
    stride = sum(map(len, samples)) // _MOST_SAMPLES + 1
    parts = [
        _residuals(replay, own[::stride], number, drone)
        for number, (replay, own) in enumerate(zip(replays, samples, strict=True))
        if len(own)
    ]
    flown_s = sum(len(part.time_s) for part in parts) * SPAN * STEP_S
    if flown_s < LEAST_FLIGHT_S:
        raise InputError(
            f"Too little flight: the records hold {flown_s:.1f} s clear of the pad, contacts, "
            f"splines and stalls of the link, and adapt needs {LEAST_FLIGHT_S:g}. Record more with "
            "`hjb-racer race --policy cautious`."
        )
    return Residuals(*map(np.concatenate, zip(*parts, strict=True)))


def _residuals(replay: Replay, samples: Array, number: int, drone: Drone) -> Residuals:
    steps = samples.ravel()
    delay, torque = replay.rate_loop(steps)
    ends, thrust = replay.fly(steps, delay, torque)
    before = replay.states[steps]
    after = replay.states[steps + 1]
    same_side = np.sign((before["quat"] * after["quat"]).sum(axis=1, keepdims=True))
    middle = Rotation.from_quat(before["quat"] + same_side * after["quat"], scalar_first=True)
    points = np.empty((2, len(steps)), POINT)
    points["quat"] = middle.as_quat(scalar_first=True)
    points["thrust"] = thrust
    points["drag"] = np.divide(drone.drag, drone.mass)
    points["vel"] = (before["vel"] + [after["vel"], ends["vel"]]) / 2

    # Within a step our drone's speed parts from the recorded one, and its drag with it.
    still = np.zeros(3, np.float32)
    recorded_drag, our_drag = (features_of(each, still)[..., DRAG].T for each in points)
    steps_s = TICK_S * (replay.ticks[steps + 1] - replay.ticks[steps])[:, None]
    extra = middle.inv().apply(after["vel"] - ends["vel"]) / steps_s + our_drag - recorded_drag

    extra = extra.reshape(-1, SPAN, 3)
    steps_s = steps_s.reshape(-1, SPAN)
    weights = steps_s / steps_s.sum(axis=1, keepdims=True)
    return Residuals(
        points[0].reshape(-1, SPAN),
        weights,
        np.einsum("nsa,ns->na", extra, weights),
        replay.time_s[samples[:, 0]],
        np.full(len(samples), number),
        np.full(len(samples), torque),
    ).take((np.linalg.norm(extra, axis=2) < _LARGEST_M_S2).all(axis=1))
