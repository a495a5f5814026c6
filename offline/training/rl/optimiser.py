"""Gradient descent: Muon (Jordan et al. 2024) for hidden weights, and Adam for the rest.

torch's own Muon always works in bfloat16, which many processors only emulate, and the first use of
any of its optimisers imports its compiler, which takes as long as a short run's training.
"""

import torch
from torch import Tensor

from offline.training.rl import ranks
from offline.training.rl.precision import suits_bfloat16
from tracks.base.errors import RacerError

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ROUNDS = 5
_MOMENTUM = 0.9
_SQUARE_MOMENTUM = 0.99


def orthogonalised(matrix: Tensor) -> Tensor:
    """Return a matrix with the same singular vectors, and with every singular value near one."""
    if len(matrix) > len(matrix.T):
        return orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    matrix = matrix.bfloat16() if suits_bfloat16(matrix) else matrix
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix.float()


class MuonAdam:
    """The optimiser of one network, which treats all of its gradients as one vector.

    If the network is `shared`, every rank must step it together.
    """

    def __init__(self, network: torch.nn.Module, shared: bool = False) -> None:
        self._parameters = list(network.parameters())
        self._shared = shared
        self._sizes = [parameter.numel() for parameter in self._parameters]
        mean, square = torch.zeros(2, sum(self._sizes))
        self.state = (mean, square, torch.zeros(()))
        """It holds running means of the gradient and of its square, and the number of steps."""

    def step(self, loss: Tensor, learning_rate: float) -> None:
        """Take one step down the loss's gradient, whose norm is clipped to one."""
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        gradient = torch.cat([each.reshape(-1) for each in gradients])
        if self._shared:
            ranks.average(gradient)
        norm = gradient.norm()
        if not norm.isfinite():
            raise RacerError(
                "Training diverged. Any checkpoint that was saved before is kept. Try a lower "
                "learning rate, or another --seed."
            )
        gradient /= norm.clamp(min=1.0)

        mean, square, step_count = self.state
        steps = step_count.add_(1).item()
        mean.lerp_(gradient, 1 - _MOMENTUM)
        square.lerp_(gradient.square(), 1 - _SQUARE_MOMENTUM)
        rms = (square / (1 - _SQUARE_MOMENTUM**steps)).sqrt_().add_(1e-8)
        adam = (mean / rms).div_(1 - _MOMENTUM**steps).split(self._sizes)
        nesterov = gradient.lerp(mean, _MOMENTUM).split(self._sizes)
        for parameter, step, ahead in zip(self._parameters, adam, nesterov, strict=True):
            rate = learning_rate
            if parameter.ndim == 2 and len(parameter) > 8:
                # It is scaled to the size of Adam's step, so the two share a learning rate.
                step = orthogonalised(ahead.view_as(parameter))
                rate *= 0.2 * max(parameter.shape) ** 0.5
            parameter.data.sub_(step.reshape(parameter.shape), alpha=rate)
