import numpy as np
import pytest

from offline.sim.conditions import NOMINAL
from offline.sim.link import LocalLink
from policies.control.attitude import FREE_HEADING, attitude_commands, rate_gains
from policies.drone import ADRL_DRONE, Drone
from policies.state import STATE
from tracks.courses import pack

ADRL = (FREE_HEADING, ADRL_DRONE.parameters())


def test_thrust_ahead_lowers_the_nose_and_thrust_to_the_right_lowers_the_right_side():
    states = np.array([((0, 0, 0), (1, 0, 0), (1, 0, 0, 0), (0, 0, 0))] * 2, STATE)
    ahead, right = attitude_commands(
        states, np.array([[1, 0, -10], [0, 1, -10]], np.float32), *ADRL
    )
    assert np.sign(ahead[:3]).tolist() == [0, -1, 0]
    assert np.sign(right[:3]).tolist() == [1, 0, 0]


@pytest.mark.parametrize("thrust", [(0, 0, -12), (9, 0, -13), (-6, 7, -13)])
def test_from_its_pad_the_drone_comes_to_accelerate_as_newton_says(sprint, thrust):
    link = LocalLink(pack([sprint]), np.random.default_rng(0), Drone(drag_scale=0), NOMINAL)
    reading = link.start(rate_gains(ADRL_DRONE))
    for _ in range(40):
        link.send(attitude_commands(reading.states, np.array([thrust], np.float32), *ADRL))
        reading = link.wait()
    assert link.sim.get("acc")[0] == pytest.approx(np.add(thrust, (0, 0, 9.80665)), abs=0.05)
