"""Which command the rate loop follows: the client's, or the firmware's own when that stops.

The cascade from position to rates, and its gains, are those of AirSim's simple_flight.
"""

import math

from offline.sim.block import read, read_four, read_quat, write
from offline.sim.physics import saturate
from policies.drone import TICK_S
from tracks.jit import Record, f32, inlined
from tracks.vectors import Vec, clip, unrotate, vec

TIMEOUT_TICKS = 21
"""The first tick that is over 60 ms after the last command arrived."""

_POSITION_KP, _MAX_SPEED = 0.25, 6.0
_VELOCITY_KP, _MAX_TILT = 0.2, math.pi / 5.5
_CLIMB_KP, _CLIMB_KI, _LEAST_THROTTLE = 2.0, 2.0, 0.3
_ANGLE_KP, _MAX_RATE = 2.5, 2.5


@inlined
def _follow_velocity(block: Record, i: int, goal: Vec) -> None:
    q = read_quat(block.quat, i)
    error = unrotate(q, goal - read(block.vel, i))
    tilt = saturate(Vec(error.y, -error.x, f32(0)) * _VELOCITY_KP) * _MAX_TILT
    down = unrotate(q, vec(0.0, 0.0, 1.0))
    roll, pitch = math.atan2(down.y, down.z), -math.asin(clip(down.x, -1.0, 1.0))
    write(block.command, i, saturate((tilt - vec(roll, pitch, 0.0)) * _ANGLE_KP) * _MAX_RATE)

    block.climb_integral[i] = clip(
        block.climb_integral[i] + _CLIMB_KI * error.z * TICK_S, -1.0, 1.0
    )
    sink = clip(_CLIMB_KP * error.z + block.climb_integral[i], -1.0, 1.0)
    block.command[3, i] = max((1 - sink) / 2, _LEAST_THROTTLE)


@inlined
def _switch_mode(block: Record, i: int, holding: bool) -> None:
    """A change of flight mode clears the controllers' memory."""
    block.holding[i], block.fresh[i], block.climb_integral[i] = holding, 1, 0
    write(block.hold_at, i, read(block.pos, i))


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
def may_hold(block: Record, lanes: int, ticks: int) -> bool:
    """Whether `hold_if_silent` can have anything to do in the next `ticks` ticks."""
    reasons = f32(0)
    for i in range(lanes):
        overdue = f32(block.age[i] > f32(TIMEOUT_TICKS - ticks))
        reasons += block.holding[i] + (f32(1) - block.took_off[i]) + overdue
    return reasons > 0


@inlined
def hold_if_silent(block: Record, i: int) -> None:
    """Once a drone has taken off, the firmware holds its position whenever commands stop."""
    u0, u1, u2, u3 = read_four(block.mixed, i)
    if (u0 + u1 + u2 + u3) / 4 > 0.1 and abs(block.vel[2, i]) > 0.01:
        block.took_off[i] = 1
    silence = block.age[i] - block.delay[i]
    if silence >= 0:  # until then, the command that will end a hold is still on its way
        holding = silence >= TIMEOUT_TICKS and block.took_off[i] > 0
        if holding != (block.holding[i] > 0):
            _switch_mode(block, i, holding)
    if block.holding[i]:
        away = read(block.hold_at, i) - read(block.pos, i)
        _follow_velocity(block, i, saturate(away * _POSITION_KP) * _MAX_SPEED)
