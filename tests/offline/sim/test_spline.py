import numpy as np
import pytest

import hjb_racer as api
from offline.sim.races import run_races
from offline.sim.spline_planner import SAMPLE_S, plan
from policies.catalog import load_controller
from policies.controller import View
from policies.spline import SPLINES
from policies.state import on_pads
from tracks.courses import pack


def at_rest_at_both_ends(points):
    fixed = np.full((len(points), 5, 3), np.nan)
    fixed[:, 0], fixed[[0, -1], 1:4] = points, 0
    return fixed


def test_one_segment_takes_the_documented_time_and_is_symmetric():
    curve = plan(at_rest_at_both_ends([(0, 0, 0), (10, 0, 0)]), 15, 7.5)
    time_s = 20 / 15 * (1 + 6.5 * 2 * np.exp(-20 / 15))
    assert len(curve.positions) * SAMPLE_S == pytest.approx(time_s, abs=2 * SAMPLE_S)
    times = SAMPLE_S * np.arange(len(curve.positions))
    assert np.interp(time_s / 2, times, curve.positions[:, 0]) == pytest.approx(5, abs=1e-3)
    # The least jerk of any curve is the quintic's 720 d² / T⁵, which zero jerk at the ends adds to.
    jerk = np.diff(curve.accelerations[:-1, 0]) / SAMPLE_S
    assert 1 < (jerk**2).sum() * SAMPLE_S / (720 * 100 / time_s**5) < 1.6


def test_a_curve_passes_its_waypoints_within_its_limits():
    points = np.array([(0, 0, 0), (30, 0, 0), (30, 40, -5), (0, 50, 0)])
    curve = plan(at_rest_at_both_ends(points), 4, 30)
    assert np.linalg.norm(curve.positions[:, None] - points, axis=2).min(axis=0).max() < 0.05
    assert 3 < np.linalg.norm(curve.velocities, axis=1).max() <= 4
    np.testing.assert_allclose(
        np.gradient(curve.positions, SAMPLE_S, axis=0), curve.velocities, atol=0.01
    )


@pytest.mark.parametrize("name", SPLINES)
@pytest.mark.parametrize("y", [3, 4.9, 5, 6, 12])
def test_a_route_never_holds_what_kills_the_simulator(sprint, name, y):
    gates, courses, _ = pack([sprint])
    states = on_pads(courses)
    states["pos"] = (0, y, -1)
    route = load_controller(name).route(View(states, gates, courses, np.zeros(1, np.int32)), 0)
    assert np.linalg.norm(np.diff([(0, y, -1), *route.waypoints], axis=0), axis=1).min() > 0.1


@pytest.mark.parametrize("name", SPLINES)
def test_the_mock_and_the_in_process_link_fly_the_same_lap(sprint, tmp_path, name):
    over_rpc = api.race(name, sprint, lockstep=True, out=tmp_path)
    assert over_rpc["clean"]
    assert over_rpc["time_s"] == pytest.approx(
        run_races(load_controller(name), [sprint], 1).time_s[0], rel=0.1
    )
