"""Muon (Jordan et al. 2024): momentum whose weight-matrix updates are made orthogonal.

torch's own works in bfloat16, which most processors only emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ROUNDS = 5
_MOMENTUM = 0.9


def orthogonalised(matrix: Tensor) -> Tensor:
    """The same singular vectors, with every singular value near one."""
    if len(matrix) > len(matrix.T):
        return orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Muon(torch.optim.Optimizer):
    """Steps are scaled to the size of Adam's, so that the two can share a learning rate."""

    def __init__(self, matrices: Iterable[Tensor]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        [group] = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            step = orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM))
            matrix.sub_(step, alpha=group["lr"] * 0.2 * max(matrix.shape) ** 0.5)


class Descent:
    """Trains one network: Muon for its hidden weights, Adam for the rest."""

    def __init__(self, network: torch.nn.Module) -> None:
        self._parameters = list(network.parameters())
        hidden = [p for p in self._parameters if p.ndim == 2 and len(p) > 8]
        rest = [p for p in self._parameters if not any(p is matrix for matrix in hidden)]
        adam = torch.optim.Adam(rest, betas=(0.9, 0.99), fused=True)
        self.optimizers = [Muon(hidden), adam] if hidden else [adam]

    def step(self, loss: Tensor, learning_rate: float) -> None:
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._parameters, 1.0)
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate
            optimizer.step()
            optimizer.zero_grad()
