"""The mock's level, vehicles and clock."""

import math
import random
import time
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.spatial.transform import Rotation

from offline.mock.options import Options
from offline.mock.quirks import Quirk
from offline.mock.race import Race
from offline.mock.race_log import RaceLog
from offline.mock.start_box import PADS_APART_M, with_start_box
from offline.mock.vehicle import VEHICLES, Vehicle
from offline.sim.simulator import Simulator
from policies.drone import Drone
from policies.firmware import TICK_S
from policies.state import on_pads
from racer.adrl.structs import Quaternion, Vector
from racer.link import Reading
from tracks.courses import Courses, pack, pack_gates
from tracks.track import Gate, Track

FRAME_TICKS = 5
"""The game finds contacts and passes once a frame, which is about this long."""
_NOISE_M = 3.0
_LONGEST_CATCH_UP_S = 0.02
"""A longer stall is lost, not made up: ADRL's clock also lags under load."""
_TICK_NS = 3_000_064
"""ADRL's timestamps gain this much in a tick, which is not quite 3 ms."""


class World:
    def __init__(self, track: Track, drone: Drone, options: Options) -> None:
        self.served, self.options, self.paused, self.logging = track, options, False, False
        self.origin = np.array([4.0, -3.0, 0.12]) * self.has(Quirk.OFFSET_FRAME)
        """Of the vehicles' local frame, in the gates' global one."""
        self.sim = Simulator(_two_pads(track), drone)
        self.vehicles = {n: Vehicle(n, self.sim, i, self.origin) for i, n in enumerate(VEHICLES)}
        self._ticks, self._launch_ns, self.rng = 0, time.time_ns(), np.random.default_rng(0)
        self.race: Race | None = None
        self.reloads = 0
        """How often in a row the level that was there has been loaded again."""
        self.load(track)

        # Compile now, so that no client waits for it.
        self.sim.send(np.zeros((len(VEHICLES), 4), np.float32))
        self.sim.send_goal(0, 0, (0, 0, 0, 0))
        self.start_race(1)
        self._advance(FRAME_TICKS)
        self.load(track)
        if self.has(Quirk.LEFTOVER_STATE):
            self._leave_a_mess()
        self.logging, self._owed_s, self._caught_up_at = True, 0.0, time.perf_counter()

    @property
    def time_ns(self) -> int:
        return self._launch_ns + self._ticks * _TICK_NS

    def has(self, quirk: Quirk) -> bool:
        return quirk in self.options.quirks

    def _leave_a_mess(self) -> None:
        """As a client that crashed would: paused, in mid-race, tumbling, with wild gains."""
        self.start_race(1)
        assert self.race
        self.race.referee.scores["next_gate"] = len(self.track.gates) - 1
        for field, value in (("landed", 0), ("vel", (3, 2, -6)), ("rates", 5), ("kp", 0.9)):
            self.vehicles[VEHICLES[0]].set(field, value)
        self._advance(4 * FRAME_TICKS)
        self.paused = True

    def vehicle(self, name: str) -> Vehicle:
        if self.has(Quirk.NO_VEHICLES):
            raise KeyError(name)
        return self.vehicles[name or VEHICLES[0]]

    def load(self, track: Track) -> None:
        if self.race:
            self.race.end()
        self.track = track
        self.gates = list(track.gates)
        self.race = None
        self._is_second_heat = False
        self._pads_are_swapped = False
        self._courses = _two_pads(track)
        self._update_solids()
        self.gate_numbers = _named(len(track.gates), self.options.padded_names)
        self.loaded_at = time.perf_counter()
        self.noisy_gates = track.gates
        if self.has(Quirk.WITHHELD_POSES):
            self.noisy_gates = tuple(map(self._noisy, track.gates))
        for vehicle in self.vehicles.values():
            vehicle.reset()

    def change_gate(self, number: int, gate: Gate) -> None:
        """A script may put a gate anywhere, even where a track file could not."""
        self.gates[number] = gate
        self._courses.gates[:] = pack_gates(self.gates)
        self._update_solids()

    def _update_solids(self) -> None:
        """Give the physics what there is to hit, which may be more than the referee's gates."""
        has_walls = self.has(Quirk.START_BOX)
        self.sim.courses = with_start_box(self._courses) if has_walls else self._courses
        self.sim.set("clearance", 0)

    def start_race(self, tier: int) -> None:
        if self.race and self.race.running:
            return
        self._put_on_pads()
        self._race_ticks, self.noisy_gates = self._ticks, tuple(map(self._noisy, self.gates))
        folder = self.options.logs if self.logging else None
        heat = 1 + self._is_second_heat
        log = RaceLog(folder, self.track.name, tier, heat) if folder else None
        first = self._reading([False] * len(VEHICLES))
        quirks = self.options.quirks
        if self.reloads % 2 or not self.reloads:  # It shows on every second reload.
            quirks -= {Quirk.BAD_RELOAD}
        self.race = Race(self._courses, first, tier, log, quirks)

    def reset_race(self) -> None:
        """ADRL places the drones before it resets its count of heats, so swapped pads stay."""
        self._end_race()
        self._is_second_heat = False

    def _end_race(self) -> None:
        if self.race:
            self.race.end()
        self._pads_are_swapped = self._is_second_heat
        self._put_on_pads()

    def _put_on_pads(self) -> None:
        pads = _two_pads(self.track).rows
        self._courses.rows[:] = pads[::-1] if self._pads_are_swapped else pads
        self._update_solids()
        for vehicle, pad in zip(
            self.vehicles.values(), on_pads(self.sim.courses.rows), strict=True
        ):
            vehicle.teleport(pad["pos"], pad["quat"])

    def _noisy(self, gate: Gate) -> Gate:
        """Exactly 3 m off, and turned so far that the orientation is useless, as in ADRL."""
        shift, turn = self.rng.uniform(-1, 1, 3), Rotation.from_quat(self.rng.random(4))
        turned = Rotation.from_quat(gate.orientation_wxyz, scalar_first=True) * turn
        return replace(
            gate,
            position=Vector.of(gate.position + _NOISE_M * shift / np.linalg.norm(shift)).xyz,
            orientation_wxyz=Quaternion.of(turned.as_quat(scalar_first=True)).wxyz,
        )

    def catch_up(self) -> None:
        """Run the physics up to the wall clock."""
        now = time.perf_counter()
        if not self.paused:
            elapsed = min(now - self._caught_up_at, _LONGEST_CATCH_UP_S)
            if self.has(Quirk.LAGGING_CLOCK):
                elapsed *= 0.7 + 0.3 * math.sin(3 * now)
            self._owed_s += elapsed * self.options.clock_speed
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
        if self.has(Quirk.DEAD_STOPS):
            for vehicle in compress(self.vehicles.values(), touched):
                vehicle.stop_dead_if_fast()
        if self.race and self.race.running and self.race.frame(self._reading(touched)):
            self._is_second_heat = not self._is_second_heat
            self._end_race()

    def _reading(self, touched: list[bool]) -> Reading:
        time_s = (self._ticks - self._race_ticks) * TICK_S
        return Reading(time_s, self.sim.states(), np.array(touched))


def _two_pads(track: Track) -> Courses:
    """drone_2's pad is to the right of drone_1's, as in ADRL's race logs."""
    courses = pack([track]).take(np.zeros(len(VEHICLES), int))
    yaw = courses.rows["yaw"][0]
    courses.rows["pad"][1, :2] += PADS_APART_M * np.array([-np.sin(yaw), np.cos(yaw)])
    return courses


def _named(count: int, padded: bool) -> dict[str, int]:
    """As Unreal names and lists gates: some with a meaningless suffix, and in no order."""
    rng, digits = random.Random(count), max(len(str(count - 1)), 2) if padded else 1
    names = [
        f"Gate{n:0{digits}}" + (f"_{rng.randrange(30)}" if n % 3 else "") for n in range(count)
    ]
    return {names[number]: number for number in rng.sample(range(count), count)}
