"""A disturbance observer: a running estimate of the force that the drone's model leaves out.

A heavy drone or a wind would otherwise hold a proportional controller off its goal for good.
"""

import numpy as np

from policies.drone import drag_force
from policies.firmware import STEP_S
from policies.state import AT_REST_M_S, thrust_axis
from tracks.base.arrays import Record
from tracks.base.jit import inlined
from tracks.base.vectors import Vec, as_quat, as_vec, clip, dot, limit, norm, put, vec

OBSERVER = np.dtype(
    [
        ("force", "f4", 3),  # the estimate, in world axes
        ("vel", "f4", 3),  # the velocity at the last step
        ("expected", "f4", 3),  # the net force that the model gave for the last step
    ]
)
_TIME_CONSTANT_S = 0.25
_LARGEST_ERROR_M_S2 = 6.0
"""A bounce or a stalled link gives far more than this, and says nothing about the drone."""


@inlined
def update_disturbance(observer: Record, state: Record, drone: Record) -> Vec:
    """Take in the last step's change of velocity, and return the estimate in newtons."""
    vel = as_vec(state.vel)
    before = as_vec(observer.vel)
    force = as_vec(observer.force)
    if min(norm(vel), norm(before)) > AT_REST_M_S:  # Otherwise the ground may have held it.
        error = (vel - before) * (drone.mass / STEP_S) - as_vec(observer.expected) - force
        error = limit(error, _LARGEST_ERROR_M_S2 * drone.mass)
        force = force + error * (STEP_S / _TIME_CONSTANT_S)
    put(observer.force, force)
    return force


@inlined
def expect_thrust(observer: Record, state: Record, drone: Record, thrust: Vec) -> None:
    """Note what the thrust that is asked for should do in the coming step."""
    vel = as_vec(state.vel)
    axis = thrust_axis(state)
    lift = axis * clip(dot(thrust, axis), 0.0, drone.max_thrust)
    drag = drag_force(drone, as_quat(state.quat), vel)
    put(observer.expected, lift + drag + vec(0.0, 0.0, drone.weight))
    put(observer.vel, vel)
