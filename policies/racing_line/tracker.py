"""Follow a line's path, and not its clock: find the place on it, and command what it needs there.

The gains were tuned by CMA-ES, for time and tracking error on random tracks of their own.
"""

import math
from typing import NamedTuple

import numpy as np

from policies.control.attitude import RATE_LAG_S, TILT_GAIN, quickness
from policies.controller import View
from policies.drone import GRAVITY
from policies.firmware import MIN_THROTTLE, STEP_S
from policies.racing_line.allocation import Attitude, allocate, thrust_along
from policies.racing_line.estimator import Estimated, estimated, planning_model, update_estimate
from policies.racing_line.model import Model
from policies.racing_line.nose import yaw_rate
from policies.racing_line.pace import greatest_pace
from policies.racing_line.samples import Point, index_at, point_at
from policies.state import is_at_rest, thrust_axis
from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined, kernel
from tracks.base.vectors import (
    Vec,
    angle_of,
    as_quat,
    as_vec,
    clip,
    cross,
    dot,
    limit,
    norm,
    put,
    rotate,
    turned,
    unit,
    unrotate,
    vec,
)

PROGRESS = np.dtype(
    [
        ("first", "i8"),  # The drone's line is samples[first : first + count].
        ("count", "i8"),
        ("time_s", "f8"),  # The drone is abreast of the line's point at this time.
        ("offset", "f4", 3),  # The drone began this far from the line, and joins it gradually.
        ("headway", "f4"),  # how fast that time has lately gone on, as a part of real time
        ("leg", "i4"),
        ("settled_leg", "i4"),  # the leg of a moment ago, whose gates the referee must have counted
        ("error_m", "f4"),
        ("error_m_s", "f4"),
        ("is_lifting_off", "?"),
        ("throttle", "f4"),  # the last that was commanded
    ]
)
"""This is where one drone is on its line."""

_POSITION_GAIN = 18.0
_VELOCITY_GAIN = 6.2
_PACE_GAIN = 1.35
_MOST_FEEDBACK_M_S2 = 9.0
_MAX_RATE_CHANGE = 5.0
_TURN_LEAD_S = 0.1
"""The line's own turn of the thrust axis over this time is fed forward."""
_THROTTLE_LEAD_S = 0.035
_SLOW_SQUARED = 2.0
"""Below the root of this speed, the line's direction says little about where a drone is on it."""
_LONGEST_JUMP_S = 0.06
_PACE_RANGE = (0.2, 1.5)
_AGILE_M_S2 = 12.5
_LEAST_AGILITY = 0.2
_JOINING_S = 0.5
_LIFTED_OFF_M_S = 0.6
_SETTLING_S = 0.15
_HEADWAY_SMOOTHING = 0.06


class _Following(NamedTuple):
    """How a drone follows its line: at what pace, how far off, and with what correction."""

    pace: float
    vel_error: Vec
    feedback: Vec


@inlined
def _agility(drone: Estimated) -> float:
    """Return how hard the drone can correct an error, as a part of what ADRL's can.

    A heavy drone has little thrust to spare, and the mixer takes that for every change of rates.
    """
    level = math.sqrt(max(drone.max_thrust**2 - GRAVITY**2, 0.0))
    return clip(min(level / _AGILE_M_S2, quickness(drone.rotor_lag)), _LEAST_AGILITY, 1.0)


@inlined
def _follow(
    line: Array, progress: Record, state: Record, wanted_pace: float, agility: float
) -> _Following:
    """Move the drone's place on the line to where it is abreast, and measure its errors there."""
    pos = as_vec(state.pos) - as_vec(progress.offset) * math.exp(-progress.time_s / _JOINING_S)
    vel = as_vec(state.vel)
    here = point_at(line, progress.time_s)
    jump_s = dot(pos - here.pos, here.vel) / (dot(here.vel, here.vel) + _SLOW_SQUARED)
    progress.time_s = max(progress.time_s + clip(jump_s, -_LONGEST_JUMP_S, _LONGEST_JUMP_S), 0.0)

    here = point_at(line, progress.time_s)
    speed_squared = dot(here.vel, here.vel) + _SLOW_SQUARED
    pace = (dot(vel, here.vel) + _SLOW_SQUARED * wanted_pace) / speed_squared
    pace = clip(pace, _PACE_RANGE[0], _PACE_RANGE[1])
    error = here.pos - pos
    vel_error = here.vel * pace - vel
    progress.leg = line[index_at(line, progress.time_s)].leg
    progress.settled_leg = line[index_at(line, progress.time_s - _SETTLING_S)].leg
    progress.error_m = norm(error)
    progress.error_m_s = norm(vel_error)
    pull = error * (_POSITION_GAIN * agility) + vel_error * (_VELOCITY_GAIN * math.sqrt(agility))
    onto_line = limit(pull, _MOST_FEEDBACK_M_S2 * agility)
    up_to_pace = limit(here.vel * (_PACE_GAIN * (wanted_pace - pace)), _MOST_FEEDBACK_M_S2)
    return _Following(pace, vel_error, onto_line + up_to_pace)


