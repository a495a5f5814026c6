"""The solver against problems whose answers are known."""

import numpy as np
import pytest

from offline.hjb.problem import Problem, grid
from offline.hjb.solver import solve
from offline.hjb.target import AVOID_COST, Target
from policies.drone import ADRL_DRONE, Drone

PUSH = 10.0


def along_the_axis(nodes, target, sigma=0.0):
    """A double integrator in y, with thrust −PUSH, 0 or PUSH."""
    point = np.zeros(1, np.float32)
    y, vy = np.linspace(-10, 0, nodes, dtype="f4"), np.linspace(-4, 20, nodes, dtype="f4")
    thrusts = np.array([(0, push, -ADRL_DRONE.weight) for push in (-PUSH, 0, PUSH)], np.float32)
    solution = solve(
        Problem((point, y, point, point, vy, point), thrusts, target, 0.0, sigma), 3e-4
    )
    push = thrusts[solution.policy.choices.squeeze(), 1]
    return *np.meshgrid(y, vy, indexing="ij"), solution.values.squeeze(), push


def test_with_free_arrival_it_is_full_thrust_and_right_to_a_millisecond_on_a_coarse_grid():
    y, vy, values, push = along_the_axis(25, Target(max_speed_m_s=(99, 99, 99)))
    inner = (y < -1) & (vy > 0) & (vy < 10)
    exact = (np.sqrt(vy**2 - 2 * PUSH * y) - vy) / PUSH
    assert np.abs(values - exact)[inner].mean() < 1e-3
    assert (push[inner] == PUSH).all()


def test_with_a_speed_limit_at_the_gate_it_is_bang_bang():
    arrival, errors = 5.0, []
    for nodes in (49, 193, 769):
        target = Target(max_speed_m_s=(99, arrival, 99), overspeed_s_per_m_s=0.15)
        y, vy, values, push = along_the_axis(nodes, target)
        peak = np.sqrt((vy**2 + arrival**2) / 2 - PUSH * y)
        exact = (2 * peak - vy - arrival) / PUSH
        speeding_up = (y < -3) & (vy > 0) & (vy < 0.85 * peak)
        errors.append(np.abs(values - exact)[speeding_up].mean())
    assert errors[0] > 1.5 * errors[1] > 1.5**2 * errors[2]
    assert errors[2] < 0.04
    assert (push[speeding_up] == PUSH).all()
    assert (push[(y < -1) & (vy > 1.05 * peak) & (vy < 19)] == -PUSH).all()


def test_noise_makes_a_narrow_target_dearer():
    target = Target(max_speed_m_s=(99, 3, 99), overspeed_s_per_m_s=2)
    calm, noisy = (along_the_axis(49, target, sigma)[2][0, 8] for sigma in (0, 4))
    assert noisy > calm + 0.05


def test_the_avoid_set_is_the_frame_grown_by_the_drones_radius():
    side = np.float32([0.49, 0.51, 1.36, 1.38, 3])
    x = np.concatenate([-side[::-1], [0], side])
    axes = (x, np.float32([-3, -0.41, -0.39, 0]), [0], [-3, 0, 3], [-3, 0, 3], [0])
    values = solve(Problem(axes, sigma=0, target=Target(0.5))).values[5:-1, :, 0, 1, 1, 0]
    assert (values[:, 1] < AVOID_COST / 2).all()
    assert (values[:, 2] >= AVOID_COST - 1e-3).tolist() == [False, False, True, True, False]
    on_plane = solve(Problem(axes, sigma=0, target=Target(0.5))).values[5:-1, -1, 0, 1, 2, 0]
    assert on_plane == pytest.approx([0, 0, AVOID_COST, AVOID_COST, AVOID_COST], abs=1e-3)


@pytest.mark.parametrize("drag", [0.05, 1.0])
def test_drag_slows_the_point_as_its_closed_form_says(drag):
    point = np.zeros(1, np.float32)
    y, vy = np.linspace(-20, 0, 81), np.linspace(0, 16, 65)
    thrusts = np.array([(0, PUSH, -ADRL_DRONE.weight)], np.float32)
    problem = Problem(
        (point, y, point, point, vy, point), thrusts, Target(9, 0, (0, 0, 0), 0), drag, 0
    )
    from_rest_s = np.arccosh(np.exp(-drag * y)) / np.sqrt(drag * PUSH)
    assert solve(problem, 1e-5).values.squeeze()[:-8, 0] == pytest.approx(
        from_rest_s[:-8], rel=0.01
    )


def test_the_number_of_cores_does_not_change_the_result(monkeypatch):
    results = []
    for cores in (1, 3):
        monkeypatch.setattr("offline.hjb.solver.cpu_count", lambda cores=cores: cores)
        results.append(solve(Problem(grid(0.4))).values)
    assert np.array_equal(*results)


def test_without_a_frame_the_point_lines_up_beyond_the_plane():
    x = np.linspace(-4, 4, 33)
    axes = (x, [-1, 0], [0], np.linspace(-10, 10, 41), [1, 2], [0])
    thrusts = np.array([(push, 0, -ADRL_DRONE.weight) for push in (-PUSH, 0, PUSH)], np.float32)
    problem = Problem(axes, thrusts, Target(9, 0, (0, 0, 0), 0), 0, 0, has_frame=False)
    from_rest_s = np.sqrt(2 * np.maximum(np.abs(x) - 0.5, 0) / PUSH)
    assert solve(problem, 1e-5).values[:, 1, 0, 20, 0, 0] == pytest.approx(from_rest_s, abs=0.02)


def test_in_six_dimensions_the_value_and_the_thrust_are_mirror_symmetric():
    solution = solve(Problem(grid(0.4)))
    assert solution.change_s < 1e-3
    assert solution.values == pytest.approx(solution.values[::-1, :, :, ::-1], abs=0.01)
    left, right = solution.policy.look_up(np.float32([[-3, -8, 0, -3, 6, 0], [3, -8, 0, 3, 6, 0]]))
    assert left == pytest.approx(right * [-1, 1, 1], abs=1e-3)
    assert left[0] > 3


@pytest.mark.parametrize("thrust_to_weight", [1.01, 1.2, 4])
def test_any_drone_can_give_all_its_thrust_choices_and_some_of_them_climb(thrust_to_weight):
    drone = Drone(mass=2, thrust_to_weight=thrust_to_weight)
    thrusts = Problem.for_drone(drone).thrusts
    assert np.linalg.norm(thrusts, axis=1).max() == pytest.approx(drone.max_thrust)
    assert ((thrusts[:, 2] < -drone.weight) & (thrusts[:, 1] > 0)).any()


def test_twice_the_mass_thrust_and_drag_is_the_same_problem():
    doubled = Drone(mass=2, thrust_scale=2, drag_scale=2)
    ours, theirs = (solve(Problem.for_drone(drone, 0.3)) for drone in (ADRL_DRONE, doubled))
    assert theirs.values == pytest.approx(ours.values, abs=1e-3)
