"""Trim: a running estimate of the force that our model of the drone leaves out.

A heavy drone or a wind would otherwise hold a proportional controller off its goal for good.
"""

from dataclasses import dataclass

import numpy as np

from policies.control.attitude import AT_REST_M_S, STEP_S
from policies.controller import Policy, View
from policies.drone import MASS_KG, MAX_THRUST_N, WEIGHT_N, drag_force
from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined
from tracks.base.vectors import Vec, as_quat, as_vec, clip, dot, limit, norm, put, rotate, vec

TRIM = np.dtype(
    [
        ("force", "f4", 3),  # the estimate, in world axes
        ("vel", "f4", 3),  # at the last step
        ("expected", "f4", 3),  # the net force that the model gave for the last step
    ]
)
_MEMORY_S = 0.25
_LARGEST_SURPRISE_N = 6.0
"""A bounce or a stalled link gives far more, and says nothing about the drone."""


@inlined
def updated_trim(trim: Record, state: Record) -> Vec:
    vel, before, force = as_vec(state.vel), as_vec(trim.vel), as_vec(trim.force)
    if min(norm(vel), norm(before)) > AT_REST_M_S:  # or the ground may have held it
        surprise = (vel - before) * (MASS_KG / STEP_S) - as_vec(trim.expected) - force
        force = force + limit(surprise, _LARGEST_SURPRISE_N) * (STEP_S / _MEMORY_S)
    put(trim.force, force)
    return force


@inlined
def expect(trim: Record, state: Record, thrust: Vec) -> None:
    """Note what the thrust that is asked for should do in the coming step."""
    quat, vel = as_quat(state.quat), as_vec(state.vel)
    up = rotate(quat, vec(0.0, 0.0, -1.0))
    lift = up * clip(dot(thrust, up), 0.0, MAX_THRUST_N)
    put(trim.expected, lift + drag_force(quat, vel) + vec(0.0, 0.0, WEIGHT_N))
    put(trim.vel, vel)


@dataclass(frozen=True)
class Cautious:
    """A policy flown in slow motion, with the trim taken off its thrust by the pilot."""

    policy: Policy
    pace: float = 0.8

    @property
    def period(self) -> int:
        return self.policy.period

    def thrust(self, view: View) -> Array:
        """Along the same line, speeds go with the pace and accelerations with its square."""
        states, hover = view.states.copy(), np.array([0, 0, -WEIGHT_N], np.float32)
        states["vel"] /= self.pace
        thrust: Array = self.policy.thrust(view._replace(states=states))
        return hover + (thrust - hover) * self.pace**2

    def covers(self, view: View) -> Array:
        return self.policy.covers(view)
