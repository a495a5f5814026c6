"""Supervised learning: fit a network to the HJB table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import huber_loss

from offline.training.descent import Descent
from offline.training.networks import PAPER_VARIANCE, SPREAD_UNIT, Actor
from policies.drone import MAX_THRUST_N
from policies.senses import scale_gate_states, to_actions
from policies.table import TablePolicy
from tracks.jit import Array

Examples = Callable[[np.random.Generator, int], tuple[Array, Array]]
"""Draws that many network inputs, and the action that is right for each."""


@dataclass(frozen=True)
class Cloning:
    iterations: int = 3000
    batch: int = 1024
    learning_rate: float = 1e-2
    """At its peak."""


def states_between_nodes(table: TablePolicy, rng: np.random.Generator, count: int) -> Array:
    """(count, 6) states, as dense as the grid is: densest where precision matters."""
    places = [rng.uniform(0, len(axis) - 1, count) for axis in table.axes]
    columns = [np.interp(p, range(len(a)), a) for p, a in zip(places, table.axes, strict=True)]
    return np.column_stack(columns).astype(np.float32)


def table_examples(table: TablePolicy) -> Examples:
    """Fresh states for the paper's network, each labelled by interpolating its nearest nodes."""

    def draw(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
        states = states_between_nodes(table, rng, count)
        return scale_gate_states(states), to_actions(table.look_up(states))

    return draw


def clone(
    actor: Actor, examples: Examples, settings: Cloning, rng: np.random.Generator
) -> Iterator[float]:
    """Train `actor` in place. Yields each step's Huber loss (δ = 1), on thrust in newtons."""
    descent = Descent(actor)
    for iteration in range(settings.iterations):
        done = iteration / settings.iterations
        inputs, actions = map(torch.from_numpy, examples(rng, settings.batch))
        mean, spread = actor(inputs)
        variance = (spread / SPREAD_UNIT) ** 2
        loss = huber_loss(mean * MAX_THRUST_N, actions * MAX_THRUST_N)
        if variance.requires_grad:
            loss = loss + huber_loss(variance, torch.full_like(variance, PAPER_VARIANCE))
        descent.step(loss, settings.learning_rate * min(20 * done + 0.01, 1 - done))
        yield loss.item()
