from pathlib import Path

import numpy as np
import pytest
import torch

import hjb_racer as api
from offline.sim.link import LocalLink
from offline.training.adaptation.features import PHYSICAL, features_of
from offline.training.adaptation.link import SampledLink
from offline.training.adaptation.replay import Replay
from offline.training.adaptation.residual_gp import fit
from offline.training.adaptation.residuals import SPAN, residuals_of
from offline.training.adaptation.sampling import Mean, Pathwise, StepByStep
from policies.catalog import load_controller
from policies.drone import ADRL_DRONE, Drone
from racer.loop import fly
from racer.record import parse_record
from tracks.courses import pack

WINDY = Drone(mass=1.1, thrust_scale=0.95, drag_scale=2, wind=(3, -2, 0))


def test_our_own_drone_leaves_nothing_unexplained_at_racing_speed(record):
    flown = record(ADRL_DRONE, "pd", delay_ticks=7)
    flown.table[300, 4] += 2  # a jolt that nobody reported
    assert np.abs(residuals_of([flown]).accelerations).max() < 0.3


def test_steps_near_a_contact_are_left_out(record):
    crashing = record(Drone(mass=1.45), "lookahead-Soccer_Field_Easy")
    contacts = np.flatnonzero(crashing.columns("touched"))
    steps = Replay(crashing).free_steps(SPAN)
    assert len(contacts) > 0
    assert np.abs(steps.reshape(-1, 1) - contacts).min() > 8


def test_the_body_rates_give_the_delay_and_the_torque(record):
    replay = Replay(record(Drone(mass=0.8, thrust_scale=0.75), delay_ticks=5))
    assert replay.rate_loop(replay.free_steps(SPAN).ravel()) == (5, pytest.approx(0.75, rel=0.03))


def test_missing_thrust_is_the_residual(record):
    residuals = residuals_of([record(Drone(thrust_scale=0.9))])
    missing = 0.1 * residuals.points["thrust"].mean(axis=1)
    np.testing.assert_allclose(residuals.accelerations, np.outer(missing, [0, 0, 1]), atol=0.06)


def test_a_cautious_race_predicts_a_fast_one(record, soccer):
    gp, score = fit(residuals_of([record(WINDY)]), np.random.default_rng(0))
    assert gp.wind == pytest.approx(WINDY.wind, abs=0.1)
    assert score.model_error < 0.05 * score.simulator_error
    assert score.coverage > 0.85

    courses, policy = pack([soccer] * 32), load_controller("lookahead")
    true = fly(LocalLink(courses, np.random.default_rng(1), WINDY), policy)
    sampled = fly(SampledLink(gp, "pathwise", courses, np.random.default_rng(1)), policy)
    assert np.median(np.abs(sampled.time_s - true.time_s)) < 0.03


@pytest.fixture(scope="module")
def curved(record):
    """A force that no drone file can give, seen through noise; and where to compare draws."""
    residuals, rng = residuals_of([record(ADRL_DRONE)]), np.random.default_rng(0)
    still = np.zeros(3, np.float32)
    forward = features_of(residuals.points[:, 1].copy(), still)[0, :, PHYSICAL]
    force = np.outer(np.sin(3 * forward), [1, 0.5, 2]) + rng.normal(0, 0.1, (len(forward), 3))
    gp, score = fit(residuals._replace(accelerations=force), rng)
    points = residuals.points[[10, 11, 11, 60, 60, 150], 0].copy()
    points["vel"] *= np.array([1, 1, 1.6, 1.5, 1.7, 2])[:, None]  # most lie beyond the data
    return gp, score, torch.from_numpy(features_of(points, gp.wind.astype("f4")))


def test_the_smooth_part_learns_what_the_physical_one_cannot(curved):
    _, score, _ = curved
    assert score.model_error == pytest.approx(0.1 * 3**0.5, rel=0.3)
    assert score.coverage == pytest.approx(0.95, abs=0.06)


def draws(sampled, features):
    """(3, points, drones): every drone's function at each point, one point after another."""
    values = []
    for point in features.unbind(1):
        repeated = point[:, None].expand(-1, len(sampled.weights), -1)
        linear = np.einsum("dfa,af->da", sampled.weights, point[:, :PHYSICAL].numpy())
        values.append(linear + sampled.offsets(repeated).numpy())
    return np.transpose(values, (2, 0, 1))


def compare(gp, values, features):
    """The errors of the draws' mean and covariance, and the exact correlation."""
    exact = gp(features.double())
    std = exact.stddev.numpy()
    scale = std[:, :, None] * std[:, None]
    mean_error = (values.mean(axis=2) - exact.mean.numpy()) / std
    covariance = np.array([np.cov(axis) for axis in values])
    return mean_error, covariance / scale, exact.covariance_matrix.numpy() / scale


def test_pathwise_draws_have_the_exact_posteriors_mean_and_covariance(curved):
    gp, _, features = curved
    rng = np.random.default_rng(0)
    values = np.dstack([draws(Pathwise(gp, 100, rng), features) for _ in range(60)])
    mean_error, covariance, exact = compare(gp, values, features)
    assert np.abs(mean_error).max() < 0.06
    assert exact[:, 3, 4].min() > 0.8
    np.testing.assert_allclose(covariance, exact, atol=0.1)


def test_a_pathwise_function_stays_as_it_was_drawn(curved):
    gp, _, features = curved
    functions = Pathwise(gp, 4, np.random.default_rng(0))
    np.testing.assert_equal(draws(functions, features), draws(functions, features.flip(1))[:, ::-1])


def test_step_by_step_has_the_variance_and_none_of_the_correlation(curved):
    gp, _, features = curved
    values = draws(StepByStep(gp, 4000, np.random.default_rng(0)), features)
    mean_error, covariance, _ = compare(gp, values, features)
    assert np.abs(mean_error).max() < 0.06
    np.testing.assert_allclose(covariance, [np.eye(6)] * 3, atol=0.1)


def test_the_mean_alone_is_the_exact_mean(curved):
    gp, _, features = curved
    values = draws(Mean(gp, 2, np.random.default_rng(0)), features)
    assert np.abs(compare(gp, values, features)[0]).max() < 0.02


def test_a_record_from_a_jittery_link_serves(soccer, tmp_path):
    with api.mock(soccer, drone=Drone(mass=1.15), lockstep=True, delay_ms=60, jitter_ms=20) as sim:
        path = Path(api.race("cautious", soccer, sim=sim, time_limit=11, out=tmp_path)["record"])
    residuals = residuals_of([parse_record(path, path.read_text())])
    lost = residuals.accelerations[:, 2].mean() / residuals.points["thrust"].mean()
    assert lost == pytest.approx(1 - 1 / 1.15, abs=0.02)
