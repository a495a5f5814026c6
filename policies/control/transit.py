"""Hold-speed transit, which flies a drone into a policy's domain, and the stop after the race."""

from policies.control.attitude import AT_REST_M_S
from policies.drone import MASS_KG, MAX_THRUST_N, WEIGHT_N, drag_force
from tracks.base.arrays import Record
from tracks.base.jit import inlined
from tracks.base.vectors import Vec, as_quat, as_vec, clip, limit, norm, unit, vec

MIN_SPEED_M_S = 5.0
ENTRY_M = 5.0
"""Transit aims this far in front of the gate."""

_VELOCITY_GAIN = 3.0
_FLARE_PER_M_S = 0.04
_STEEPEST_FLARE = 0.6
"""The tangent of the backward tilt."""


@inlined
def thrust_for(state: Record, goal_vel: Vec) -> Vec:
    """The thrust that would bring our model's drone to a velocity."""
    vel, quat = as_vec(state.vel), as_quat(state.quat)
    wanted = (goal_vel - vel) * (_VELOCITY_GAIN * MASS_KG) - drag_force(quat, vel)
    return wanted - vec(0.0, 0.0, WEIGHT_N)


@inlined
def height_first(state: Record, thrust: Vec) -> Vec:
    """As much of a thrust as the rotors can give without letting the drone sink."""
    lift = clip(-thrust.z, 0.3 * WEIGHT_N, 0.97 * MAX_THRUST_N)
    if norm(as_vec(state.vel)) < AT_REST_M_S:  # it may have landed, and would stick there on less
        lift = MAX_THRUST_N
    spare = min(max(MAX_THRUST_N**2 - lift**2, 0.0) ** 0.5, 1.4 * lift)
    return limit(vec(thrust.x, thrust.y, 0.0), spare) + vec(0.0, 0.0, -lift)


@inlined
def flared(state: Record, thrust: Vec) -> Vec:
    """The thrust for a fast drone that needs all its lift: tilted back, since the air that then
    meets its underside lifts it more than the tilt costs, and brakes it too."""
    if -thrust.z < 0.95 * MAX_THRUST_N:
        return thrust
    back = limit(vec(state.vel[0], state.vel[1], 0.0) * -_FLARE_PER_M_S, _STEEPEST_FLARE)
    return unit(unit(thrust) + back) * MAX_THRUST_N


@inlined
def transit_velocity(state: Record, gate: Record, speed: float) -> Vec:
    """Toward the point in front of the gate, at the speed that the drone came with."""
    entry = as_vec(gate.centre) - as_vec(gate.heading) * ENTRY_M
    return unit(entry - as_vec(state.pos)) * speed


@inlined
def speed_to_hold(state: Record) -> float:
    return max(norm(as_vec(state.vel)), MIN_SPEED_M_S)
