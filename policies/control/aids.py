"""Who flies each drone at each step: the controller where it can, and an aid where it cannot."""

from enum import IntEnum

import numpy as np

from policies.control.avoidance import kept_clear
from policies.control.detour import round_obstacles
from policies.control.disturbance import OBSERVER, expect_thrust, update_disturbance
from policies.control.recovery import RECOVERY, note_first_leg_contact, recovery_velocity
from policies.control.start_area import (
    START_AREA_M,
    climb_velocity,
    distance_from_pad,
    has_climbed,
    stopping_velocity,
)
from policies.control.transit import speed_to_hold, transit_can_serve, transit_velocity
from policies.control.trouble import APPROACH, begin_approach, update_approach, will_skip
from policies.control.velocity import flared, height_first, thrust_for
from policies.controller import View
from policies.firmware import STEP_S
from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined, kernel
from tracks.base.vectors import Vec, as_vec, put
from tracks.scenery import NO_OBSTACLE, first_in_the_way

_DIVING_M_S = 0.3
_BOUNCE_M = 1.5
_OWN_RECOVERY_S = 6.0
"""A controller that recovers by itself may make no headway for this long."""


class Mode(IntEnum):
    """Who flies a drone at one step."""

    POLICY = 0
    TRANSIT = 1
    RECOVERY = 2
    STOP = 3
    """This brings the drone to a halt once its race is over, and is not part of the race."""


MEMORY = np.dtype(
    [
        ("may_recover", "?"),
        ("rejects_disturbances", "?"),  # whether the controller's own thrust is corrected too
        ("recovers_itself", "?"),
        ("run_out_s", "f4"),  # how much longer the controller may fly a drone that has finished
        ("takeoff_m", "f4"),  # the height that is still to be climbed to before the policy flies
        ("mode", "i4"),
        ("gate", "i4"),  # the next gate, as of the last step
        ("speed", "f4"),  # the speed that transit holds
        ("approach", APPROACH),
        ("recovery", RECOVERY),
        ("observer", OBSERVER),
    ]
)
"""This is what the aids are told, and what they remember, about one drone."""


@inlined
def is_own(memory: Record) -> bool:
    """Return whether the controller's own command flies the drone."""
    is_running_out = memory.mode == Mode.STOP.value and memory.run_out_s > 0
    return bool(memory.mode == Mode.POLICY.value or is_running_out)


@inlined
def _has_gone_wrong(memory: Record, view: View, i: int) -> bool:
    """Follow the approach to the next gate. At each new gate the controller is in charge again."""
    index = view.next_gate[i]
    if memory.gate != index or memory.takeoff_m > 0:
        memory.mode = Mode.POLICY.value
        memory.gate = index
        begin_approach(memory.approach)
    return update_approach(memory.approach, view.gates[index], as_vec(view.states[i].pos))


@kernel
def track_headway(memories: Array, view: View) -> None:
    """Keep each drone's `stalled_s` up to date at a step in which no aid can fly."""
    for i, memory in enumerate(memories):
        _has_gone_wrong(memory, view, i)


@inlined
def _is_at_obstacle(view: View, i: int) -> bool:
    """A controller's own way back may lead through an obstacle that it did not know of."""
    pos = as_vec(view.states[i].pos)
    return first_in_the_way(view.scenery, view.courses[i], pos, pos, _BOUNCE_M) != NO_OBSTACLE


@inlined
def _choose_mode(memory: Record, view: View, i: int, covered: bool, touched: bool) -> int:
    state = view.states[i]
    course = view.courses[i]
    index = view.next_gate[i]
    pos = as_vec(state.pos)
    is_blocked = touched and memory.may_recover
    if memory.takeoff_m > 0 and (is_blocked or has_climbed(course, pos, memory.takeoff_m)):
        memory.takeoff_m = 0
    has_gone_wrong = _has_gone_wrong(memory, view, i)
    needs_transit = not covered and transit_can_serve(view.gates[index], pos)

    if memory.takeoff_m > 0:
        return Mode.TRANSIT.value
    if memory.may_recover and memory.recovers_itself:
        is_boxed_in = touched and distance_from_pad(course, pos) < START_AREA_M
        is_stalled = memory.approach.stalled_s > _OWN_RECOVERY_S
        needs_recovery = is_boxed_in or is_stalled or (touched and _is_at_obstacle(view, i))
    else:
        needs_recovery = memory.may_recover and (
            touched
            or has_gone_wrong
            or will_skip(view.gates, course, index, pos, as_vec(state.vel))
            or not (covered or needs_transit)
        )
    if needs_recovery or memory.mode == Mode.RECOVERY.value:
        return Mode.RECOVERY.value
    return Mode.TRANSIT.value if needs_transit else Mode.POLICY.value


@inlined
def _aid_velocity(memory: Record, view: View, i: int, touched: bool) -> Vec:
    """Return the velocity that the aid in charge asks for."""
    course = view.courses[i]
    gate = view.gates[view.next_gate[i]]
    pos = as_vec(view.states[i].pos)
    if memory.mode == Mode.STOP.value:
        return stopping_velocity(course, pos, as_vec(view.states[i].vel))
    if memory.mode == Mode.RECOVERY.value:
        if touched and view.next_gate[i] == course.first:
            note_first_leg_contact(memory.recovery, gate, course, pos)
        return recovery_velocity(
            memory.recovery, pos, gate, course, view.scenery, view.drone.radius
        )
    if memory.takeoff_m > 0:
        return climb_velocity(course, pos, memory.takeoff_m)
    straight = transit_velocity(pos, gate, memory.speed)
    return round_obstacles(straight, pos, gate, course, view.scenery, view.drone.radius)


@kernel
def assist(
    memories: Array, view: View, covered: Array, touched: Array, done: Array, thrust: Array
) -> None:
    """Set each drone's mode in its `MEMORY`, and replace its thrust where an aid flies."""
    drone = view.drone
    for i, memory in enumerate(memories):
        state = view.states[i]
        mode = Mode.STOP.value if done[i] else _choose_mode(memory, view, i, covered[i], touched[i])
        if mode == Mode.TRANSIT.value and memory.mode != mode:
            memory.speed = speed_to_hold(as_vec(state.vel))
        if mode == Mode.STOP.value:
            is_diving = state.vel[2] > _DIVING_M_S and is_own(memory)
            memory.run_out_s = memory.run_out_s - STEP_S if is_diving else 0.0
        memory.mode = mode

        wanted = as_vec(thrust[i])
        disturbance = update_disturbance(memory.observer, state, drone)
        if not is_own(memory):
            goal_vel = _aid_velocity(memory, view, i, touched[i])
            course = view.courses[i]
            goal_vel = kept_clear(
                goal_vel, state, view.gates, view.scenery, course, view.next_gate[i], drone.radius
            )
            wanted = thrust_for(state, drone, goal_vel)
        if not is_own(memory) or memory.rejects_disturbances:
            wanted = height_first(state, drone, wanted - disturbance)
        if mode == Mode.STOP.value and not is_own(memory):
            wanted = flared(state, drone, wanted, view.courses[i].ceiling)
        expect_thrust(memory.observer, state, drone, wanted)
        put(thrust[i], wanted)
