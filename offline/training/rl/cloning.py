"""Supervised learning: fit a network to the HJB table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import huber_loss

from offline.envs.resets import random_attitudes
from offline.training.rl.networks import PAPER_VARIANCE, STD_UNIT, Actor
from offline.training.rl.optimiser import MuonAdam
from offline.training.rl.schedules import ramped
from policies.checkpoint import Checkpoint
from policies.controller import View
from policies.drone import Drone
from policies.observations.actions import to_actions
from policies.observations.catalog import GATE_SEQUENCE
from policies.observations.single_gate import scale_gate_states, to_world
from policies.state import STATE
from policies.table import TablePolicy
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.base.settings import Count, PositiveShare
from tracks.courses import Courses

Examples = Callable[[np.random.Generator, int], tuple[Array, Array]]
"""It draws that many network inputs, and the action that is right for each."""


@dataclass(frozen=True)
class Cloning:
    """The settings of cloning the HJB table.

    Attributes:
        iterations: The number of gradient steps.
        batch: Each step draws this many fresh states.
        learning_rate: The rate rises quickly to this peak, and then falls to nothing.
    """

    iterations: Count = 3000
    batch: Count = 1024
    learning_rate: PositiveShare = 1e-2


def table_in(start: Checkpoint) -> TablePolicy:
    """Return the HJB table in a stage's starting checkpoint, and refuse any other policy."""
    if start.header.kind != "table":
        raise InputError(
            f"This stage starts from an HJB table, not from {start.header.stage}. Check --init."
        )
    return TablePolicy.from_arrays(start.arrays, start.header.drone)


def states_between_nodes(table: TablePolicy, rng: np.random.Generator, count: int) -> Array:
    """Draw (count, 6) states that are as dense as the grid, and so densest near the opening."""
    places = [rng.uniform(0, len(axis) - 1, count) for axis in table.axes]
    columns = [np.interp(p, range(len(a)), a) for p, a in zip(places, table.axes, strict=True)]
    return np.column_stack(columns).astype(np.float32)


def table_examples(table: TablePolicy) -> Examples:
    """Return a source of states for the paper's network, labelled by interpolating the table."""

    def draw(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
        states = states_between_nodes(table, rng, count)
        return scale_gate_states(states), to_actions(table.look_up(states), table.drone)

    return draw


def sequence_examples(table: TablePolicy, courses: Courses, drone: Drone) -> Examples:
    """Return a source of labelled `lookahead` inputs, before any gate and in any attitude."""
    parameters = drone.parameters()

    def draw(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
        rows = courses.rows[rng.integers(len(courses.rows), size=count)]
        next_gate = rows["first"] + rng.integers(rows["count"], dtype=np.int32)
        view = View(np.zeros(count, STATE), courses.gates, rows, next_gate, parameters)
        local = states_between_nodes(table, rng, count)
        local[:, :3] *= rng.choice([1, 1, 1, 3], (count, 1))  # The table's edge serves beyond it.
        from_gate = to_world(view, local[:, :3].copy())
        view.states["pos"] = courses.gates["centre"][next_gate] + from_gate
        view.states["vel"] = to_world(view, local[:, 3:].copy())
        view.states["quat"] = random_attitudes(rng, count, np.ones(count))
        view.states["rates"] = rng.normal(0, 2, (count, 3))
        return GATE_SEQUENCE.observe(view), to_actions(table.look_up(local), table.drone)

    return draw


def clone(
    actor: Actor, examples: Examples, settings: Cloning, rng: np.random.Generator
) -> Iterator[float]:
    """Train `actor` in place, and yield each step's Huber loss (δ = 1) on thrust in newtons."""
    optimiser = MuonAdam(actor)
    max_thrust = actor.drone.max_thrust
    for iteration in range(settings.iterations):
        done = iteration / settings.iterations
        inputs, actions = map(torch.from_numpy, examples(rng, settings.batch))
        mean, std = actor(inputs)
        variance = (std / STD_UNIT) ** 2
        loss = huber_loss(mean * max_thrust, actions * max_thrust)
        if variance.requires_grad:
            loss = loss + huber_loss(variance, torch.full_like(variance, PAPER_VARIANCE))
        optimiser.step(loss, ramped(settings.learning_rate, done))
        yield loss.item()
