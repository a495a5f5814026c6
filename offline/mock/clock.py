"""The mock's simulated time, which follows the wall clock."""

import math
import time

from policies.firmware import TICK_S

_MAX_CATCH_UP_S = 0.02
"""A longer stall is lost and not made up, since ADRL's clock also lags under load."""
_TICK_NS = 3_000_064
"""ADRL's timestamps gain this much in a tick, which is not quite 3 ms."""
_LOCKSTEP_LAUNCH_NS = 10**18


class Clock:
    """A clock says how many ticks of physics are due. It stands still until it is started.

    Attributes:
        ticks: The number of ticks that have been simulated.
        paused: Whether the wall time that passes is ignored.
    """

    def __init__(self, speed: float, is_lagging: bool, is_lockstep: bool) -> None:
        """`speed` is in simulated seconds for each real one. A lagging clock falls short of it.

        In lockstep, the wall clock is a stand-in that only `pass_time` moves.
        """
        self._stand_in_s = 0.0 if is_lockstep else None
        self._max_catch_up_s = math.inf if is_lockstep else _MAX_CATCH_UP_S
        self.ticks = 0
        self.paused = True
        self._speed = speed
        self._is_lagging = is_lagging
        self._launch_ns = _LOCKSTEP_LAUNCH_NS if is_lockstep else time.time_ns()
        self._owed_s = 0.0
        self._checked_at = self.wall_s()

    def wall_s(self) -> float:
        """Return the wall time in seconds, from any origin."""
        return time.perf_counter() if self._stand_in_s is None else self._stand_in_s

    def pass_time(self, seconds: float) -> None:
        """In lockstep, move the wall clock on."""
        assert self._stand_in_s is not None
        self._stand_in_s += seconds

    @property
    def time_ns(self) -> int:
        """The simulated time, as ADRL stamps it on its answers."""
        return self._launch_ns + self.ticks * _TICK_NS

    def start(self) -> None:
        """Let simulated time run from this moment on."""
        self.paused = False
        self._checked_at = self.wall_s()

    def take_due_ticks(self) -> int:
        """Return the number of ticks that have fallen due since the last call."""
        now = self.wall_s()
        if not self.paused:
            elapsed = min(now - self._checked_at, self._max_catch_up_s)
            if self._is_lagging:
                elapsed *= 0.7 + 0.3 * math.sin(3 * now)
            self._owed_s += elapsed * self._speed
        self._checked_at = now
        ticks, self._owed_s = divmod(self._owed_s, TICK_S)
        return int(ticks)
