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
from offline.training.adaptation.process import Process
from tracks.base.arrays import Array

WAVES = 256
"""Random Fourier features, which stand for the smooth part of the prior."""


class Sampled(Protocol):
    @property
    def weights(self) -> Array:
        """(drones, PHYSICAL, 3)."""

    def offsets(self, features: Tensor) -> Tensor:
        """(drones, 3) the rest of each drone's function, at that drone's features."""


class _Posterior:
    """The process's data and hyperparameters, as plain tensors."""

    def __init__(self, process: Process) -> None:
        [features], self.targets = process.train_inputs, process.train_targets
        self.lengths: Tensor = process.smooth.base_kernel.lengthscale
        self.scales, self.noise = process.smooth.outputscale, process.likelihood.noise
        self.physical, self.centres = features[..., :PHYSICAL], self.scaled(features)
        gram = process.forward(features).covariance_matrix
        self.root = torch.linalg.cholesky(gram + self.noise[..., None] * torch.eye(gram.shape[1]))

    def scaled(self, features: Tensor) -> Tensor:
        return features[0, :, PHYSICAL:] / self.lengths.to(features)

    def bumps(self, features: Tensor) -> Tensor:
        """(n, samples) the smooth kernel between these features and the data, less its scale."""
        inputs, centres = self.scaled(features), self.centres.to(features)
        exponent = torch.addmm(-0.5 * centres.square().sum(1), inputs, centres.T)
        return exponent.sub_(0.5 * inputs.square().sum(1, keepdim=True)).exp_()

    def update(self, errors: Tensor) -> tuple[Tensor, Tensor]:
        """The function k(·, X) (K + σ²I)⁻¹ e, for (3, samples, m) errors e: its (m, PHYSICAL, 3)
        weights on the physical features, and its (m, samples, 3) weights on the bumps."""
        solved = torch.cholesky_solve(errors, self.root)
        on_bumps = solved * self.scales[:, None, None]
        return (self.physical.mT @ solved).permute(2, 1, 0), on_bumps.permute(2, 1, 0)


class Pathwise:
    """Each drone gets one function, by Matheron's rule (Wilson et al. 2020): a draw from the prior,
    plus the posterior mean of what that draw gets wrong on the data. A step costs the same however
    many came before it."""

    def __init__(
        self, process: Process, drones: int, rng: np.random.Generator, waves: int = WAVES
    ) -> None:
        self._posterior = posterior = _Posterior(process)

        def normal(*shape: int) -> Tensor:
            return torch.from_numpy(rng.standard_normal(shape))

        self._frequencies = normal(SMOOTH, waves)
        self._phases = torch.from_numpy(rng.uniform(0, 2 * math.pi, waves))
        on_physical = normal(3, PHYSICAL, drones)
        on_waves = normal(3, waves, drones) * (2 * posterior.scales / waves).sqrt()[:, None, None]
        prior = posterior.physical @ on_physical + self._waves(posterior.centres) @ on_waves
        noise = normal(*prior.shape) * posterior.noise.sqrt()[..., None]
        weights, on_bumps = posterior.update(posterior.targets[..., None] - prior - noise)

        self.weights = (weights + on_physical.permute(2, 1, 0)).float().contiguous().numpy()
        self._on_waves: Tensor = on_waves.permute(2, 0, 1).float().contiguous()
        self._on_bumps = on_bumps.mT.float().contiguous()

    def _waves(self, inputs: Tensor) -> Tensor:
        return torch.addmm(self._phases.to(inputs), inputs, self._frequencies.to(inputs)).cos_()

    def offsets(self, features: Tensor) -> Tensor:
        waves, bumps = (
            self._waves(self._posterior.scaled(features)),
            self._posterior.bumps(features),
        )
        return (waves[:, None] @ self._on_waves.mT + bumps[:, None] @ self._on_bumps.mT)[:, 0]


class Mean:
    """Every drone gets the posterior mean."""

    def __init__(self, process: Process, drones: int, rng: np.random.Generator) -> None:
        self.posterior = _Posterior(process)
        weights, on_bumps = self.posterior.update(self.posterior.targets[..., None])
        self.weights, self._on_bumps = (
            weights.float().numpy().repeat(drones, 0),
            on_bumps[0].float(),
        )

    def offsets(self, features: Tensor) -> Tensor:
        return self.posterior.bumps(features) @ self._on_bumps


class StepByStep:
    """The mean, plus noise of the posterior's variance, drawn afresh at each decision. Errors that
    would persist on a real drone then cancel along the way."""

    def __init__(self, process: Process, drones: int, rng: np.random.Generator) -> None:
        self._mean, self._rng = Mean(process, drones, rng), rng
        self.weights, root = self._mean.weights, self._mean.posterior.root
        self._whiten = torch.linalg.inv(root).mT
        self._white_physical = self._mean.posterior.physical.mT @ self._whiten

    def offsets(self, features: Tensor) -> Tensor:
        posterior, physical = self._mean.posterior, features[..., :PHYSICAL].double()
        scales = posterior.scales[:, None]
        white = (posterior.bumps(features) @ self._whiten.float()) * scales[..., None]
        explained = white.baddbmm_(physical, self._white_physical).square_().sum(-1)
        variance = (physical.square().sum(-1) + scales - explained).clamp(min=0).T
        draws = torch.from_numpy(self._rng.standard_normal(variance.shape))
        noise: Tensor = variance.sqrt() * draws
        return self._mean.offsets(features) + noise.float()


SAMPLERS: dict[str, Callable[[Process, int, np.random.Generator], Sampled]] = {
    "pathwise": Pathwise,
    "step-by-step": StepByStep,
    "mean": Mean,
}
