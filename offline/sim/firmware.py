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
"""This is the first tick that is over 60 ms after the last command arrived."""
RATES = 0
VELOCITY = 1
POSITION = 2
"""A drone's `mode` is one of these. In the last two, its `goal` is that vector and a yaw rate."""

STOCK_GAINS: dict[str, float | tuple[float, ...]] = {
    "kp": STOCK_RATE_GAINS,
    "level_kp": 2.5,
    "velocity_kp": (0.2, 0.2, 2.0),
    "velocity_ki": (0.0, 0.0, 2.0),
    "position_kp": 0.25,
}
MAX_RATE = 2.5
"""The outer loops ask for no body rate over this, in rad/s."""
_MAX_SPEED_M_S = 6.0
_MAX_TILT = math.pi / 5.5
_MIN_OUTER_THROTTLE = 0.3


@inlined
def _follow_velocity(block: Record, i: int, goal: Vec) -> None:
    q = read_quat(block.quat, i)
    error = unrotate(q, goal - read(block.vel, i))
    integral = read(block.velocity_integral, i) + times(read(block.velocity_ki, i), error) * TICK_S
    write(block.velocity_integral, i, saturate(integral))
    effort = saturate(times(read(block.velocity_kp, i), error) + saturate(integral))

    down = unrotate(q, vec(0.0, 0.0, 1.0))
    roll = math.atan2(down.y, down.z)
    pitch = -math.asin(clip(down.x, -1.0, 1.0))
    tilt_error = vec(effort.y * _MAX_TILT - roll, -effort.x * _MAX_TILT - pitch, 0.0)
    write(block.command, i, saturate(times(read(block.level_kp, i), tilt_error)) * MAX_RATE)
    block.command[2, i] = block.goal[3, i]
    block.command[3, i] = max((1 - effort.z) / 2, _MIN_OUTER_THROTTLE)


@inlined
def switch_mode(block: Record, i: int, mode: int) -> None:
    """Put the drone in a flight mode. A change of mode clears the controllers' memory."""
    if block.mode[i] != mode:
        block.mode[i] = mode
        block.fresh[i] = 1
        write(block.velocity_integral, i, vec(0.0, 0.0, 0.0))


@inlined
def deliver(block: Record, i: int) -> None:
    """Put the latest command in force, in the tick in which its delay ends."""
    # The two are blended, since choosing between two addresses would not vectorise.
    arriving = f32(block.age[i] == block.delay[i])
    for axis in range(4):
        new = block.sent[axis, i]
        old = block.command[axis, i]
        block.command[axis, i] = new * arriving + old * (f32(1) - arriving)
    block.age[i] += f32(1)


@inlined
def needs_outer_loops(block: Record, lanes: int, ticks: int) -> bool:
    """Return whether `run_outer_loops` can have anything to do in the next `ticks` ticks."""
    reasons = f32(0)
    for i in range(lanes):
        overdue = f32(block.age[i] > f32(TIMEOUT_TICKS - ticks))
        reasons += block.mode[i] + (f32(1) - block.took_off[i]) + overdue
    return reasons > 0


@inlined
def run_outer_loops(block: Record, i: int) -> None:
    """Turn a velocity or position goal into a command for the rate loop.

    Once a drone has taken off, the firmware holds its position whenever commands stop.
    """
    u0, u1, u2, u3 = read_four(block.mixed, i)
    if (u0 + u1 + u2 + u3) / 4 > 0.1 and abs(block.vel[2, i]) > 0.01:
        block.took_off[i] = 1
    silence = block.age[i] - block.delay[i]
    if silence == 0:
        switch_mode(block, i, RATES)
    elif silence >= TIMEOUT_TICKS and block.took_off[i] and not block.holding[i]:
        switch_mode(block, i, POSITION)
        write(block.goal, i, read(block.pos, i))
        block.goal[3, i] = 0
        block.holding[i] = 1

    goal = read(block.goal, i)
    if block.mode[i] == POSITION:
        error = goal - read(block.pos, i)
        goal = saturate(times(read(block.position_kp, i), error)) * _MAX_SPEED_M_S
    if block.mode[i] != RATES:
        _follow_velocity(block, i, goal)
