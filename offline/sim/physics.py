"""One 3 ms tick of ADRL's quadrotor in free flight: rotors, rigid body, rate loop and mixer.

Nothing here branches on a drone's state except to select a value, so the loops vectorise.
"""

import math

import numpy as np

from offline.sim.block import read, read_four, read_quat, write, write_four
from policies.drone import (
    ARM_M,
    DRAG_AREA_M2,
    GRAVITY,
    INERTIA,
    MIN_THROTTLE,
    ROTOR_LAG_S,
    ROTOR_THRUST_N,
    ROTOR_TORQUE_NM,
    SEA_LEVEL_DENSITY,
    TICK_S,
    air_density,
)
from tracks.jit import Record, f32, inlined
from tracks.vectors import Vec, clip, cross, rotate, times, turned, unrotate, vec

_LAG = math.exp(-TICK_S / ROTOR_LAG_S)
_INVERSE_INERTIA = tuple(1 / moment for moment in INERTIA)
_DRAG_THRESHOLD_M_S = 0.1
# A power would not vectorise. This cubic is within a part in a million over its range.
_DENSITY_RANGE_M = 1000.0
_HEIGHTS = np.linspace(-_DENSITY_RANGE_M, _DENSITY_RANGE_M)
_DENSITY_CUBIC = tuple(np.polyfit(_HEIGHTS, [air_density(z) for z in _HEIGHTS], 3).astype("f4"))


@inlined
def _density(z: float) -> float:
    a, b, c, d = _DENSITY_CUBIC
    z = clip(z, -_DENSITY_RANGE_M, _DENSITY_RANGE_M)
    return f32(((a * z + b) * z + c) * z + d)


@inlined
def _signed_square(speed: float) -> float:
    return speed * abs(speed) if abs(speed) > f32(_DRAG_THRESHOLD_M_S) else f32(0)


@inlined
def _drag(airspeed: Vec, density: float) -> Vec:
    """Body force, quadratic on each body axis by itself."""
    squares = Vec(
        _signed_square(airspeed.x), _signed_square(airspeed.y), _signed_square(airspeed.z)
    )
    return times(vec(*DRAG_AREA_M2), squares) * -density


@inlined
def _spin_rotors(block: Record, i: int, strength: float) -> tuple[float, Vec]:
    """Thrust and body torque now. Rotors: front right, rear left, front left, rear right."""
    s0, s1, s2, s3 = read_four(block.acting, i)
    f0, f1, f2, f3 = read_four(block.lagged, i)
    u0, u1, u2, u3 = read_four(block.mixed, i)
    k = f32(_LAG)
    write_four(block.acting, i, (f0, f1, f2, f3))
    write_four(
        block.lagged,
        i,
        (u0 + k * (f0 - u0), u1 + k * (f1 - u1), u2 + k * (f2 - u2), u3 + k * (f3 - u3)),
    )
    lever = vec(ARM_M * ROTOR_THRUST_N, ARM_M * ROTOR_THRUST_N, ROTOR_TORQUE_NM)
    imbalance = Vec(s1 + s2 - s0 - s3, s0 + s2 - s1 - s3, s0 + s1 - s2 - s3)
    return f32(ROTOR_THRUST_N) * strength * (s0 + s1 + s2 + s3), times(lever, imbalance) * strength


@inlined
def move(block: Record, i: int) -> None:
    """The first half of a tick: velocity Verlet, as AirSim does it."""
    pos, vel, acc = read(block.pos, i), read(block.vel, i), read(block.acc, i)
    quat, rates, spin_up = read_quat(block.quat, i), read(block.rates, i), read(block.spin_up, i)
    mid_vel, mid_rates = vel + acc * (TICK_S / 2), rates + spin_up * (TICK_S / 2)

    density = _density(pos.z)
    strength = block.thrust_scale[i] * density * f32(1 / SEA_LEVEL_DENSITY)
    thrust, torque = _spin_rotors(block, i, strength)
    drag = _drag(unrotate(quat, mid_vel - read(block.wind, i)), density * block.drag_scale[i])
    force = rotate(quat, Vec(drag.x, drag.y, drag.z - thrust))
    gyroscopic = cross(mid_rates, times(vec(*INERTIA), mid_rates))

    # A landed drone sticks until its thrust exceeds its weight.
    stuck = block.landed[i] if thrust <= block.mass[i] * f32(GRAVITY) else f32(0)
    acc = (force * (f32(1) / block.mass[i]) + vec(0.0, 0.0, GRAVITY)) * (f32(1) - stuck)
    spin_up = times(vec(*_INVERSE_INERTIA), torque - gyroscopic) * (f32(1) - stuck)

    block.landed[i] = stuck
    write(block.last_pos, i, pos)
    write(block.pos, i, pos + mid_vel * TICK_S)
    write(block.vel, i, mid_vel + acc * (TICK_S / 2))
    write(block.acc, i, acc)
    write_four(block.quat, i, turned(quat, mid_rates * TICK_S))
    write(block.rates, i, mid_rates + spin_up * (TICK_S / 2))
    write(block.spin_up, i, spin_up)


@inlined
def saturate(v: Vec) -> Vec:
    return Vec(clip(v.x, -1.0, 1.0), clip(v.y, -1.0, 1.0), clip(v.z, -1.0, 1.0))


@inlined
def _pid(block: Record, i: int) -> Vec:
    error = read(block.command, i) - read(block.rates, i)
    integral = saturate(read(block.integral, i) + times(read(block.ki, i), error) * TICK_S)
    slope = (error - read(block.error, i)) * f32(1 / TICK_S)
    remembered = f32(1) - block.fresh[i]
    block.fresh[i] = 0
    write(block.integral, i, integral * remembered)
    write(block.error, i, error)
    memory = integral + times(read(block.kd, i), slope)
    return saturate(times(read(block.kp, i), error) + memory * remembered)


@inlined
def _mix(throttle: float, effort: Vec) -> tuple[float, float, float, float]:
    """Rotor signals from 0 to 1. Where they would not fit, thrust gives way to torque."""
    roll, pitch, yaw = effort * (f32(1) if throttle >= f32(MIN_THROTTLE) else f32(0))
    u0, u1 = throttle - roll + pitch + yaw, throttle + roll - pitch + yaw
    u2, u3 = throttle + roll + pitch - yaw, throttle - roll - pitch - yaw
    low = min(min(min(u0, u1), min(u2, u3)), f32(0))
    scale = f32(1) / max(max(max(u0, u1), max(u2, u3)) - low, f32(1))
    return (u0 - low) * scale, (u1 - low) * scale, (u2 - low) * scale, (u3 - low) * scale


@inlined
def run_rate_loop(block: Record, i: int) -> None:
    """The second half of a tick: from `command` and the new body rates to the rotors' signals."""
    write_four(block.mixed, i, _mix(block.command[3, i], _pid(block, i)))
