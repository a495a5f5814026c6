"""Who flies each drone at each step: the policy where it can, an aid where it cannot."""

from enum import IntEnum

import numpy as np

from policies.control.attitude import STEP_S
from policies.control.avoidance import braking_path, kept_clear
from policies.control.disturbance import TRIM, Cautious, expect, updated_trim
from policies.control.recovery import CORNERED_S, recovery_velocity, way_out
from policies.control.start_area import (
    OVER_WALLS_M,
    START_AREA_M,
    climb_velocity,
    distance_from_pad,
    has_climbed,
    holding_height,
    stopping_velocity,
)
from policies.control.transit import (
    flared,
    height_first,
    speed_to_hold,
    thrust_for,
    transit_velocity,
)
from policies.controller import Policy, View
from policies.observations.single_gate import is_upright
from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined, kernel
from tracks.base.vectors import Vec, as_vec, norm, put
from tracks.geometry import crossing, is_near, locate, nearby, off_frame, way_to_gate


class Mode(IntEnum):
    POLICY = 0
    TRANSIT = 1
    RECOVERY = 2
    STOP = 3
    """After the last gate. Not part of the race."""


_MEMORY = np.dtype(
    [
        ("mode", "i4"),
        ("gate", "i4"),  # the next gate, as of the last step
        ("speed", "f4"),  # that transit holds
        ("ahead", "f4"),  # the gate-frame y at the last step
        ("least_way", "f4"),  # to the gate so far, and how long ago that last shrank
        ("stalled_s", "f4"),
        ("corner", "f4", 3),  # a place that recovery has stayed near, and for how long
        ("cornered_s", "f4"),
        ("takeoff_m", "f4"),  # the height that is still to be climbed to before the policy flies
        ("walls_m", "f4"),  # how far from the pad recovery stays over the start box's walls
        ("trim", TRIM),
        ("trims_policy", "?"),
    ]
)
_STALL_S = 3.0
_HEADWAY_M, _CORNER_M = 0.5, 1.0
_OVERSHOOT_M = 2.0
"""Crossing the gate's plane forwards, this near to its frame, was an attempt at the gate."""
_BEYOND_WALL_M = 1.2
_AT_FRAME_M = 0.7
_NEAR_M = 15.0
"""Farther than this from a gate, transit can head for it from any side."""


class Supervisor:
    """Flies N drones through one race each. Without a policy it can only stop them."""

    def __init__(
        self,
        policy: Policy | None,
        count: int,
        aids: bool = True,
        recovery: bool = True,
        takeoff_height_m: float = 0.0,
    ) -> None:
        self._policy = policy
        self._aids = aids
        self._recovery = recovery
        self._decision = np.zeros((count, 3), np.float32)
        self._covered = np.zeros(count, bool)
        self._memory = np.zeros(count, _MEMORY)
        self._memory["gate"] = -1
        self._memory["trims_policy"] = isinstance(policy, Cautious)
        self._memory["takeoff_m"] = takeoff_height_m
        self._steps = 0

    @property
    def stalled_s(self) -> Array:
        """For how long each drone has come no nearer to its next gate."""
        return self._memory["stalled_s"]

    def steer(self, view: View, touched: Array, finished: Array) -> tuple[Array, Array]:
        """World thrust vectors, and the `Mode` that chose each."""
        if self._policy and self._steps % self._policy.period == 0 and not finished.all():
            self._decision = self._policy.thrust(view)
            self._covered = self._policy.covers(view)
        self._steps += 1
        thrust = self._decision.copy()
        if self._aids:
            _assist(self._memory, view, self._covered, touched, finished, self._recovery, thrust)
        return thrust, self._memory["mode"]


@inlined
def _will_skip(gates: Array, course: Record, index: int, pos: Vec, vel: Vec) -> bool:
    """Whether the drone is about to be unable to stop short of a later gate, with one of those
    before it not on the way there."""
    braking = braking_path(vel)
    for later in nearby(gates, course, index, pos, norm(braking)):
        if later <= index or not is_near(gates[later], pos, norm(braking)):
            continue
        share = crossing(gates[later], pos, pos + braking)
        for earlier in range(index, later if share >= 0 else index):
            if (
                not locate(gates[earlier], pos).y
                < 0
                < locate(gates[earlier], pos + braking * share).y
            ):
                return True
    return False


