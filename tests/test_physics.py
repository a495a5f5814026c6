"""The simulator against flights recorded from AirSim's own physics code."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from offline.sim.simulator import Simulator
from tracks.courses import pack
from tracks.track import Gate, Start, Track

FLIGHTS = sorted((Path(__file__).parent / "data" / "flights").glob("*.csv"))
OPEN_SKY = Track("open sky", Start((5000, 0, 0)), (Gate((5000, 10, 0)),))
COLUMNS = {
    "pos": "x y z",
    "vel": "vx vy vz",
    "quat": "qw qx qy qz",
    "rates": "p q r",
    "acc": "ax ay az",
    "ang_acc": "dp dq dr",
    "mixed": "u0 u1 u2 u3",
    "lagged": "f0 f1 f2 f3",
    "acting": "m0 m1 m2 m3",
    "kp": "kp_p kp_q kp_r",
    "ki": "ki_p ki_q ki_r",
    "kd": "kd_p kd_q kd_r",
}


def replay(flight):
    """Fly the recorded commands open loop, and return the state at every row."""
    sim = Simulator(pack([OPEN_SKY]))
    sim.set("landed", 0)
    for field, columns in COLUMNS.items():
        sim.set(field, flight.loc[0, columns.split()].to_numpy(float))
    commands = flight[["cmd_p", "cmd_q", "cmd_r", "cmd_throttle"]].to_numpy(np.float32)
    states = [sim.states()]
    for command, ticks in zip(commands, np.diff(flight["tick"]), strict=False):
        for _ in range(ticks):
            sim.send(np.array([command]))
            sim.advance(1)
        states.append(sim.states())
    return np.concatenate(states)


@pytest.mark.parametrize("path", FLIGHTS, ids=lambda path: path.stem)
def test_a_recorded_flight_replays_within_a_centimetre(path):
    flight = pd.read_csv(path)
    states = replay(flight)
    assert np.linalg.norm(states["pos"] - flight[["x", "y", "z"]], axis=1).max() < 0.01
    assert np.abs(states["rates"] - flight[["p", "q", "r"]].to_numpy()).max() < 0.01


def test_the_flights_are_there():
    assert len(FLIGHTS) >= 21
