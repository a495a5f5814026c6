"""The referee counts gates, contacts and time by ADRL's rules, as no RPC reports them all."""

import numpy as np

from racer.link import Reading
from tracks.base.arrays import Array, Record
from tracks.base.jit import f32, inlined, kernel
from tracks.base.vectors import as_vec, norm, put
from tracks.courses import Courses
from tracks.geometry import crossing, nearby
from tracks.passes import skips_ahead

PENALTY_S = 3.0
PENALTY_PAUSE_S = 1.0
"""Contacts this soon after a penalised one are free."""
_TELEPORT_M_S = 100.0
"""A drone that seems to move faster was put there, and crossed nothing on the way."""

SCORE = np.dtype(
    [
        ("next_gate", "i4"),  # It equals the number of passes once the drone has finished.
        ("passed", "i4"),
        ("missed", "i4"),
        ("collisions", "i4"),
        ("collision_s", "f8"),  # The last penalised contact was at this time.
        ("gate_s", "f8"),  # The last gate's plane was crossed at this time.
        ("pos", "f4", 3),  # This and the next are the position and time of the last reading.
        ("seen_s", "f8"),
    ]
)
"""This record is one drone's race so far."""


def unclean(scores: Array) -> Array:
    """Return whether each `SCORE` has a collision or a missed gate."""
    return np.asarray((scores["collisions"] > 0) | (scores["missed"] > 0))


class Referee:
    """The referee keeps a `SCORE` for each drone. Nothing counts after a drone's last gate."""

    def __init__(self, courses: Courses, first: Reading) -> None:
        self.courses = courses
        self.scores = np.empty(len(courses.rows), SCORE)
        self._no_gate_reported = np.full(len(courses.rows), -1, np.int32)
        self.restart(first.states, first.time_s)

    def restart(self, states: Array, time_s: float, next_gate: Array | int = 0) -> None:
        """Begin the scores afresh, from the drones' `STATE`s."""
        scores = self.scores
        scores[:] = 0
        scores["next_gate"] = next_gate
        scores["collision_s"] = -np.inf
        scores["pos"] = states["pos"]
        scores["seen_s"] = time_s

    def judge(self, reading: Reading) -> None:
        """Count what the drones did between the last reading and this one."""
        if reading.coasted is not None:
            self.judge(Reading(reading.time_s, reading.coasted, np.zeros_like(reading.touched)))
        last_gate = self._no_gate_reported if reading.last_gate is None else reading.last_gate
        gates, rows, _ = self.courses
        _judge(
            self.scores,
            gates,
            rows,
            reading.time_s,
            reading.states,
            reading.touched,
            reading.touched_s,
            reading.ended_s,
            last_gate,
        )

    @property
    def finished(self) -> Array:
        """Whether each drone has passed its last gate."""
        finished: Array = self.scores["next_gate"] >= self.courses.rows["count"]
        return finished


@inlined
def _award(score: Record, gate_number: int, time_s: float) -> None:
    """Passing a gate forfeits the ones before it that are still open."""
    score.missed += gate_number - score.next_gate
    score.next_gate = gate_number + 1
    score.gate_s = time_s
    score.passed += 1


@kernel
def judge_flight(
    scores: Array, gates: Array, courses: Array, time_s: float, states: Array, touched: Array
) -> None:
    """Do what `Referee.judge` does, from a kernel, where the simulator has no word of its own."""
    no_gate = np.full(len(scores), -1, np.int32)
    _judge(scores, gates, courses, time_s, states, touched, np.inf, np.inf, no_gate)


@kernel
def _judge(
    scores: Array,
    gates: Array,
    courses: Array,
    time_s: float,
    states: Array,
    touched: Array,
    touched_s: float,
    ended_s: float,
    last_gate: Array,
) -> None:
    for i, score in enumerate(scores):
        course = courses[i]
        elapsed = time_s - score.seen_s
        start = as_vec(score.pos)
        end = as_vec(states[i].pos)
        flown = norm(end - start)
        racing = score.next_gate < course.count
        teleported = flown > _TELEPORT_M_S * elapsed + 1 or time_s >= ended_s
        in_time = touched_s <= (ended_s if racing else score.gate_s)
        if touched[i] and in_time and time_s - score.collision_s >= PENALTY_PAUSE_S:
            score.collisions += 1
            score.collision_s = time_s
        if not racing:
            continue

        if not teleported:
            latest = f32(-1)  # One crossing must not count for two passes of its frame.
            next_gate = course.first + score.next_gate
            for index in range(next_gate, nearby(gates, course, next_gate, end, flown).stop):
                share = crossing(gates[index], start, end)
                if share > latest and (
                    index == next_gate or skips_ahead(gates, course, next_gate, index)
                ):
                    latest = share
                    next_gate = index + 1
                    _award(score, index - course.first, score.seen_s + share * elapsed)
        # A real opening can be larger than the one we know of, so the simulator's count holds too.
        if score.next_gate <= last_gate[i] < course.count:
            _award(score, last_gate[i], min(time_s, ended_s))
        put(score.pos, end)
        score.seen_s = time_s