@inlined
def _has_gone_wrong(memory: Record, gate: Record, pos: Vec) -> bool:
    """Whether the drone has just overshot its gate, or has made no headway for long."""
    local, way = locate(gate, pos), way_to_gate(gate, pos)
    is_wide = abs(local.x) > gate.half_size[0] or abs(local.z) > gate.half_size[2]
    overshot = (
        is_wide
        and memory.ahead < 0 <= local.y
        and norm(local) < gate.bounding_radius + _OVERSHOOT_M
    )
    memory.ahead = local.y
    memory.stalled_s += STEP_S
    if way < memory.least_way - _HEADWAY_M:
        memory.least_way, memory.stalled_s = way, 0
    return bool(overshot or memory.stalled_s > _STALL_S)


@inlined
def _transit_can_serve(gate: Record, pos: Vec) -> bool:
    """Transit flies straight, so it needs an upright gate that it is well before, or distance."""
    local = locate(gate, pos)
    return bool(norm(local) > _NEAR_M or (is_upright(gate) and local.y < -3))


@inlined
def _recover(memory: Record, gate: Record, course: Record, pos: Vec, hit_wall: bool) -> Vec:
    """Recovery's velocity. After a hit on the start box, it first climbs out over the walls."""
    if norm(pos - as_vec(memory.corner)) > _CORNER_M:
        put(memory.corner, pos)
        memory.cornered_s = 0
    memory.cornered_s += STEP_S
    wanted = recovery_velocity(pos, gate, course) + way_out(memory.cornered_s)

    from_pad_m = distance_from_pad(course, pos)
    if hit_wall:
        memory.walls_m = max(memory.walls_m, from_pad_m + _BEYOND_WALL_M)
        memory.cornered_s = 0
    if from_pad_m >= memory.walls_m or memory.cornered_s > CORNERED_S:
        memory.walls_m = 0
        return wanted
    if has_climbed(course, pos, OVER_WALLS_M):
        return holding_height(wanted, course, pos, OVER_WALLS_M)
    return climb_velocity(course, pos, OVER_WALLS_M)


@kernel
def _assist(
    memories: Array,
    view: View,
    covered: Array,
    touched: Array,
    finished: Array,
    may_recover: bool,
    thrust: Array,
) -> None:
    for i, memory in enumerate(memories):
        state, course, index = view.states[i], view.courses[i], view.next_gate[i]
        gate, pos, vel = view.gates[index], as_vec(state.pos), as_vec(state.vel)
        if memory.takeoff_m > 0 and has_climbed(course, pos, memory.takeoff_m):
            memory.takeoff_m = 0
        if memory.gate != index or memory.takeoff_m > 0:
            memory.mode, memory.gate = Mode.POLICY.value, index
            memory.ahead, memory.least_way, memory.stalled_s = 0, np.inf, 0
        has_gone_wrong = _has_gone_wrong(memory, gate, pos)
        is_transit = not covered[i] and _transit_can_serve(gate, pos)

        if finished[i]:
            memory.mode = Mode.STOP.value
            goal_vel = stopping_velocity(course, pos, vel)
        elif may_recover and touched[i] and memory.takeoff_m > 0:  # Something is overhead.
            memory.mode = Mode.RECOVERY.value
            memory.takeoff_m = 0
            goal_vel = _recover(memory, gate, course, pos, False)
        elif memory.takeoff_m > 0:
            goal_vel = climb_velocity(course, pos, memory.takeoff_m)
            memory.mode = Mode.TRANSIT.value
            memory.speed = speed_to_hold(state)
        elif may_recover and (
            memory.mode == Mode.RECOVERY.value
            or touched[i]
            or has_gone_wrong
            or _will_skip(view.gates, course, index, pos, vel)
            or not (covered[i] or is_transit)
        ):
            hit_wall = (
                touched[i]
                and index == course.first
                and distance_from_pad(course, pos) < START_AREA_M
                and norm(off_frame(gate, pos)) > _AT_FRAME_M
            )
            memory.mode = Mode.RECOVERY.value
            goal_vel = _recover(memory, gate, course, pos, hit_wall)
        elif is_transit:
            if memory.mode != Mode.TRANSIT.value:
                memory.mode, memory.speed = Mode.TRANSIT.value, speed_to_hold(state)
            goal_vel = transit_velocity(state, gate, memory.speed)
        else:
            memory.mode, goal_vel = Mode.POLICY.value, vel

        wanted, trim = as_vec(thrust[i]), updated_trim(memory.trim, state)
        is_aided = memory.mode != Mode.POLICY.value
        if is_aided:
            wanted = thrust_for(state, kept_clear(goal_vel, state, view.gates, course, index))
        if is_aided or memory.trims_policy:
            wanted = height_first(state, wanted - trim)
        if finished[i]:
            wanted = flared(state, wanted)
        expect(memory.trim, state, wanted)
        put(thrust[i], wanted)
