"""The mock's level, vehicles, clock and race."""

import random
import time

import numpy as np

from offline.mock.vehicle import Vehicle
from offline.sim.simulator import Simulator
from policies.drone import TICK_S, Drone
from racer.adrl.structs import NO_GATE_YET
from racer.link import Reading
from racer.loop import TIME_LIMIT_S
from racer.referee import Referee
from tracks.courses import Courses, pack
from tracks.track import Gate, Track

VEHICLES = ("drone_1", "drone_2")
FRAME_TICKS = 5
"""The game finds contacts and passes once a frame, which is about this long."""
_PADS_APART_M = 1.5
_LONGEST_CATCH_UP_S = 0.02
"""A longer stall is lost, not made up: ADRL's clock also lags under load."""
_TICK_NS = round(TICK_S * 1e9)


class World:
    def __init__(self, track: Track, drone: Drone, clock_speed: float = 1.0) -> None:
        self.served, self.clock_speed, self.paused = track, clock_speed, False
        self.sim = Simulator(_two_pads(track), drone)
        self.vehicles = {name: Vehicle(name, self.sim, i) for i, name in enumerate(VEHICLES)}
        self.load(track)
        self._ticks, self._launch_ns = 0, time.time_ns()
        self._referee: Referee | None = None
        self.last_gates = [-1] * len(VEHICLES)

        # Compile now, so that no client waits for it.
        self.sim.send(np.zeros((len(VEHICLES), 4), np.float32))
        self.start_race(1)
        self._advance(FRAME_TICKS)
        self.load(track)
        self.last_gates = [-1] * len(VEHICLES)
        self._owed_s, self._caught_up_at = 0.0, time.monotonic()

    @property
    def time_ns(self) -> int:
        return self._launch_ns + self._ticks * _TICK_NS

    def vehicle(self, name: str) -> Vehicle:
        return self.vehicles[name or VEHICLES[0]]

    def load(self, track: Track) -> None:
        self.track, self.sim.courses, self._referee = track, _two_pads(track), None
        self.gates = _named(track.gates)
        for vehicle in self.vehicles.values():
            vehicle.reset()

    def start_race(self, tier: int) -> None:
        if self._referee:
            return
        self.end_race()
        self.last_gates = [-1] * len(VEHICLES)
        self.disqualified = [False, tier == 2]
        self._race_ticks = self._ticks
        self._referee = Referee(self.sim.courses, self._reading([False] * len(VEHICLES)))

    def end_race(self) -> None:
        self._referee = None
        for vehicle in self.vehicles.values():
            vehicle.go_to_pad()

    def catch_up(self) -> None:
        """Run the physics up to the wall clock."""
        now = time.monotonic()
        if not self.paused:
            self._owed_s += min(now - self._caught_up_at, _LONGEST_CATCH_UP_S) * self.clock_speed
        self._caught_up_at = now
        ticks, self._owed_s = divmod(self._owed_s, TICK_S)
        self._advance(int(ticks))

    def _advance(self, ticks: int) -> None:
        while ticks:
            renewals = (vehicle.ticks_to_renewal for vehicle in self.vehicles.values())
            run = max(min(ticks, FRAME_TICKS - self._ticks % FRAME_TICKS, *renewals), 1)
            self.sim.advance(run)
            self._ticks, ticks = self._ticks + run, ticks - run
            for vehicle in self.vehicles.values():
                vehicle.after(run)
            if self._ticks % FRAME_TICKS == 0:
                self._frame()

    def _frame(self) -> None:
        touched = [vehicle.notice_contact(self.time_ns) for vehicle in self.vehicles.values()]
        if self._referee:
            reading = self._reading(touched)
            self._referee.judge(reading)
            next_gates = self._referee.scores["next_gate"].tolist()
            self.last_gates = [gate - 1 if gate else NO_GATE_YET for gate in next_gates]
            if (self._referee.finished | self.disqualified).all() or reading.time_s >= TIME_LIMIT_S:
                self.end_race()

    def _reading(self, touched: list[bool]) -> Reading:
        return Reading(
            (self._ticks - self._race_ticks) * TICK_S, self.sim.states(), np.array(touched)
        )


def _two_pads(track: Track) -> Courses:
    """drone_2's pad is to the right of drone_1's, as in ADRL's race logs."""
    courses = pack([track]).take(np.zeros(len(VEHICLES), int))
    yaw = courses.rows["yaw"][0]
    courses.rows["pad"][1, :2] += _PADS_APART_M * np.array([-np.sin(yaw), np.cos(yaw)])
    return courses


def _named(gates: tuple[Gate, ...]) -> dict[str, Gate]:
    """As Unreal names and lists them: unpadded, some with a meaningless suffix, in no order."""
    rng = random.Random(len(gates))
    names = [f"Gate{n}_{rng.randrange(30)}" if n % 3 else f"Gate{n}" for n in range(len(gates))]
    return dict(rng.sample(list(zip(names, gates, strict=True)), len(gates)))
