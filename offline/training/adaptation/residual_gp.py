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
"""One second in so many is held out. It is the same second of each race, since races repeat."""
_Z_95 = 1.96
_WIND_OFFSET = 100
"""Difference steps are relative, and near zero they would be too small for float32."""


class ResidualGP(gpytorch.models.ExactGP):  # type: ignore[misc]
    """It maps (3, n, features) from `features_of` to (3, n) residual accelerations, in m/s².

    Attributes:
        wind: The wind in m/s about which the features are taken.
        torque: The recorded drone's torque, as a multiple of the model's.
    """

    def __init__(self, features: Tensor, targets: Tensor, wind: Array, torque: float) -> None:
        noise = gpytorch.likelihoods.GaussianLikelihood(
            batch_shape=_AXES, noise_constraint=GreaterThan(1e-4)
        )
        super().__init__(features, targets, noise)
        self.wind = wind
        self.torque = torque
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
        self.smooth.outputscale = 0.01
        noise.noise = 0.01
        # Left free, the likelihood would also prune a feature that the data says nothing about,
        # and the model would be sure of what it has never seen.
        self.linear.variance = 1.0
        self.linear.requires_grad_(False)

    def forward(self, features: Tensor) -> MultivariateNormal:
        """Return the prior at these features."""
        covariance = self.linear(features) + self.smooth(features)
        return MultivariateNormal(features.new_zeros(features.shape[:-1]), covariance)


class Score(NamedTuple):
    """How well the fit predicts held-out flight.

    Attributes:
        simulator_error: The root mean square of the residual vectors, in m/s².
        model_error: The same, once the Gaussian process's mean is taken off them.
        coverage: The share of the samples' components that lie inside their 95 % intervals.
    """

    simulator_error: float
    model_error: float
    coverage: float


def sample_features(residuals: Residuals, wind: Array) -> Array:
    """Return each sample's features, which are the mean of those of its steps."""
    steps = features_of(residuals.points.ravel(), wind.astype(np.float32))
    steps = steps.reshape(3, *residuals.weights.shape, -1)
    return np.asarray(np.einsum("anst,ns->ant", steps, residuals.weights))


def plain_fit(residuals: Residuals) -> tuple[Array, Array]:
    """Fit a wind with one factor on thrust and one on drag, and return it and (n,) squared errors.

    Drag is not linear in the wind, so the Gaussian process's features are taken about this one.
    """

    def misfit(guess: Array) -> Array:
        thrust, drag = guess[:2]
        wind = guess[2:] - _WIND_OFFSET
        features = sample_features(residuals, wind)
        predicted = drag * features[..., DRAG] + features[..., WIND]
        predicted[2] += thrust * features[2, :, THRUST]
        # The last three terms make the air calm where the data leaves it in doubt.
        return np.append(predicted - residuals.accelerations.T, 0.02 * wind)

    best = least_squares(misfit, [1, 1, *[_WIND_OFFSET] * 3], diff_step=1e-4)
    return best.x[2:] - _WIND_OFFSET, np.square(best.fun[:-3]).reshape(3, -1).sum(axis=0)


def _maximise_marginal_likelihood(gp: ResidualGP) -> None:
    marginal = gpytorch.mlls.ExactMarginalLogLikelihood(gp.likelihood, gp)
    free = [parameter for parameter in gp.parameters() if parameter.requires_grad]
    search = torch.optim.LBFGS(free, max_iter=40, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        search.zero_grad()
        value: Tensor = -marginal(gp(*gp.train_inputs), gp.train_targets).sum()
        value.backward()
        return value

    search.step(loss)


def fit(residuals: Residuals, rng: np.random.Generator) -> tuple[ResidualGP, Score]:
    """Fit the Gaussian process to most of the residuals, and score it on the rest.

    The noise, the length scales and the smooth part's size maximise the marginal likelihood.
    """
    is_held_out = residuals.time_s % _HELD_OUT_EVERY_S >= _HELD_OUT_EVERY_S - 1
    is_held_out[-1] |= not is_held_out.any()
    training = residuals.take(~is_held_out)
    held_out = residuals.take(is_held_out)
    wind, _ = plain_fit(training)
    training = training.take(rng.permutation(len(training.time_s))[:MOST_SAMPLES])
    features = torch.tensor(sample_features(training, wind))
    targets = torch.tensor(training.accelerations.T)
    gp = ResidualGP(features, targets, wind, float(np.median(training.torque)))
    _maximise_marginal_likelihood(gp)
    gp.eval().requires_grad_(False)

    predicted = gp.likelihood(gp(torch.tensor(sample_features(held_out, wind))))
    errors = held_out.accelerations - predicted.mean.numpy().T
    std = predicted.stddev.numpy().T
    return gp, Score(
        float(np.sqrt(np.square(held_out.accelerations).sum(axis=1).mean())),
        float(np.sqrt(np.square(errors).sum(axis=1).mean())),
        float((np.abs(errors) <= _Z_95 * std).mean()),
    )
