"""A network that delays, jitters and stalls."""

import math
from dataclasses import dataclass

import numpy as np

from offline.sim.conditions import STANDARD, Conditions
from offline.sim.link import LocalLink
from policies.drone import ADRL_DRONE, Drone
from policies.firmware import STEP_S, STEP_TICKS, TICK_S
from racer.link import Reading
from tracks.base.arrays import Array
from tracks.courses import Courses

STALL_EVERY_S = 2.0


@dataclass(frozen=True)
class Latency:
    """This is how slow a network is, in milliseconds. It is false if it delays nothing.

    Attributes:
        delay_ms: The mean time there and back.
        jitter_ms: How far that time varies either way.
        stall_ms: How long nothing gets through, once in every `STALL_EVERY_S`.
    """

    delay_ms: float = 0.0
    jitter_ms: float = 0.0
    stall_ms: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.delay_ms or self.jitter_ms or self.stall_ms)

    def delays_s(self, rng: np.random.Generator, count: int) -> Array:
        """Draw so many round-trip times, in seconds."""
        return np.maximum(self.delay_ms + self.jitter_ms * rng.uniform(-1, 1, count), 0) / 1000


class SlowLink(LocalLink):
    """This link adds a latency to the conditions. The client knows the mean delay."""

    def __init__(
        self,
        courses: Courses,
        rng: np.random.Generator,
        latency: Latency,
        drone: Drone = ADRL_DRONE,
        conditions: Conditions = STANDARD,
    ) -> None:
        super().__init__(courses, rng, drone, conditions)
        self._latency = latency
        self._rng = rng
        count = len(courses.rows)
        depth = math.ceil((latency.delay_ms + latency.jitter_ms) / 1000 / STEP_S) + 3
        self._queue = np.zeros((depth, count, 4), np.float32)
        self._due = np.zeros((depth, count))
        """Each queued command arrives in this many ticks. The newest command comes first."""
        self._own_delay = self.sim.get("delay") * (not latency.delay_ms)
        self._stall_phase_s = rng.uniform(0, STALL_EVERY_S, count)

    def read(self) -> Reading:
        """Return the drones as they are now, with the mean delay as the lag."""
        return super().read()._replace(lag_s=self._latency.delay_ms / 1000)

    def deliver(self, commands: Array) -> None:
        """Queue the commands, and pass on those that get through in this step."""
        drones = self.sim.everyone
        since_stall_s = (self.time_s + self._stall_phase_s) % STALL_EVERY_S
        stalled = since_stall_s < self._latency.stall_ms / 1000
        newest = np.where(stalled[:, None], self._queue[0], commands)
        due = self._own_delay + np.rint(self._latency.delays_s(self._rng, len(drones)) / TICK_S)
        self._queue[1:] = self._queue[:-1]
        self._queue[0] = newest
        self._due[1:] = self._due[:-1] - STEP_TICKS
        self._due[0] = np.maximum(due, self._due[1])  # TCP keeps the order.
        arriving = (self._due <= STEP_TICKS).argmax(axis=0)
        self.sim.set("delay", self._due[arriving, drones].clip(0, STEP_TICKS))
        super().deliver(self._queue[arriving, drones])


def local_link(
    courses: Courses,
    rng: np.random.Generator,
    drone: Drone,
    conditions: Conditions,
    latency: Latency | None,
) -> LocalLink:
    """Return a link to drones in this process, which is slow if there is a latency."""
    if latency:
        return SlowLink(courses, rng, latency, drone, conditions)
    return LocalLink(courses, rng, drone, conditions)
