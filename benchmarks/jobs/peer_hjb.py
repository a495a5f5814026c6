"""hj-reachability on a problem with a known answer, with N nodes on each axis and an accuracy.

It evolves a level set, and a probe's time is when the reachable tube first holds it.
"""

import json
import resource
import sys
import time

import hj_reachability as hj
import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.known_answer import PROBLEMS

SNAPSHOTS = 30
known = PROBLEMS[sys.argv[1]]


class PointMass(hj.ControlAndDisturbanceAffineDynamics):
    """A double integrator on each of three axes, with no disturbance."""

    def __init__(self):
        box = hj.sets.Box(jnp.full(3, -known.push), jnp.full(3, known.push))
        push = hj.sets.Ball(jnp.zeros(3), jnp.array(known.push)) if known.is_ball else box
        super().__init__("min", "max", push, hj.sets.Box(jnp.zeros(1), jnp.zeros(1)))

    def open_loop_dynamics(self, state, time):
        """Return the state's rate of change without a push."""
        return jnp.concatenate([state[3:], jnp.zeros(3)])

    def control_jacobian(self, state, time):
        """Return the matrix by which a push changes the velocity."""
        return jnp.eye(6, 3, -3)

    def disturbance_jacobian(self, state, time):
        """Return zeros, since nothing disturbs the point."""
        return jnp.zeros((6, 1))


nodes = int(sys.argv[2])
accuracy = sys.argv[3]
grid = hj.Grid.from_lattice_parameters_and_boundary_conditions(
    hj.sets.Box(known.low.astype(float), known.high.astype(float)),
    (nodes,) * 6,
    (hj.boundary_conditions.extrapolate,) * 6,
)
settings = hj.SolverSettings.with_accuracy(accuracy)
dynamics = PointMass()
x, y, z = (grid.states[..., axis] for axis in range(3))
values = jnp.maximum(-y, jnp.maximum(jnp.abs(x), jnp.abs(z)) - known.half_opening)
step_s = known.horizon_s / SNAPSHOTS


def advance(grid, values):
    """Evolve the level set to the next snapshot, and return it and its values at the probes."""
    values = hj.step(settings, dynamics, grid, 0.0, values, -step_s, progress_bar=False)
    return values, jax.vmap(grid.interpolate, (None, 0))(values, known.probes)


advance = jax.jit(advance).lower(grid, values).compile()
began = time.perf_counter()
levels = [np.ones(len(known.probes))]
while len(levels) <= SNAPSHOTS and (np.min(levels, axis=0) > 0).any():
    values, at_probes = advance(grid, values)
    levels.append(np.asarray(at_probes))
solve_s = time.perf_counter() - began
peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000

inside = np.array(levels) <= 0
probes = np.arange(len(known.probes))
first = inside.argmax(axis=0)
before, after = np.array(levels)[[first - 1, first], probes]
times_s = np.where(inside.any(axis=0), step_s * (first - after / (after - before)), known.horizon_s)
print(json.dumps({"solve_s": solve_s, "error_s": known.mean_error_s(times_s), "peak_mb": peak_mb}))
