"""Which command the rate loop follows: the client's, or one from the firmware's outer loops.

The cascade from position to rates, and its gains, are those of AirSim's simple_flight.
"""

import math

from offline.sim.block import read, read_four, read_quat, write
from offline.sim.rate_loop import saturate
from policies.firmware import STOCK_RATE_GAINS, TICK_S
from tracks.base.arrays import Record
from tracks.base.jit import f32, inlined
from tracks.base.vectors import Vec, clip, times, unrotate, vec

TIMEOUT_TICKS = 21
"""The first tick that is over 60 ms after the last command arrived."""
RATES, VELOCITY, POSITION = 0, 1, 2
"""A drone's `mode`. In the last two, its `goal` is that vector and a yaw rate."""

STOCK_GAINS: dict[str, float | tuple[float, ...]] = {
    "kp": STOCK_RATE_GAINS,
    "level_kp": 2.5,
    "velocity_kp": (0.2, 0.2, 2.0),
    "velocity_ki": (0.0, 0.0, 2.0),
    "position_kp": 0.25,
}
MAX_RATE = 2.5
_MAX_SPEED, _MAX_TILT, _LEAST_THROTTLE = 6.0, math.pi / 5.5, 0.3


@inlined
def _follow_velocity(block: Record, i: int, goal: Vec) -> None:
    q = read_quat(block.quat, i)
    error = unrotate(q, goal - read(block.vel, i))
    integral = read(block.velocity_integral, i) + times(read(block.velocity_ki, i), error) * TICK_S
    write(block.velocity_integral, i, saturate(integral))
    effort = saturate(times(read(block.velocity_kp, i), error) + saturate(integral))

    down = unrotate(q, vec(0.0, 0.0, 1.0))
    roll, pitch = math.atan2(down.y, down.z), -math.asin(clip(down.x, -1.0, 1.0))
    tilt_error = vec(effort.y * _MAX_TILT - roll, -effort.x * _MAX_TILT - pitch, 0.0)
    write(block.command, i, saturate(times(read(block.level_kp, i), tilt_error)) * MAX_RATE)
    block.command[2, i] = block.goal[3, i]
    block.command[3, i] = max((1 - effort.z) / 2, _LEAST_THROTTLE)


@inlined
def switch_mode(block: Record, i: int, mode: int) -> None:
    """A change of flight mode clears the controllers' memory."""
    if block.mode[i] != mode:
        block.mode[i], block.fresh[i] = mode, 1
        write(block.velocity_integral, i, vec(0.0, 0.0, 0.0))


@inlined
def deliver(block: Record, i: int) -> None:
    """Put the latest command in force, in the tick in which its delay ends."""
    # A blend, since choosing between two addresses would not vectorise.
    arriving = f32(block.age[i] == block.delay[i])
    for axis in range(4):
        new, old = block.sent[axis, i], block.command[axis, i]
        block.command[axis, i] = new * arriving + old * (f32(1) - arriving)
    block.age[i] += f32(1)


@inlined
def needs_outer_loops(block: Record, lanes: int, ticks: int) -> bool:
    """Whether `run_outer_loops` can have anything to do in the next `ticks` ticks."""
    reasons = f32(0)
    for i in range(lanes):
        overdue = f32(block.age[i] > f32(TIMEOUT_TICKS - ticks))
        reasons += block.mode[i] + (f32(1) - block.took_off[i]) + overdue
    return reasons > 0


@inlined
def run_outer_loops(block: Record, i: int) -> None:
    """Once a drone has taken off, the firmware holds its position whenever commands stop."""
    u0, u1, u2, u3 = read_four(block.mixed, i)
    if (u0 + u1 + u2 + u3) / 4 > 0.1 and abs(block.vel[2, i]) > 0.01:
        block.took_off[i] = 1
    silence = block.age[i] - block.delay[i]
    if silence == 0:
        switch_mode(block, i, RATES)
    elif silence >= TIMEOUT_TICKS and block.took_off[i] and not block.holding[i]:
        switch_mode(block, i, POSITION)
        write(block.goal, i, read(block.pos, i))
        block.holding[i], block.goal[3, i] = 1, 0

    goal = read(block.goal, i)
    if block.mode[i] == POSITION:
        goal = saturate(times(read(block.position_kp, i), goal - read(block.pos, i))) * _MAX_SPEED
    if block.mode[i] != RATES:
        _follow_velocity(block, i, goal)