@inlined
def _goal(line: Array, time_s: float, following: _Following, ahead_s: float) -> Point:
    """Return the velocity that the drone will have so much later, and what it should do then."""
    pace, vel_error, feedback = following
    point = point_at(line, time_s + pace * ahead_s)
    return Point(point.pos, point.vel * pace - vel_error, point.acc * pace**2 + feedback)


@inlined
def _steer(
    line: Array, time_s: float, following: _Following, state: Record, drone: Estimated
) -> tuple[Vec, float]:
    """Return the roll and pitch rates, and the thrust for each kg."""
    quat = as_quat(state.quat)
    rates = as_vec(state.rates)
    present = Attitude(rotate(quat, vec(1.0, 0.0, 0.0)), thrust_axis(state))
    goal = _goal(line, time_s, following, 0.0)
    now = allocate(drone, present, goal)
    quick = quickness(drone.rotor_lag)
    extra_lag_s = RATE_LAG_S / quick - RATE_LAG_S
    soon = now
    if extra_lag_s > 0:
        soon = allocate(drone, present, _goal(line, time_s, following, extra_lag_s))
    later = allocate(drone, present, _goal(line, time_s, following, extra_lag_s + _TURN_LEAD_S))
    turn = cross(present.axis, now.axis)
    tilt_error = unit(turn) * angle_of(dot(present.axis, now.axis), norm(turn))
    planned_turn = cross(soon.axis, later.axis) * (1 / _TURN_LEAD_S)
    change = unrotate(quat, tilt_error * (TILT_GAIN * math.sqrt(quick)) + planned_turn) - rates
    most_change = _MAX_RATE_CHANGE * _agility(drone) / quick
    tilt_rates = rates + limit(vec(change.x, change.y, 0.0), most_change)

    lead_s = _THROTTLE_LEAD_S + drone.rotor_lag
    acc = now.acc + _goal(line, time_s, following, lead_s).acc - goal.acc
    axis = rotate(turned(quat, rates * lead_s), vec(0.0, 0.0, -1.0))
    return tilt_rates, thrust_along(drone, axis, as_vec(state.vel) + acc * lead_s, acc)


@kernel
def track(view: View, samples: Array, progresses: Array, estimates: Array, model: Model) -> Array:
    """Return (N, 4) body rates and throttle, and update each `PROGRESS` and `ESTIMATE`."""
    commands = np.empty((len(progresses), 4), np.float32)
    for i, progress in enumerate(progresses):
        state = view.states[i]
        line = samples[progress.first : progress.first + progress.count]
        sent = math.nan if view.overruled[i] else progress.throttle
        update_estimate(estimates[i], state, view.drone, model.wind, sent, view.time_s)
        drone = estimated(estimates[i], view.drone, model.wind)
        before_s = progress.time_s
        wanted_pace = greatest_pace(line, before_s, model, planning_model(estimates[i], model))
        agility = _agility(drone)
        following = _follow(line, progress, state, wanted_pace, agility)

        is_slow = norm(as_vec(state.vel)) < _LIFTED_OFF_M_S * (1 - agility)
        progress.is_lifting_off = is_at_rest(state) or (progress.is_lifting_off and is_slow)
        if progress.is_lifting_off:  # To tilt would cost thrust, and set a weak drone down again.
            put(commands[i], vec(0.0, 0.0, 0.0))
            progress.throttle = 1
        else:
            rates, thrust = _steer(line, progress.time_s, following, state, drone)
            airspeed = unrotate(as_quat(state.quat), as_vec(state.vel) - drone.wind)
            put(commands[i], rates)
            commands[i, 2] = yaw_rate(line, progress.time_s, airspeed, rates.z, view.drone)
            progress.throttle = clip(thrust / drone.max_thrust, 2 * MIN_THROTTLE, 1.0)
        commands[i, 3] = progress.throttle

        if not view.overruled[i]:
            progress.time_s += 0.0 if is_at_rest(state) else following.pace * STEP_S
            headway = clip((progress.time_s - before_s) / STEP_S, 0.0, 1.0)
            progress.headway += (headway - progress.headway) * _HEADWAY_SMOOTHING
    return commands
