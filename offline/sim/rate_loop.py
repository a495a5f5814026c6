"""The firmware's innermost loop: a PID on each body rate, and the mixer that drives the rotors."""

from offline.sim.block import read, write, write_four
from policies.firmware import MIN_THROTTLE, TICK_S
from tracks.base.arrays import Record
from tracks.base.jit import f32, inlined
from tracks.base.vectors import Vec, clip, dot, times


@inlined
def saturate(v: Vec) -> Vec:
    """Clip each part of a vector to between −1 and 1."""
    return Vec(clip(v.x, -1.0, 1.0), clip(v.y, -1.0, 1.0), clip(v.z, -1.0, 1.0))


@inlined
def has_pid_memory(block: Record, lanes: int) -> bool:
    """Return whether any drone has an integral or derivative gain. Stock and ours have none."""
    gains = f32(0)
    for i in range(lanes):
        ki = read(block.ki, i)
        kd = read(block.kd, i)
        gains += dot(ki, ki) + dot(kd, kd)
    return gains > 0


@inlined
def _pid(block: Record, i: int, has_memory: bool) -> Vec:
    error = read(block.command, i) - read(block.rates, i)
    if not has_memory:
        block.fresh[i] = 1
        return saturate(times(read(block.kp, i), error))
    integral = saturate(read(block.integral, i) + times(read(block.ki, i), error) * TICK_S)
    derivative = (error - read(block.error, i)) * f32(1 / TICK_S)
    remembered = f32(1) - block.fresh[i]
    block.fresh[i] = 0
    write(block.integral, i, integral * remembered)
    write(block.error, i, error)
    memory = integral + times(read(block.kd, i), derivative)
    return saturate(times(read(block.kp, i), error) + memory * remembered)


@inlined
def _mix(throttle: float, effort: Vec) -> tuple[float, float, float, float]:
    """Return rotor signals from 0 to 1. Where they would not fit, thrust gives way to torque."""
    roll, pitch, yaw = effort * (f32(1) if throttle >= f32(MIN_THROTTLE) else f32(0))
    u0 = throttle - roll + pitch + yaw
    u1 = throttle + roll - pitch + yaw
    u2 = throttle + roll + pitch - yaw
    u3 = throttle - roll - pitch - yaw
    low = min(min(min(u0, u1), min(u2, u3)), f32(0))
    scale = f32(1) / max(max(max(u0, u1), max(u2, u3)) - low, f32(1))
    return (u0 - low) * scale, (u1 - low) * scale, (u2 - low) * scale, (u3 - low) * scale


@inlined
def run_rate_loop(block: Record, i: int, has_memory: bool) -> None:
    """Set the rotors' signals from the command in force and the new body rates."""
    write_four(block.mixed, i, _mix(block.command[3, i], _pid(block, i, has_memory)))
