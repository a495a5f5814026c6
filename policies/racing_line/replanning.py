"""After a shove or a contact, plan a way back to the line from where the drone is."""

import numpy as np

from policies.controller import View
from policies.drone import GRAVITY, quadratic_drag
from policies.racing_line import planner
from policies.racing_line.curve import ACC, DURATION, NODE_SIZE, POS, VEL, Curve
from policies.racing_line.line import Line
from policies.racing_line.margins import slow_down
from policies.racing_line.model import Model
from policies.state import thrust_axis
from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined, kernel
from tracks.base.vectors import as_vec, dot, norm, vec

BRIDGE_S = 0.06
"""The drone holds its attitude for this long, while the new line is planned."""
_LONGEST_BRIDGE_S = 1.0
_OFF_LINE_M = 0.7
_OFF_LINE_M_S = 3.0
_LEAST_FORCE = 0.75 * GRAVITY
_GROUNDED_M = 0.1
_LIFT_OFF_THROTTLE = 0.95
_LEAST_HEADWAY = 0.3
_NEW_LEGS = 2
_UNREHEARSED_GAP_M = 0.15


@kernel
def strains(progresses: Array) -> Array:
    """Return each drone's tracking error, as a part of the most that the tracker is left with."""
    return np.array([_strain(progress) for progress in progresses])


@inlined
def _strain(progress: Record) -> float:
    strain: float = max(progress.error_m / _OFF_LINE_M, progress.error_m_s / _OFF_LINE_M_S)
    return strain


@kernel
def upset_drones(view: View, progresses: Array, free_from_s: Array) -> Array:
    """Return the numbers of the drones that the tracker cannot bring back to their lines.

    A drone that an aid flies is left out, and so is one before its time in `free_from_s`.
    """
    is_upset = np.zeros(len(progresses), np.bool_)
    for i, progress in enumerate(progresses):
        next_gate = view.next_gate[i] - view.courses[i].first
        has_missed = progress.settled_leg > next_gate
        has_skipped = progress.leg + 1 < next_gate
        is_astray = _strain(progress) > 1 or progress.headway < _LEAST_HEADWAY
        is_free = view.time_s >= free_from_s[i] and not view.overruled[i]
        is_upset[i] = is_free and (is_astray or has_missed or has_skipped)
    return np.flatnonzero(is_upset)


def bridge(line: Line, state: Record, throttle: float, gate: int) -> Line:
    """Return a short line that keeps the drone's thrust as it is, or lifts it off the floor."""
    node = np.zeros(NODE_SIZE)
    node[POS] = state["pos"]
    node[VEL] = state["vel"]
    is_grounded = line.space.course["floor"] - state.pos[2] < line.space.drone.radius + _GROUNDED_M
    if is_grounded and thrust_axis(state).z < 0:
        throttle = _LIFT_OFF_THROTTLE
    node[ACC] = _present_acceleration(line.space.model, state, throttle)
    node[DURATION] = _LONGEST_BRIDGE_S
    nodes = np.array([node, _later(node, _LONGEST_BRIDGE_S)])
    return Line(line.space, line.margins, Curve(nodes, np.array([gate, gate])))


def way_back(line: Line, bridged: Line, upsets: int) -> Line:
    """Return a line that begins as the bridge does, and then joins `line` some gates on.

    The more `upsets` the drone has had on the way to this gate, the slower it goes there.
    """
    gate = int(bridged.curve.legs[0])
    margins = line.margins.copy()
    new_legs = slice(gate, gate + _NEW_LEGS)
    for gap in ("gate_m", "leg_m"):
        margins[gap][new_legs] = np.maximum(margins[gap][new_legs], _UNREHEARSED_GAP_M)
    for _ in range(upsets - 1):
        slow_down(margins, new_legs, line.space.model.hover_share)
    first = bridged.curve.nodes[0].copy()
    first[DURATION] = BRIDGE_S
    rest = planner.rejoin(line.curve, line.space, margins, _later(first, BRIDGE_S), gate)
    return Line(line.space, margins, Curve(first[None], np.array([gate])).continued(1, rest))


def _present_acceleration(model: Model, state: Record, throttle: float) -> Array:
    """Return what the model makes of this attitude and throttle, with a force F that it allows."""
    airspeed = as_vec(state.vel) - model.wind
    axis = thrust_axis(state)
    along = dot(airspeed, axis)
    force = throttle * model.max_thrust + quadratic_drag(model.axial_drag, along, abs(along))
    drag = quadratic_drag(model.sideways_drag, 1.0, norm(airspeed))
    return np.array(axis * max(force, _LEAST_FORCE) + airspeed * drag + vec(0.0, 0.0, GRAVITY))


def _later(node: Array, seconds: float) -> Array:
    later = node.copy()
    later[POS] += node[VEL] * seconds + node[ACC] * seconds**2 / 2
    later[VEL] += node[ACC] * seconds
    return later
