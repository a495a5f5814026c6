"""The velocity loop, through which every aid flies: a wanted velocity in, a thrust vector out."""

from policies.drone import drag_force
from policies.state import is_at_rest
from tracks.base.arrays import Record
from tracks.base.jit import inlined
from tracks.base.vectors import Vec, as_quat, as_vec, clip, limit, unit, vec

_VELOCITY_GAIN = 3.0
_FLARE_PER_M_S = 0.04
_STEEPEST_FLARE = 0.6
"""This is the tangent of the backward tilt."""
_LEVEL = 0.3
"""So is this, under a ceiling."""
_RISING_S = 0.45


@inlined
def thrust_for(state: Record, drone: Record, goal_vel: Vec) -> Vec:
    """Return the thrust that would bring the model's drone to a velocity."""
    vel = as_vec(state.vel)
    drag = drag_force(drone, as_quat(state.quat), vel)
    net_force: Vec = (goal_vel - vel) * (_VELOCITY_GAIN * drone.mass)
    return net_force - drag - vec(0.0, 0.0, drone.weight)


@inlined
def height_first(state: Record, drone: Record, thrust: Vec) -> Vec:
    """Return as much of a thrust as the rotors can give without letting the drone sink."""
    lift = clip(-thrust.z, 0.3 * drone.weight, 0.97 * drone.max_thrust)
    if is_at_rest(state):  # It may have landed, and would stick there on less.
        lift = drone.max_thrust
    spare = min(max(drone.max_thrust**2 - lift**2, 0.0) ** 0.5, 1.4 * lift)
    return limit(vec(thrust.x, thrust.y, 0.0), spare) + vec(0.0, 0.0, -lift)


@inlined
def flared(state: Record, drone: Record, thrust: Vec, ceiling: float) -> Vec:
    """Return the thrust tilted back if the drone needs all its lift, or level under a ceiling.

    Tilted back at speed, it is lifted by the air on its underside by more than the tilt costs.
    For that reason a drone that is rising toward a ceiling is kept nearly level instead.
    """
    highest_z = state.pos[2] + min(state.vel[2], 0.0) * _RISING_S
    if state.vel[2] < 0 and highest_z < ceiling + 2 * drone.radius:
        return limit(vec(thrust.x, thrust.y, 0.0), -thrust.z * _LEVEL) + vec(0.0, 0.0, thrust.z)
    if -thrust.z < 0.95 * drone.max_thrust:
        return thrust
    back = limit(vec(state.vel[0], state.vel[1], 0.0) * -_FLARE_PER_M_S, _STEEPEST_FLARE)
    return unit(unit(thrust) + back) * float(drone.max_thrust)
