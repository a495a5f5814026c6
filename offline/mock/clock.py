"""The mock's simulated time, which follows the wall clock."""

import math
import time

from policies.firmware import TICK_S

_MAX_CATCH_UP_S = 0.02
"""A longer stall is lost and not made up, since ADRL's clock also lags under load."""
_TICK_NS = 3_000_064
"""ADRL's timestamps gain this much in a tick, which is not quite 3 ms."""


class Clock:
    """A clock says how many ticks of physics are due. It stands still until it is started.

    Attributes:
        ticks: The number of ticks that have been simulated.
        paused: Whether the wall time that passes is ignored.
    """

    def __init__(self, speed: float, is_lagging: bool) -> None:
        """`speed` is in simulated seconds for each real one. A lagging clock falls short of it."""
        self.ticks = 0
        self.paused = True
        self._speed = speed
        self._is_lagging = is_lagging
        self._launch_ns = time.time_ns()
        self._owed_s = 0.0
        self._checked_at = time.perf_counter()

    @property
    def time_ns(self) -> int:
        """The simulated time, as ADRL stamps it on its answers."""
        return self._launch_ns + self.ticks * _TICK_NS

    def start(self) -> None:
        """Let simulated time run from this moment on."""
        self.paused = False
        self._checked_at = time.perf_counter()

    def take_due_ticks(self) -> int:
        """Return the number of ticks that have fallen due since the last call."""
        now = time.perf_counter()
        if not self.paused:
            elapsed = min(now - self._checked_at, _MAX_CATCH_UP_S)
            if self._is_lagging:
                elapsed *= 0.7 + 0.3 * math.sin(3 * now)
            self._owed_s += elapsed * self._speed
        self._checked_at = now
        ticks, self._owed_s = divmod(self._owed_s, TICK_S)
        return int(ticks)
