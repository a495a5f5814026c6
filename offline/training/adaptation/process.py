"""A Gaussian process for each body axis: linear in the physical features, plus a smooth part."""

from typing import NamedTuple

import gpytorch
import numpy as np
import torch
from gpytorch.constraints import GreaterThan, Interval
from gpytorch.distributions import MultivariateNormal
from gpytorch.kernels import LinearKernel, RBFKernel, ScaleKernel
from scipy.optimize import least_squares
from torch import Tensor

from offline.training.adaptation.features import DRAG, PHYSICAL, SMOOTH, THRUST, WIND, features_of
from offline.training.adaptation.residuals import Residuals
from tracks.base.arrays import Array

MOST_SAMPLES = 320
"""A sampled function costs one kernel evaluation for each, at every decision of every drone."""
_AXES = torch.Size([3])
_HELD_OUT_EVERY_S = 5
"""One second in so many is held out: the same second of each race, since races repeat."""
_Z_95 = 1.96
_WIND_OFFSET = 100
"""Difference steps are relative, and near zero they would be too small for float32."""


class Process(gpytorch.models.ExactGP):  # type: ignore[misc]
    """From `features_of` in its `wind`, (3, n, features), to residual accelerations, (3, n).
    They are those of a drone with its `torque`."""

    def __init__(self, features: Tensor, targets: Tensor, wind: Array, torque: float) -> None:
        noise = gpytorch.likelihoods.GaussianLikelihood(
            batch_shape=_AXES, noise_constraint=GreaterThan(1e-4)
        )
        super().__init__(features, targets, noise)
        self.wind, self.torque = wind, torque
        self.linear = LinearKernel(active_dims=range(PHYSICAL))
        # The axes share their length scales, so that sampling evaluates one kernel and not three.
        # Shorter ones would learn the timing errors that recur from race to race.
        self.smooth = ScaleKernel(
            RBFKernel(
                ard_num_dims=SMOOTH,
                active_dims=range(PHYSICAL, PHYSICAL + SMOOTH),
                lengthscale_constraint=Interval(0.7, 10.0, initial_value=2.0),
            ),
            batch_shape=_AXES,
            outputscale_constraint=GreaterThan(1e-6),
        )
        self.double()
        self.smooth.outputscale = noise.noise = 0.01
        # Left free, the likelihood would also prune a feature that the data says nothing about,
        # and the model would be sure of what it has never seen.
        self.linear.variance = 1.0
        self.linear.requires_grad_(False)

    def forward(self, features: Tensor) -> MultivariateNormal:
        covariance = self.linear(features) + self.smooth(features)
        return MultivariateNormal(features.new_zeros(features.shape[:-1]), covariance)


class Score(NamedTuple):
    """On flight that the fit has not seen. Errors are root mean squares of vectors, in m/s²."""

    simulator_error: float
    model_error: float
    coverage: float
    """The share of the samples' components that lie inside their 95 % intervals."""


def sample_features(residuals: Residuals, wind: Array) -> Array:
    """Each sample's features: the mean of those of its steps."""
    steps = features_of(residuals.points.ravel(), wind.astype(np.float32))
    steps = steps.reshape(3, *residuals.weights.shape, -1)
    return np.asarray(np.einsum("anst,ns->ant", steps, residuals.weights))


def plain_fit(residuals: Residuals) -> tuple[Array, Array]:
    """The wind that fits best together with one factor on thrust and one on drag, and the (n,)
    squared errors that they leave. Drag is not linear in the wind, so the process's features are
    taken about this one."""

    def misfit(guess: Array) -> Array:
        (thrust, drag), wind = guess[:2], guess[2:] - _WIND_OFFSET
        features = sample_features(residuals, wind)
        predicted = drag * features[..., DRAG] + features[..., WIND]
        predicted[2] += thrust * features[2, :, THRUST]
        return np.append(predicted - residuals.accelerations.T, 0.02 * wind)  # calm, if in doubt

    best = least_squares(misfit, [1, 1, *[_WIND_OFFSET] * 3], diff_step=1e-4)
    return best.x[2:] - _WIND_OFFSET, np.square(best.fun[:-3]).reshape(3, -1).sum(axis=0)


def _maximise_marginal_likelihood(process: Process) -> None:
    marginal = gpytorch.mlls.ExactMarginalLogLikelihood(process.likelihood, process)
    free = [parameter for parameter in process.parameters() if parameter.requires_grad]
    search = torch.optim.LBFGS(free, max_iter=40, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        search.zero_grad()
        value: Tensor = -marginal(process(*process.train_inputs), process.train_targets).sum()
        value.backward()
        return value

    search.step(loss)


def fit(residuals: Residuals, rng: np.random.Generator) -> tuple[Process, Score]:
    """Noise, length scales and the smooth part's size maximise the marginal likelihood."""
    is_held_out = residuals.time_s % _HELD_OUT_EVERY_S >= _HELD_OUT_EVERY_S - 1
    is_held_out[-1] |= not is_held_out.any()
    seen, held_out = residuals.take(~is_held_out), residuals.take(is_held_out)
    wind, _ = plain_fit(seen)
    seen = seen.take(rng.permutation(len(seen.time_s))[:MOST_SAMPLES])
    features, targets = (
        torch.tensor(sample_features(seen, wind)),
        torch.tensor(seen.accelerations.T),
    )
    process = Process(features, targets, wind, float(np.median(seen.torque)))
    _maximise_marginal_likelihood(process)
    process.eval().requires_grad_(False)

    predicted = process.likelihood(process(torch.tensor(sample_features(held_out, wind))))
    errors, spreads = held_out.accelerations - predicted.mean.numpy().T, predicted.stddev.numpy().T
    return process, Score(
        float(np.sqrt(np.square(held_out.accelerations).sum(axis=1).mean())),
        float(np.sqrt(np.square(errors).sum(axis=1).mean())),
        float((np.abs(errors) <= _Z_95 * spreads).mean()),
    )
