"""Why races were not clean: what first went wrong in each, and when and where."""

import math

import numpy as np

from policies.control.aids import Mode
from racer.loop import Step
from racer.results import Ending, Labelled, Results
from racer.summaries import FailureCount
from tracks.base.arrays import Array, Record
from tracks.base.jit import f32, inlined, kernel
from tracks.base.vectors import as_vec, norm, put
from tracks.courses import Courses
from tracks.distance import FLOOR, FRAMES, OBSTACLES, kind_of, nearest_solid, nearest_surface
from tracks.geometry import nearby

_SAMPLE_M = 0.005
"""The last step before a contact is searched this finely."""


class Cause(Labelled):
    """What first went wrong in a race."""

    NONE = 0
    FRAME = 1
    FLOOR = 2
    CEILING = 3
    MISSED_GATE = 4
    STUCK = 5
    TIME_LIMIT = 6
    OBSTACLE = 7


FAILURE = np.dtype(
    [
        ("cause", "i4"),
        # This is the gate whose frame was hit, and for any other cause the next gate.
        ("gate", "i4"),
        ("next_gate", "i4"),
        ("time_s", "f8"),
        ("pos", "f4", 3),
        ("vel", "f4", 3),
    ]
)
"""This record is one race's first failure. Gates are numbered from 0 within their course."""


class FailureFinder:
    """Watches a batch of races, to the step after their end, and finds each one's first failure."""

    def __init__(self, courses: Courses, radius_m: float) -> None:
        self._courses = courses
        self._radius_m = radius_m
        # Until a race fails, its record holds its latest reading.
        self._failures = np.zeros(len(courses.rows), FAILURE)
        self._is_open = np.ones(len(courses.rows), bool)

    def watch(self, step: Step) -> None:
        """Look for failures since the last step."""
        _follow(
            self._failures,
            self._is_open,
            *self._courses,
            self._radius_m,
            step.reading.time_s,
            step.reading.states,
            step.scores,
        )
        self._is_open &= step.modes != Mode.STOP

    def failures(self, results: Results) -> Array:
        """Return each race's `FAILURE`. That of a clean race has `Cause.NONE`."""
        failures = self._failures.copy()
        was_faultless = failures["cause"] == Cause.NONE
        failures["cause"][was_faultless & (results.endings == Ending.STUCK)] = Cause.STUCK
        failures["cause"][was_faultless & (results.endings == Ending.TIME_LIMIT)] = Cause.TIME_LIMIT
        return failures


def failed_races(failures: Array) -> Array:
    """Return the indices of the `FAILURE`s that have a cause."""
    return np.flatnonzero(failures["cause"] != Cause.NONE)


def count_failures(failures: Array) -> list[FailureCount]:
    """Count the `FAILURE`s by cause and gate, with the commonest first."""
    failed = failures[failed_races(failures)]
    pairs = np.column_stack([failed["gate"], failed["cause"]])
    kinds, counts = np.unique(pairs, axis=0, return_counts=True)
    found = [
        FailureCount(cause=Cause(cause).label, gate=gate + 1, count=count)
        for (gate, cause), count in zip(kinds.tolist(), counts.tolist(), strict=True)
    ]
    return sorted(found, key=lambda kind: -kind["count"])


@inlined
def _nearest_pass(gates: Array, course: Record, frame: int, next_gate: int) -> int:
    """Of the passes that use this frame, return the one that is nearest in the race's order."""
    nearest = frame
    for number in range(course.count):
        is_nearer = abs(number - next_gate) < abs(nearest - next_gate)
        if is_nearer and gates[course.first + number].frame == frame:
            nearest = number
    return nearest


@inlined
def _trace_contact(
    failure: Record, gates: Array, scenery: Array, course: Record, radius_m: float, elapsed_s: float
) -> None:
    """Move a record from the reading before a contact to the contact, and say what was hit.

    By the reading after it, the drone has bounced, and may be nearer to something else. So it is
    carried on at its earlier velocity, to where it first touches or else comes nearest.
    """
    start = as_vec(failure.pos)
    path = as_vec(failure.vel) * elapsed_s
    index = course.first + failure.next_gate
    frames = nearby(gates, course, index, start, norm(path) + 2 * radius_m)
    samples = int(norm(path) / _SAMPLE_M) + 1
    hit = frames.start
    kind = FRAMES
    share = 0.0
    least_m = f32(math.inf)
    for sample in range(samples + 1):
        point = start + path * (sample / samples)
        solid, to_solid_m = nearest_solid(gates, course, frames, point)
        distance_m = nearest_surface(
            gates, scenery, course, frames, point, to_solid_m, OBSTACLES
        ).distance
        if distance_m < least_m:
            hit = solid
            kind = OBSTACLES if distance_m < to_solid_m else kind_of(frames, solid)
            share = sample / samples
            least_m = distance_m
        if distance_m < radius_m:
            break

    put(failure.pos, start + path * share)
    failure.time_s += elapsed_s * share
    if kind == OBSTACLES:
        failure.cause = Cause.OBSTACLE.value
    elif kind == FRAMES:
        failure.cause = Cause.FRAME.value
        failure.gate = _nearest_pass(gates, course, gates[hit].frame, failure.next_gate)
    else:
        failure.cause = Cause.FLOOR.value if kind == FLOOR else Cause.CEILING.value


@kernel
def _follow(
    failures: Array,
    is_open: Array,
    gates: Array,
    courses: Array,
    scenery: Array,
    radius_m: float,
    time_s: float,
    states: Array,
    scores: Array,
) -> None:
    for i, failure in enumerate(failures):
        if not is_open[i]:
            continue
        score = scores[i]
        if score.collisions:
            _trace_contact(failure, gates, scenery, courses[i], radius_m, time_s - failure.time_s)
        if score.missed and (not score.collisions or score.gate_s < failure.time_s):
            crossing = as_vec(failure.pos) + as_vec(failure.vel) * (score.gate_s - failure.time_s)
            put(failure.pos, crossing)
            failure.cause = Cause.MISSED_GATE.value
            failure.gate = failure.next_gate
            failure.time_s = score.gate_s

        is_open[i] = failure.cause == Cause.NONE.value
        if is_open[i]:
            put(failure.pos, as_vec(states[i].pos))
            put(failure.vel, as_vec(states[i].vel))
            failure.gate = score.next_gate
            failure.next_gate = score.next_gate
            failure.time_s = time_s
