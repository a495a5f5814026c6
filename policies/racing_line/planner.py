"""Plan a course's line a stretch at a time, so that the work is linear in the gates."""

from operator import itemgetter

import numpy as np

from policies.drone import GRAVITY
from policies.racing_line.curve import ACC, NODE_SIZE, POS, VEL, Curve
from policies.racing_line.first_guess import first_guess, straight_back
from policies.racing_line.solver import COLD, FIRM, NEAR, WARM, Stage, shortfalls, solve
from policies.racing_line.surroundings import Problem, Surroundings
from tracks.base.arrays import Array

_STRETCH_GATES = 14
_REJOIN_GATES = 2
_PREVIEW_GATES = 3
_PREVIEW_M = 40.0
_MOST_PREVIEW_GATES = 20
"""A stretch is solved with the gates after it, so that it ends in a state fit for them."""
_TOLERANCE = 0.03
"""A line fits if it breaks no limit by more, in metres or as a part of that limit."""
_RETRIES = 8
_EASING_OFF_M_S2 = 0.25 * GRAVITY


def plan(space: Surroundings, margins: Array) -> Curve:
    """Return the quickest line that is found from the start. `unfit_leg` says if it fits."""
    start = np.zeros(NODE_SIZE)
    start[POS] = space.corners[0]
    if space.climb:
        start[VEL] = (0, 0, -space.climb.speed_m_s)
        start[ACC] = (0, 0, _EASING_OFF_M_S2)
    else:  # The pad cannot tilt the drone, so it leaves straight up.
        start[ACC] = (0, 0, -0.9 * (space.model.max_thrust * margins["thrust_share"][0] - GRAVITY))
    curve = first_guess(space, start, range(len(space.gates)))
    problem = space.problem(margins)
    for gates in _stretches(len(space.gates)):
        curve = _improved(curve, space, problem, gates, COLD, _RETRIES)
    return curve


def revise(curve: Curve, space: Surroundings, margins: Array, changed_legs: Array) -> Curve:
    """Return the line for new margins. Stretches that are far from the changed legs stay."""
    problem = space.problem(margins)._replace(holds_end=True)
    for gates in _stretches(len(space.gates)):
        if changed_legs[gates.start : gates.stop + 1].any():
            # The line must be free to change before the first of these legs too.
            gates = range(max(gates.start - _PREVIEW_GATES, 0), gates.stop)
            curve = _improved(curve, space, problem, gates, WARM, _RETRIES)
    return curve


def rejoin(curve: Curve, space: Surroundings, margins: Array, start: Array, gate: int) -> Curve:
    """Return a line from the node `start` through this gate, which then joins the old one.

    The drone is in flight, so only two guesses are tried: straight back onto the old line, and a
    new way to the gate. If neither fits, the one that breaks its limits less is taken. The drone
    may be anywhere by now, so the corridor does not hold on the way to that gate.
    """
    problem = space.problem(margins)._replace(holds_end=True)
    problem.legs["corridor_m"][gate] = np.inf
    gates = range(gate, min(gate + _REJOIN_GATES, len(space.gates)))

    def solved(guess: Curve, stages: tuple[Stage, ...]) -> tuple[float, Curve]:
        line = _improved(guess, space, problem, gates, stages, retries=0)
        broken = shortfalls(line.part(0, line.node_in(gates[-1])), problem)
        return np.maximum(broken - _TOLERANCE, 0).sum(), line

    tried = []
    if direct := straight_back(curve, space, start, gate):
        tried.append(solved(direct, NEAR))
    if not tried or tried[0][0] > 0:
        tried.append(solved(first_guess(space, start, gates).until_joining(curve, gates[-1]), COLD))
    return min(tried, key=itemgetter(0))[1]


def unfit_leg(curve: Curve, space: Surroundings, margins: Array) -> int | None:
    """Return the leg, up to the last gate, on which the line most breaks its limits, if any."""
    racing = curve.legs[:-1] < len(space.gates)
    broken = shortfalls(curve, space.problem(margins)) * racing
    return None if broken.max() <= _TOLERANCE else int(curve.legs[broken.argmax()])


def _stretches(gates: int) -> list[range]:
    count = max(round(gates / _STRETCH_GATES), 1)
    return [range(gates * i // count, gates * (i + 1) // count) for i in range(count)]


def _last_in_view(space: Surroundings, gates: range) -> int:
    """Return the last gate with which a stretch is solved."""
    ahead = space.corners[gates.stop : gates.stop + _MOST_PREVIEW_GATES]
    distances = np.cumsum(np.linalg.norm(np.diff(ahead, axis=0), axis=1))
    count = max(int(np.searchsorted(distances, _PREVIEW_M)) + 1, _PREVIEW_GATES)
    return min(gates[-1] + count, len(space.gates) - 1)


def _improved(
    curve: Curve,
    space: Surroundings,
    problem: Problem,
    gates: range,
    stages: tuple[Stage, ...],
    retries: int,
) -> Curve:
    """Return the curve with the legs to these gates solved."""
    last_gate = _last_in_view(space, gates)
    is_final = last_gate == len(space.gates) - 1
    first = curve.node_in(gates.start - 1)
    last = len(curve.nodes) - 1 if is_final else curve.node_in(last_gate)
    problem = problem._replace(holds_end=problem.holds_end and not is_final)
    part = solve(curve.part(first, last), problem, stages)
    part = _repaired(part, space, problem, last_gate, retries)
    if not is_final:
        # A free end takes no care for what follows, so the last gates keep their first guess.
        joint = last_gate if problem.holds_end else (gates[-1] + last_gate) // 2
        part = part.until_joining(curve, joint)
    return curve.continued(first, part)


def _repaired(
    curve: Curve, space: Surroundings, problem: Problem, last_gate: int, retries: int
) -> Curve:
    """Where the descent ends with a limit broken, begin it again from other guesses."""
    rng = np.random.default_rng(last_gate)
    broken = shortfalls(curve, problem)
    failures = 0
    while broken.max() > _TOLERANCE and failures < retries:
        leg = min(int(curve.legs[np.argmax(broken > max(_TOLERANCE, broken.max() / 3))]), last_gate)
        gates = range(max(leg - 1 - failures // 2, curve.legs[0]), min(leg + 1, last_gate) + 1)
        first = curve.node_in(gates.start - 1)
        guess = first_guess(space, curve.nodes[first], gates, rng)
        if gates.stop < len(space.gates):
            guess = guess.until_joining(curve, gates[-1])
        if problem.holds_end:
            guess.nodes[-1] = curve.nodes[-1]
        earlier = curve.node_in(gates.start - 2)
        guess = curve.continued(first, guess)
        stages = COLD if failures % 2 else FIRM
        solved = solve(guess.part(earlier, len(guess.nodes) - 1), problem, stages)
        trial = curve.continued(earlier, solved)
        trial_broken = shortfalls(trial, problem)
        failures += trial_broken.sum() > 0.7 * broken.sum()
        if trial_broken.sum() < broken.sum():
            curve = trial
            broken = trial_broken
    return curve
