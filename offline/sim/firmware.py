"""Which command the rate loop follows: the client's, or one from the firmware's outer loops.

The cascade from position to rates, and its gains, are those of AirSim's simple_flight.
"""

import math

from offline.sim.block import read, read_four, read_quat, write, write_four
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
VELOCITY_Z = 3
TILT_Z = 4
RATES_Z = 5
TILT_THROTTLE = 6
MOTORS = 7
"""A drone's `mode` is one of these, and says what the four numbers of its `goal` are.

    VELOCITY: The world velocity, and the yaw rate.
    POSITION: The position, and the yaw rate.
    VELOCITY_Z: The velocity north and east, z, and the yaw rate.
    TILT_Z, TILT_THROTTLE: The roll and pitch angles, z or the throttle, and the yaw rate.
    RATES_Z: The roll and pitch rates, z, and the yaw rate.
    MOTORS: The four rotors' signals.
"""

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
def _velocity_loop(block: Record, i: int, goal: Vec) -> Vec:
    """Return the effort along each body axis, from −1 to 1, that leads to a world velocity."""
    error = unrotate(read_quat(block.quat, i), goal - read(block.vel, i))
    integral = read(block.velocity_integral, i) + times(read(block.velocity_ki, i), error) * TICK_S
    write(block.velocity_integral, i, saturate(integral))
    return saturate(times(read(block.velocity_kp, i), error) + saturate(integral))


@inlined
def _angle_loop(block: Record, i: int, goal_roll: float, goal_pitch: float) -> Vec:
    """Return the roll and pitch rates that lead to these angles."""
    down = unrotate(read_quat(block.quat, i), vec(0.0, 0.0, 1.0))
    roll = math.atan2(down.y, down.z)
    pitch = -math.asin(clip(down.x, -1.0, 1.0))
    tilt_error = vec(goal_roll - roll, goal_pitch - pitch, 0.0)
    return saturate(times(read(block.level_kp, i), tilt_error)) * MAX_RATE


@inlined
def _follow_goal(block: Record, i: int) -> None:
    """Set the rate loop's command. Each mode enters the cascade at a different loop."""
    mode = block.mode[i]
    goal = read(block.goal, i)
    error = goal - read(block.pos, i)
    velocity = saturate(times(read(block.position_kp, i), error)) * _MAX_SPEED_M_S
    if mode == VELOCITY:
        velocity = goal
    elif mode == VELOCITY_Z:
        velocity = Vec(goal.x, goal.y, velocity.z)
    elif mode != POSITION:
        velocity = vec(0.0, 0.0, velocity.z)
    effort = _velocity_loop(block, i, velocity)

    if mode <= VELOCITY_Z:
        rates = _angle_loop(block, i, effort.y * _MAX_TILT, -effort.x * _MAX_TILT)
    else:
        rates = goal if mode == RATES_Z else _angle_loop(block, i, goal.x, goal.y)
    write(block.command, i, Vec(rates.x, rates.y, block.goal[3, i]))
    throttle = max((1 - effort.z) / 2, _MIN_OUTER_THROTTLE)
    block.command[3, i] = goal.z if mode == TILT_THROTTLE else throttle


@inlined
def _holds_height(mode: float) -> bool:
    return POSITION <= mode <= RATES_Z


@inlined
def switch_mode(block: Record, i: int, mode: int) -> None:
    """Put the drone in a flight mode. That clears the memory of the controllers that it changes."""
    if block.mode[i] != mode:
        climb = block.velocity_integral[2, i]
        keeps_height = _holds_height(block.mode[i]) and _holds_height(mode)
        write(block.velocity_integral, i, vec(0.0, 0.0, climb if keeps_height else 0.0))
        block.mode[i] = mode
        block.fresh[i] = 1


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
    """Turn the drone's goal into a command for the rate loop.

    Once a drone has taken off, the firmware holds its position whenever commands stop.
    """
    if block.mode[i] == MOTORS:  # The mixer's output is replaced before the rotors take it.
        write_four(block.mixed, i, read_four(block.goal, i))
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

    if RATES < block.mode[i] < MOTORS:
        _follow_goal(block, i)
