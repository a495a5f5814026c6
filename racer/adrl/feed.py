"""A drone's state at every control step, paced by the simulator's own clock.

Wall time is read from `perf_counter`, since on Windows `monotonic` moves in steps of 15.6 ms.
"""

import statistics
import time

from policies.control.attitude import STEP_S
from policies.drone import TICK_S
from racer.adrl.structs import State
from racer.adrl.wire import DEADLINE_S, Connection, as_type
from tracks.base.errors import RacerError

_PROMPT_S = 0.012
"""A reply that comes within this much simulated time is worth waiting for."""
_SAMPLES, _SAMPLE_S = 9, 0.06
_SMOOTHING = 0.1


class StateFeed:
    """Over a quick link each step asks and waits. Over a slow one, requests overlap, and each
    step takes the newest reply and says how old it will be by the time that a command acts."""

    def __init__(self, connection: Connection, vehicle: str) -> None:
        self._connection, self._vehicle = connection, vehicle
        self._asked_at: dict[int, float] = {}

    def ask(self) -> State:
        return self._connection.get(State, "getMultirotorState", self._vehicle)

    def measure(self) -> None:
        """Find `clock_rate`, and the round trip's `delay_s` in simulated time."""
        samples: list[tuple[float, float, int]] = []
        while len(samples) < _SAMPLES or samples[-1][0] - samples[0][0] < _SAMPLE_S:
            asked_at, stamp = time.perf_counter(), self.ask().timestamp
            samples.append((asked_at, time.perf_counter() - asked_at, stamp))
            time.sleep(0.003)
        (first_at, _, first_ns), (last_at, _, last_ns) = samples[0], samples[-1]
        self.clock_rate = max((last_ns - first_ns) / 1e9 / (last_at - first_at), 0.01)
        self.delay_s = statistics.median(trip for _, trip, _ in samples) * self.clock_rate

    def begin(self, state: State) -> None:
        self._state, self._seen_at = state, time.perf_counter()
        self._origin_ns, self._due_s, self._asked_at = state.timestamp, 0.0, {}
        self._clock_s, self._clock_at = self.delay_s, self._seen_at
        """A request sent at the second reaches the simulator when its clock shows the first."""
        self.lag_s = self.delay_s

    @property
    def seen_at(self) -> float:
        """The wall time at which the latest state arrived."""
        return self._seen_at

    def next(self) -> State:
        return self._wait_for_reply() if self.delay_s < _PROMPT_S else self._take_newest()

    def _seconds(self, state: State) -> float:
        return (state.timestamp - self._origin_ns) / 1e9

    def _wait_for_reply(self) -> State:
        """Sleep until the clock should have gone a step on, and check that it has."""
        before_s = seen_s = self._seconds(self._state)
        self._due_s = max(self._due_s, seen_s - STEP_S / 2) + STEP_S
        now, is_stale = self._seen_at, False
        while is_stale or seen_s < self._due_s - 1.5 * TICK_S:
            if now - self._seen_at > DEADLINE_S:
                raise RacerError("The simulator's clock stopped. Unpause or restart it.")
            time.sleep(
                max(
                    now + min((self._due_s - seen_s) / self.clock_rate, 0.1) - time.perf_counter(),
                    0,
                )
            )
            asked_at, self._state = time.perf_counter(), self.ask()
            seen_s, now = self._seconds(self._state), time.perf_counter()
            is_stale = not is_stale and now - asked_at > 2 * STEP_S  # held up, so ask once more
        self.clock_rate += (
            2 * _SMOOTHING * ((seen_s - before_s) / (now - self._seen_at) - self.clock_rate)
        )
        self._seen_at, self.lag_s = now, 0.0
        return self._state

    def _clock(self, at: float) -> float:
        return self._clock_s + (at - self._clock_at) * self.clock_rate

    def _take_newest(self) -> State:
        self._due_s = max(self._due_s + STEP_S, self._clock(time.perf_counter()))
        time.sleep(max((self._due_s - self._clock(time.perf_counter())) / self.clock_rate, 0))
        now = time.perf_counter()
        self._asked_at[self._connection.send("getMultirotorState", self._vehicle)] = now
        for request, reply in self._connection.receive().items():
            if (asked_at := self._asked_at.pop(request, None)) is not None:
                self._take(as_type(reply, State), asked_at, now)
        if now - self._seen_at > DEADLINE_S:
            raise RacerError("The simulator stopped answering, or its clock stopped. Restart it.")
        self.lag_s = max(self._clock(now) - self._seconds(self._state), 0.0)
        return self._state

    def _take(self, state: State, asked_at: float, now: float) -> None:
        """Each reply nudges the estimate of the clock. A stalled one must not drag it far."""
        error_s = min(max(self._seconds(state) - self._clock(asked_at), -STEP_S), STEP_S)
        self._clock_s, self._clock_at = self._clock(now) + _SMOOTHING * error_s, now
        self.clock_rate *= 1 + _SMOOTHING**2 * error_s / STEP_S / 4
        if state.timestamp > self._state.timestamp:
            self._state, self._seen_at = state, now
