"""Draws from the posterior for a batch of drones, in the three ways that the docs compare.

A function is weights on the physical features, which the simulator applies at every tick, and
weights on a basis of smooth functions, which is evaluated once for each decision.
"""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from offline.training.adaptation.features import PHYSICAL, SMOOTH
from offline.training.adaptation.residual_gp import ResidualGP
from tracks.base.arrays import Array

FOURIER_FEATURES = 256
"""This many random Fourier features stand for the smooth part of the prior."""


class Sampled(Protocol):
    """One function from the posterior for each drone of a batch."""

    @property
    def weights(self) -> Array:
        """The (drones, PHYSICAL, 3) weights on the physical features."""

    def offsets(self, features: Tensor) -> Tensor:
        """Return the (drones, 3) rest of each drone's function, at that drone's features."""


class _Posterior:
    """The Gaussian process's data and hyperparameters, as plain tensors."""

    def __init__(self, gp: ResidualGP) -> None:
        [features] = gp.train_inputs
        self.targets = gp.train_targets
        self.length_scales: Tensor = gp.smooth.base_kernel.lengthscale
        self.output_scales = gp.smooth.outputscale
        self.noise = gp.likelihood.noise
        self.physical = features[..., :PHYSICAL]
        self.centres = self.scaled(features)
        gram = gp.forward(features).covariance_matrix
        self.cholesky = torch.linalg.cholesky(
            gram + self.noise[..., None] * torch.eye(gram.shape[1])
        )

    def scaled(self, features: Tensor) -> Tensor:
        """Return the smooth features in units of their length scales."""
        return features[0, :, PHYSICAL:] / self.length_scales.to(features)

    def rbf_features(self, features: Tensor) -> Tensor:
        """Return the (n, samples) RBF kernel between these features and the data, at unit scale."""
        inputs = self.scaled(features)
        centres = self.centres.to(features)
        exponent = torch.addmm(-0.5 * centres.square().sum(1), inputs, centres.T)
        return exponent.sub_(0.5 * inputs.square().sum(1, keepdim=True)).exp_()

    def update(self, errors: Tensor) -> tuple[Tensor, Tensor]:
        """Return the function k(·, X) (K + σ²I)⁻¹ e, for (3, samples, m) errors e.

        It is (m, PHYSICAL, 3) weights on the physical features, and (m, samples, 3) on the RBFs.
        """
        solved = torch.cholesky_solve(errors, self.cholesky)
        rbf_weights = solved * self.output_scales[:, None, None]
        return (self.physical.mT @ solved).permute(2, 1, 0), rbf_weights.permute(2, 1, 0)


class Pathwise:
    """Each drone gets one function, by Matheron's rule (Wilson et al. 2020).

    That is a draw from the prior, plus the posterior mean of what the draw gets wrong on the data.
    A step costs the same however many came before it.
    """

    def __init__(self, gp: ResidualGP, drones: int, rng: np.random.Generator) -> None:
        posterior = _Posterior(gp)
        self._posterior = posterior

        def normal(*shape: int) -> Tensor:
            return torch.from_numpy(rng.standard_normal(shape))

        self._frequencies = normal(SMOOTH, FOURIER_FEATURES)
        self._phases = torch.from_numpy(rng.uniform(0, 2 * math.pi, FOURIER_FEATURES))
        physical_weights = normal(3, PHYSICAL, drones)
        fourier_std = (2 * posterior.output_scales / FOURIER_FEATURES).sqrt()
        fourier_weights = normal(3, FOURIER_FEATURES, drones) * fourier_std[:, None, None]
        smooth_prior = self._fourier_features(posterior.centres) @ fourier_weights
        prior = posterior.physical @ physical_weights + smooth_prior
        noise = normal(*prior.shape) * posterior.noise.sqrt()[..., None]
        weights, rbf_weights = posterior.update(posterior.targets[..., None] - prior - noise)

        self.weights = (weights + physical_weights.permute(2, 1, 0)).float().contiguous().numpy()
        self._fourier_weights: Tensor = fourier_weights.permute(2, 0, 1).float().contiguous()
        self._rbf_weights = rbf_weights.mT.float().contiguous()

    def _fourier_features(self, inputs: Tensor) -> Tensor:
        return torch.addmm(self._phases.to(inputs), inputs, self._frequencies.to(inputs)).cos_()

    def offsets(self, features: Tensor) -> Tensor:
        """Return the smooth part of each drone's function: the prior's draw and its update."""
        fourier_features = self._fourier_features(self._posterior.scaled(features))
        rbf_features = self._posterior.rbf_features(features)
        prior = fourier_features[:, None] @ self._fourier_weights.mT
        update = rbf_features[:, None] @ self._rbf_weights.mT
        return (prior + update)[:, 0]


class Mean:
    """Every drone gets the posterior mean."""

    def __init__(self, gp: ResidualGP, drones: int, rng: np.random.Generator) -> None:
        self.posterior = _Posterior(gp)
        weights, rbf_weights = self.posterior.update(self.posterior.targets[..., None])
        self.weights = weights.float().numpy().repeat(drones, 0)
        self._rbf_weights = rbf_weights[0].float()

    def offsets(self, features: Tensor) -> Tensor:
        """Return the smooth part of the posterior mean."""
        return self.posterior.rbf_features(features) @ self._rbf_weights


class StepByStep:
    """Every drone gets the mean, plus noise of the posterior's variance at each decision.

    Errors that would persist on a real drone then cancel along the way.
    """

    def __init__(self, gp: ResidualGP, drones: int, rng: np.random.Generator) -> None:
        self._mean = Mean(gp, drones, rng)
        self._rng = rng
        self.weights = self._mean.weights
        self._whiten = torch.linalg.inv(self._mean.posterior.cholesky).mT
        self._white_physical = self._mean.posterior.physical.mT @ self._whiten

    def offsets(self, features: Tensor) -> Tensor:
        """Return the smooth part of the posterior mean, plus newly drawn noise."""
        posterior = self._mean.posterior
        physical = features[..., :PHYSICAL].double()
        scales = posterior.output_scales[:, None]
        white = (posterior.rbf_features(features) @ self._whiten.float()) * scales[..., None]
        explained = white.baddbmm_(physical, self._white_physical).square_().sum(-1)
        variance = (physical.square().sum(-1) + scales - explained).clamp(min=0).T
        draws = torch.from_numpy(self._rng.standard_normal(variance.shape))
        noise: Tensor = variance.sqrt() * draws
        return self._mean.offsets(features) + noise.float()


SAMPLERS: dict[str, Callable[[ResidualGP, int, np.random.Generator], Sampled]] = {
    "pathwise": Pathwise,
    "step-by-step": StepByStep,
    "mean": Mean,
}
