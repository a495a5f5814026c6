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
from tracks.base.arrays import Record
from tracks.base.jit import f32, inlined
from tracks.base.vectors import Vec, clip, cross, dot, rotate, times, turned, unrotate, vec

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
def thrust_of(block: Record, i: int) -> float:
    """In newtons."""
    s0, s1, s2, s3 = read_four(block.acting, i)
    strength: float = block.strength[i]
    return f32(ROTOR_THRUST_N) * strength * (s0 + s1 + s2 + s3)


@inlined
def update_air_density(block: Record, i: int) -> None:
    """Thin air weakens the rotors. A landed drone sticks until its thrust exceeds its weight."""
    block.density[i] = _density(block.pos[2, i])
    block.strength[i] = block.thrust_scale[i] * block.density[i] * f32(1 / SEA_LEVEL_DENSITY)
    block.landed[i] *= f32(thrust_of(block, i) <= block.mass[i] * f32(GRAVITY))


@inlined
def translate(block: Record, i: int) -> None:
    """Velocity Verlet, as AirSim does it."""
    pos, quat, free = read(block.pos, i), read_quat(block.quat, i), f32(1) - block.landed[i]
    mid_vel = read(block.vel, i) + read(block.acc, i) * (TICK_S / 2)
    write(block.last_pos, i, pos)
    write(block.pos, i, pos + mid_vel * TICK_S)

    airspeed = unrotate(quat, mid_vel - read(block.wind, i))
    drag = _drag(airspeed, block.density[i] * block.drag_scale[i])
    force = rotate(quat, Vec(drag.x, drag.y, drag.z - thrust_of(block, i)))
    acc = force * (free / block.mass[i]) + vec(0.0, 0.0, f32(GRAVITY) * free)
    write(block.vel, i, mid_vel + acc * (TICK_S / 2))
    write(block.acc, i, acc)


@inlined
def turn(block: Record, i: int) -> None:
    """The same for the attitude. Rotors: front right, rear left, front left, rear right."""
    mid_rates = read(block.rates, i) + read(block.ang_acc, i) * (TICK_S / 2)
    write_four(block.quat, i, turned(read_quat(block.quat, i), mid_rates * TICK_S))

    s0, s1, s2, s3 = read_four(block.acting, i)
    lever = vec(ARM_M * ROTOR_THRUST_N, ARM_M * ROTOR_THRUST_N, ROTOR_TORQUE_NM)
    imbalance = Vec(s1 + s2 - s0 - s3, s0 + s2 - s1 - s3, s0 + s1 - s2 - s3)
    torque = times(lever, imbalance) * block.strength[i]
    gyroscopic = cross(mid_rates, times(vec(*INERTIA), mid_rates))
    ang_acc = times(vec(*_INVERSE_INERTIA), torque - gyroscopic) * (f32(1) - block.landed[i])
    write(block.rates, i, mid_rates + ang_acc * (TICK_S / 2))
    write(block.ang_acc, i, ang_acc)


@inlined
def lag_rotors(block: Record, i: int) -> None:
    for rotor in range(4):
        signal, lagged = block.mixed[rotor, i], block.lagged[rotor, i]
        block.acting[rotor, i] = lagged
        block.lagged[rotor, i] = signal + f32(_LAG) * (lagged - signal)


@inlined
def saturate(v: Vec) -> Vec:
    return Vec(clip(v.x, -1.0, 1.0), clip(v.y, -1.0, 1.0), clip(v.z, -1.0, 1.0))


@inlined
def has_pid_memory(block: Record, lanes: int) -> bool:
    """Whether any drone has an integral or derivative gain. The stock gains and ours have none."""
    gains = f32(0)
    for i in range(lanes):
        ki, kd = read(block.ki, i), read(block.kd, i)
        gains += dot(ki, ki) + dot(kd, kd)
    return gains > 0


@inlined
def _pid(block: Record, i: int, has_memory: bool) -> Vec:
    error = read(block.command, i) - read(block.rates, i)
    if not has_memory:
        block.fresh[i] = 1
        return saturate(times(read(block.kp, i), error))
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
def run_rate_loop(block: Record, i: int, has_memory: bool) -> None:
    """From `command` and the new body rates to the rotors' signals."""
    write_four(block.mixed, i, _mix(block.command[3, i], _pid(block, i, has_memory)))
