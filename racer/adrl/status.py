"""What the simulator says of a race: which gates count, and who is disqualified."""

import warnings

import numpy as np

from racer.adrl.wire import Connection, RefusedError
from racer.link import Reading
from racer.referee import Referee
from tracks.base.arrays import Array
from tracks.courses import Courses

LAST_GATE_CALL = "simGetLastGatePassed"
DISQUALIFIED_CALL = "simGetDisqualified"

_LATE_S = 0.1
"""The simulator reports a pass within a few frames of it."""
_LAST_REPORT_WAIT_S = 0.3
_MAX_LISTED = 8


def has_call(connection: Connection, method: str, vehicle: str) -> bool:
    """Return whether this build of ADRL answers a call that takes a vehicle's name."""
    try:
        connection.call(method, vehicle)
    except RefusedError:
        return False
    return True


class Poll:
    """A poll asks about a vehicle at every control step, without waiting for the answer."""

    def __init__(self, connection: Connection, method: str, vehicle: str) -> None:
        self.clock = connection.clock
        self._connection = connection
        self._method = method
        self._vehicle = vehicle
        self._asked_s: dict[int, float] = {}

    def ask(self, time_s: float) -> None:
        """Send the question. `time_s` is a race time that has certainly been reached."""
        self._asked_s[self._connection.send(self._method, self._vehicle)] = time_s

    def answers(self) -> list[tuple[float, object]]:
        """Return the answers since the last call, each with the time of its question."""
        replies = self._connection.receive()
        return [
            (self._asked_s.pop(request), reply)
            for request, reply in replies.items()
            if request in self._asked_s  # The others are about the race before.
        ]

    def answer_now(self) -> object:
        """Send the question, and wait for its answer."""
        return self._connection.call(self._method, self._vehicle)


class GateTally:
    """A tally follows one race's gates as the simulator counts them, and as our geometry does.

    `simGetLastGatePassed` hides misses, and a late poll can skip a value. A gate that it never
    named therefore counts only if our geometry saw the pass and no answer denied it.
    """

    def __init__(self, poll: Poll, numbers: list[int], courses: Courses, first: Reading) -> None:
        """`numbers` are those in the gates' names, in the order of their first passes."""
        self.poll = poll
        self.last_gate = -1
        """This is the index of the last gate that the simulator has named."""
        passes = len(courses.gates)
        self._indices = _passes_by_answer(numbers, courses.gates["frame"].tolist())
        self._is_repeat = courses.gates["frame"] != np.arange(passes)
        self._is_this_race = False
        self._geometry = Referee(courses, first)
        self._named = np.zeros(passes, bool)
        self._crossed_s = np.full(passes, np.inf)
        self._still_next_s = np.full(passes + 1, -np.inf)

    def update(self, reading: Reading) -> None:
        """Take in the drone's new position, and the answers that have come."""
        score = self._geometry.scores[0]
        passed = score["passed"]
        self._geometry.judge(reading)
        if crossed := score["passed"] - passed:
            self._crossed_s[score["next_gate"] - crossed : score["next_gate"]] = score["gate_s"]
        for asked_s, number in self.poll.answers():
            self._record_answer(number, asked_s)

    def verdict(self, scores: Array) -> Array:
        """Return the referee's `SCORE`s, with only the gates that the simulator counted."""
        reached = int(scores["next_gate"][0])
        deadline = self.poll.clock.perf_counter() + _LAST_REPORT_WAIT_S
        while self.last_gate < reached - 1 and self.poll.clock.perf_counter() < deadline:
            self._record_answer(self.poll.answer_now(), -np.inf)
            self.poll.clock.sleep(0.01)

        counted = self._counted()[:reached]
        official = scores.copy()
        official["next_gate"] = min(reached, self.last_gate + 1)
        official["passed"] = counted.sum()
        official["missed"] = official["next_gate"] - official["passed"]
        crossed = np.isfinite(self._crossed_s[:reached])
        _warn_of(crossed & ~counted, "did not count", "that we crossed where it says they stand")
        _warn_of(
            counted & ~crossed, "counted", "that we missed by the poses and sizes that it gave"
        )
        if self._is_repeat[:reached].any() and not (self._named & self._is_repeat).any():
            warnings.warn(
                "The simulator counted no gate a second time. ADRL knows one pass of each gate, so "
                "only the mock confirms laps and repeated gates.",
                stacklevel=1,
            )
        return official

    def _record_answer(self, number: object, asked_s: float) -> None:
        index = self._indices.get(number, -1) if isinstance(number, int) else -1
        # Until it has said "none", the simulator may still be speaking of the race before.
        self._is_this_race |= index < 0
        if self._is_this_race:
            self.last_gate = max(self.last_gate, index)
            self._still_next_s[index + 1] = max(self._still_next_s[index + 1], asked_s)
            self._named[index] |= index >= 0

    def _counted(self) -> Array:
        still_open_s = np.maximum.accumulate(self._still_next_s)[:-1]
        undenied = np.isfinite(self._crossed_s) & (still_open_s < self._crossed_s + _LATE_S)
        counted = self._named.copy()
        for index in range(self.last_gate - 1, -1, -1):
            next_was_seen = counted[index + 1] and np.isfinite(self._crossed_s[index + 1])
            counted[index] |= undenied[index] and next_was_seen
        return counted


def _passes_by_answer(numbers: list[int], frames: list[int]) -> dict[int, int]:
    """Return the pass that each answer of `simGetLastGatePassed` stands for.

    The number in a gate's name is its first pass. The mock answers a later pass with its index.
    """
    if len(numbers) == len(frames):
        return {number: index for index, number in enumerate(numbers)}
    repeats = {index: index for index, frame in enumerate(frames) if frame != index}
    return repeats | dict(zip(numbers, sorted(set(frames)), strict=True))


def _warn_of(gates: Array, verb: str, our_view: str) -> None:
    numbers = [str(index + 1) for index in np.flatnonzero(gates)]
    if numbers:
        listed = ", ".join(numbers[:_MAX_LISTED]) + (", ..." if len(numbers) > _MAX_LISTED else "")
        warnings.warn(
            f"The simulator {verb} {len(numbers)} of the gates {our_view} ({listed}). "
            "The result follows the simulator.",
            stacklevel=1,
        )
