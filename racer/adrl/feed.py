"""A drone's state at every control step, paced by the simulator's own clock.

Wall time is read from `perf_counter`, since on Windows `monotonic` moves in steps of 15.6 ms.
"""

import statistics
from typing import NamedTuple

from policies.firmware import STEP_S, TICK_S
from racer.adrl.structs import State
from racer.adrl.wire import DEADLINE_S, Connection, as_type
from tracks.base.errors import RacerError

_CALL = "getMultirotorState"
_PROMPT_S = 0.012
"""A reply that comes within this much simulated time is worth waiting for."""
_LEAST_SAMPLES = 9
_LEAST_SAMPLING_S = 0.06
_SMOOTHING = 0.1


class Timing(NamedTuple):
    """The simulated seconds that pass in a real one, and the round trip in simulated seconds."""

    clock_rate: float
    delay_s: float


def read_state(connection: Connection, vehicle: str) -> State:
    """Ask for the vehicle's state, and wait for it."""
    return connection.get(State, _CALL, vehicle)


def measure_timing(connection: Connection, vehicle: str) -> Timing:
    """Time some requests, against the wall clock and the simulator's."""
    asked_at: list[float] = []
    trips_s = []
    stamps_ns = []
    while len(asked_at) < _LEAST_SAMPLES or asked_at[-1] - asked_at[0] < _LEAST_SAMPLING_S:
        asked_at.append(connection.clock.perf_counter())
        stamps_ns.append(read_state(connection, vehicle).timestamp)
        trips_s.append(connection.clock.perf_counter() - asked_at[-1])
        connection.clock.sleep(0.003)
    clock_rate = max((stamps_ns[-1] - stamps_ns[0]) / 1e9 / (asked_at[-1] - asked_at[0]), 0.01)
    return Timing(clock_rate, statistics.median(trips_s) * clock_rate)


class StateFeed:
    """The states that follow a `first` one, a control period apart.

    Over a quick link, each step asks and waits. Over a slow one, requests overlap, and each step
    takes the newest reply.

    Attributes:
        seen_at: The wall time at which the latest state arrived.
        lag_s: How old that state will be by the time that a command acts.
    """

    def __init__(self, connection: Connection, vehicle: str, timing: Timing, first: State) -> None:
        self._wall = connection.clock
        self.seen_at = self._wall.perf_counter()
        self.lag_s = timing.delay_s
        self._connection = connection
        self._vehicle = vehicle
        self._is_prompt = timing.delay_s < _PROMPT_S
        self._clock_rate = timing.clock_rate
        self._state = first
        self._origin_ns = first.timestamp
        self._due_s = 0.0
        self._asked_at: dict[int, float] = {}
        # A request that is sent at the second reaches the simulator when its clock shows the first.
        self._clock_s = timing.delay_s
        self._clock_at = self.seen_at

    def next(self) -> State:
        """Wait for the next control step, and return the drone's state."""
        return self._wait_for_reply() if self._is_prompt else self._take_newest()

    def _seconds(self, state: State) -> float:
        return (state.timestamp - self._origin_ns) / 1e9

    def _wait_for_reply(self) -> State:
        """Sleep until the clock should have gone a step on, and check that it has."""
        before_s = seen_s = self._seconds(self._state)
        self._due_s = max(self._due_s, seen_s - STEP_S / 2) + STEP_S
        now = self.seen_at
        is_stale = False
        while is_stale or seen_s < self._due_s - 1.5 * TICK_S:
            if now - self.seen_at > DEADLINE_S:
                raise RacerError("The simulator's clock stopped. Unpause or restart it.")
            wake_at = now + min((self._due_s - seen_s) / self._clock_rate, 0.1)
            self._wall.sleep(max(wake_at - self._wall.perf_counter(), 0))
            asked_at = self._wall.perf_counter()
            self._state = read_state(self._connection, self._vehicle)
            seen_s = self._seconds(self._state)
            now = self._wall.perf_counter()
            is_stale = not is_stale and now - asked_at > 2 * STEP_S  # It was held up, so ask again.
        measured_rate = (seen_s - before_s) / (now - self.seen_at)
        self._clock_rate += 2 * _SMOOTHING * (measured_rate - self._clock_rate)
        self.seen_at = now
        self.lag_s = 0.0
        return self._state

    def _clock(self, at: float) -> float:
        return self._clock_s + (at - self._clock_at) * self._clock_rate

    def _take_newest(self) -> State:
        self._due_s = max(self._due_s + STEP_S, self._clock(self._wall.perf_counter()))
        self._wall.sleep(
            max((self._due_s - self._clock(self._wall.perf_counter())) / self._clock_rate, 0)
        )
        now = self._wall.perf_counter()
        self._asked_at[self._connection.send(_CALL, self._vehicle)] = now
        for request, reply in self._connection.receive().items():
            if (asked_at := self._asked_at.pop(request, None)) is not None:
                self._take(as_type(reply, State), asked_at, now)
        if now - self.seen_at > DEADLINE_S:
            raise RacerError("The simulator stopped answering, or its clock stopped. Restart it.")
        self.lag_s = max(self._clock(now) - self._seconds(self._state), 0.0)
        return self._state

    def _take(self, state: State, asked_at: float, now: float) -> None:
        """Each reply nudges the estimate of the clock. A stalled one must not drag it far."""
        error_s = min(max(self._seconds(state) - self._clock(asked_at), -STEP_S), STEP_S)
        self._clock_s = self._clock(now) + _SMOOTHING * error_s
        self._clock_at = now
        self._clock_rate *= 1 + _SMOOTHING**2 * error_s / STEP_S / 4
        if state.timestamp > self._state.timestamp:
            self._state = state
            self.seen_at = now
