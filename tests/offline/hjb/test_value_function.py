import numpy as np
import pytest

import hjb_racer as api
from policies.belief import Belief
from policies.drone import ADRL_DRONE
from policies.state import at_rest
from tracks.courses import pack


@pytest.fixture(scope="module")
def hjb():
    return api.solve_hjb(grid=0.6)


def test_the_value_is_the_time_to_the_gate_or_the_cost_of_a_crash(hjb):
    lined_up, too_late = hjb.value([[0, -3, 0, 0, 10, 0], [3, -0.5, 0, 0, 12, 0]])
    assert lined_up == pytest.approx(0.3, abs=0.15)
    assert too_late == pytest.approx(10, abs=0.2)
    assert hjb.value([0, -3, 0, 0, 10, 0]).shape == ()
    assert hjb.thrust(np.zeros((4, 2, 6))).shape == (4, 2, 3)


def test_a_stronger_drone_gets_there_sooner(hjb):
    strong = api.solve_hjb(api.Drone(thrust_to_weight=4), grid=0.6, max_tilt_deg=75)
    at_rest_far_out = [0, -10, 0, 0, 0, 0]
    assert strong.value(at_rest_far_out) < 0.85 * hjb.value(at_rest_far_out)


def test_a_view_gives_the_gate_frames_answers_in_world_axes(hjb):
    # The gate is flown northward, so its x points west. It is smaller than the nominal one.
    gate = api.Gate((10, 20, -5), heading_deg=0, width=1.28)
    belief = Belief(pack([api.Track("t", api.Start((0, 0, 0)), [gate])]), ADRL_DRONE)
    states = at_rest(np.array([[3.3, 18.6, -5.45]]))
    states["vel"] = (7.1, 0.9, 0.25)
    view = belief.view(states, np.zeros(1, int))
    local = [1.4 * 1.25, -6.7, -0.45, -0.9 * 1.25, 7.1, 0.25]
    assert hjb.covers(view).all()
    assert hjb.value(view) == pytest.approx(hjb.value([local]), abs=1e-3)
    west, north, down = hjb.thrust(local)
    assert hjb.thrust(view)[0] == pytest.approx([north, -west, down], abs=1e-2)
    for index, (field, axis) in enumerate((f, a) for f in ("pos", "vel") for a in range(3)):
        moved = states.copy()
        moved[field][0, axis] += 0.01
        slope = (hjb.value(view._replace(states=moved)) - hjb.value(view)) / 0.01
        assert hjb.gradient(view)[0, index] == pytest.approx(slope[0], abs=0.01)


def test_a_slice_shows_the_values_of_its_states(hjb):
    [mesh] = hjb.plot("vy", "z", y=-4).axes[0].collections
    assert mesh.get_array()[0, -1] == pytest.approx(hjb.value([0, -4, -3, 0, 15, 0]))


@pytest.mark.parametrize(
    "call",
    [
        lambda hjb: hjb.value([1, 2, 3]),
        lambda hjb: hjb.gradient([np.nan] * 6),
        lambda hjb: hjb.thrust("ahead"),
        lambda hjb: hjb.plot("x", "x"),
        lambda hjb: hjb.plot(speed=3),
        lambda hjb: api.solve_hjb(sigma=-1),
        lambda hjb: api.solve_hjb(grid=50),
        lambda hjb: api.solve_hjb(max_speed_m_s=5),
        lambda hjb: api.solve_hjb(api.Drone(radius=0.9)),
    ],
)
def test_wrong_input_is_refused(hjb, call):
    with pytest.raises(api.InputError):
        call(hjb)


def test_the_safety_filter_saves_the_reckless_controller(example):
    reckless, filtered, share = example("safety_filter.py")
    assert reckless == "Reckless: 0 of 100 clean"
    assert int(filtered.split()[1]) >= 95
    assert int(share.split()[3].rstrip("%")) < 60


def test_a_state_is_covered_only_if_its_velocity_is_on_the_grid_too(hjb):
    states = [[0, -5, 0, 0, 8, 0], [0, -5, 0, 0, 25, 0], [0, -20, 0, 0, 8, 0]]
    assert hjb.covers(states).tolist() == [True, False, False]


def test_a_grid_that_is_too_coarse_to_trust_gets_a_warning():
    with pytest.warns(UserWarning, match="factor of two"):
        api.solve_hjb(grid=0.3)
