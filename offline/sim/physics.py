"""One 3 ms tick of a quadrotor in free flight, as AirSim computes it: rotors and rigid body.

Nothing here branches on a drone's state except to select a value, so the loops vectorise.
"""

import math
from typing import NamedTuple

import numpy as np

from offline.sim.block import read, read_four, read_quat, write, write_four
from policies.drone import GRAVITY, YAW_ARM_M, air_density, body_drag
from policies.firmware import TICK_S
from tracks.base.arrays import Record
from tracks.base.jit import f32, inlined
from tracks.base.vectors import Vec, as_vec, clip, cross, rotate, times, turned, unrotate, vec

# A power would not vectorise. This cubic is within a part in a million over its range.
_DENSITY_RANGE_M = 1000.0
_HEIGHTS = np.linspace(-_DENSITY_RANGE_M, _DENSITY_RANGE_M)
_DENSITIES = [air_density(z) / air_density(0) for z in _HEIGHTS]
_DENSITY_CUBIC = tuple(np.polyfit(_HEIGHTS, _DENSITIES, 3).astype("f4"))


class Airframe(NamedTuple):
    """A drone's parameters in the form that a tick uses, which stays in registers."""

    weight: float
    inverse_mass: float
    rotor_thrust: float
    rotor_torque: Vec
    """One rotor at full thrust gives these torques about body x, y and z."""
    inertia: Vec
    inverse_inertia: Vec
    lag_factor: float
    """This part of a rotor's distance from its signal is left after a tick."""
    drag: Vec


@inlined
def airframe_of(drone: Record) -> Airframe:
    """Work out the airframe from a `PARAMETERS` record."""
    inertia = as_vec(drone.inertia)
    rotor_thrust = drone.max_thrust * f32(0.25)
    return Airframe(
        drone.weight,
        f32(1) / drone.mass,
        rotor_thrust,
        vec(drone.arm, drone.arm, YAW_ARM_M) * rotor_thrust,
        inertia,
        Vec(f32(1) / inertia.x, f32(1) / inertia.y, f32(1) / inertia.z),
        f32(math.exp(f32(-TICK_S) / drone.rotor_lag)),
        as_vec(drone.drag),
    )


@inlined
def _relative_density(z: float) -> float:
    a, b, c, d = _DENSITY_CUBIC
    z = clip(z, -_DENSITY_RANGE_M, _DENSITY_RANGE_M)
    return f32(((a * z + b) * z + c) * z + d)


@inlined
def thrust_of(block: Record, i: int, airframe: Airframe) -> float:
    """Return the rotors' thrust in newtons."""
    s0, s1, s2, s3 = read_four(block.acting, i)
    strength: float = block.strength[i]
    return airframe.rotor_thrust * strength * (s0 + s1 + s2 + s3)


@inlined
def update_air_density(block: Record, i: int, airframe: Airframe) -> None:
    """Weaken the rotors in thin air, and free a landed drone whose thrust exceeds its weight."""
    block.density[i] = _relative_density(block.pos[2, i])
    block.strength[i] = block.thrust_scale[i] * block.density[i]
    block.landed[i] *= f32(thrust_of(block, i, airframe) <= airframe.weight)


@inlined
def translate(block: Record, i: int, airframe: Airframe) -> None:
    """Advance the position and the velocity by velocity Verlet."""
    pos = read(block.pos, i)
    quat = read_quat(block.quat, i)
    is_free = f32(1) - block.landed[i]
    mid_vel = read(block.vel, i) + read(block.acc, i) * (TICK_S / 2)
    write(block.last_pos, i, pos)
    write(block.pos, i, pos + mid_vel * TICK_S)

    airspeed = unrotate(quat, mid_vel - read(block.wind, i))
    drag = body_drag(airframe.drag, airspeed) * (block.density[i] * block.drag_scale[i])
    force = rotate(quat, Vec(drag.x, drag.y, drag.z - thrust_of(block, i, airframe)))
    acc = force * (is_free * airframe.inverse_mass) + vec(0.0, 0.0, f32(GRAVITY) * is_free)
    write(block.vel, i, mid_vel + acc * (TICK_S / 2))
    write(block.acc, i, acc)


@inlined
def turn(block: Record, i: int, airframe: Airframe) -> None:
    """Advance the attitude and the body rates in the same way.

    The rotors are, in order, front right, rear left, front left and rear right.
    """
    mid_rates = read(block.rates, i) + read(block.ang_acc, i) * (TICK_S / 2)
    write_four(block.quat, i, turned(read_quat(block.quat, i), mid_rates * TICK_S))

    s0, s1, s2, s3 = read_four(block.acting, i)
    imbalance = Vec(s1 + s2 - s0 - s3, s0 + s2 - s1 - s3, s0 + s1 - s2 - s3)
    torque = times(airframe.rotor_torque, imbalance) * (block.strength[i] * block.torque_scale[i])
    gyroscopic = cross(mid_rates, times(airframe.inertia, mid_rates))
    ang_acc = times(airframe.inverse_inertia, torque - gyroscopic) * (f32(1) - block.landed[i])
    write(block.rates, i, mid_rates + ang_acc * (TICK_S / 2))
    write(block.ang_acc, i, ang_acc)


@inlined
def lag_rotors(block: Record, i: int, airframe: Airframe) -> None:
    """Let each rotor follow its signal. What acts in the next tick is this tick's old value."""
    for rotor in range(4):
        signal = block.mixed[rotor, i]
        lagged = block.lagged[rotor, i]
        block.acting[rotor, i] = lagged
        block.lagged[rotor, i] = signal + airframe.lag_factor * (lagged - signal)
