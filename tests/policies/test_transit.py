import numpy as np
import pytest

from offline.sim.conditions import NOMINAL
from offline.sim.link import LocalLink
from policies.catalog import load_controller
from policies.control.aids import Mode
from racer.loop import fly
from tracks.courses import pack
from tracks.track import Gate, Start, Track


def transit_speeds(*gates):
    track = Track("far", Start((0, 0, 0), 90), tuple(map(Gate, gates)), floor_z=0.5)
    link, speeds = LocalLink(pack([track]), np.random.default_rng(0), conditions=NOMINAL), []

    def watch(step):
        if step.modes[0] == Mode.TRANSIT:
            speeds.append(np.linalg.norm(step.reading.states["vel"][0]))

    return fly(link, load_controller("hjb-rl"), watch=watch).summary(0), np.array(speeds)


def test_from_rest_transit_flies_at_5_m_s():
    result, speeds = transit_speeds((10, 40, -3))
    assert result["clean"]
    assert speeds[len(speeds) // 2 :] == pytest.approx(5, abs=0.2)


def test_on_a_50_m_leg_transit_keeps_the_speed_that_the_drone_has():
    result, speeds = transit_speeds((0, 10, -1), (3, 60, -2))
    assert result["clean"]
    assert speeds[0] > 8
    assert speeds == pytest.approx(speeds[0], rel=0.1)
    flying_s = len(speeds) * 0.021
    assert result["transit_share"] == pytest.approx(flying_s / result["time_s"], abs=0.01)
    assert result["policy_share"] == pytest.approx(1 - result["transit_share"])
