"""The mock's game loop, which flies the vehicles through the level and starts and ends races."""

from itertools import compress

import numpy as np

from offline.mock.clock import Clock
from offline.mock.level import Level
from offline.mock.notes import Notes, Topic
from offline.mock.options import Options
from offline.mock.quirks import Quirk
from offline.mock.race import Race
from offline.mock.race_log import RaceLog
from offline.mock.vehicle import Vehicle
from offline.sim.conditions import STANDARD
from offline.sim.firmware import RATES
from offline.sim.simulator import Simulator
from policies.drone import Drone
from policies.firmware import TICK_S
from policies.state import on_pads
from racer.link import Reading
from tracks.base.arrays import Array
from tracks.base.values import describe
from tracks.track import Gate, Track

FRAME_TICKS = 5
"""The game finds contacts and passes once a frame, which is about this long."""
_PADS = 2


class World:
    """A world is everything that the mock's calls read and change.

    Attributes:
        served: The track that the mock was started with.
        notes: What the mock has to say of its clients' mistakes.
        loaded_at: The wall time at which the level was loaded.
        reloads: How often in a row the level that was there has been loaded again.
        race: The level's latest race, which may have ended.
        logging: Whether new races are logged.
    """

    def __init__(self, track: Track, drone: Drone, options: Options) -> None:
        self.served = track
        self.options = options
        self.rng = np.random.default_rng(options.seed or 0)
        self.clock = Clock(options.clock_speed, self.has(Quirk.LAGGING_CLOCK), options.lockstep)
        self.notes = Notes(options.on_note)
        self.level = Level(track, options, self.rng)
        self.loaded_at = self.clock.wall_s()
        self.reloads = 0
        self.sim = Simulator(self.level.solids(), drone)
        frame_offset = np.array([4.0, -3.0, 0.12]) * self.has(Quirk.OFFSET_FRAME)
        self.vehicles = {
            name: Vehicle(name, self.sim, options.settings, frame_offset, self.notes)
            for name in options.settings.vehicles
        }
        self.race: Race | None = None
        self.logging = False
        self._race_start_tick = 0
        self._is_second_heat = False
        self._pads_are_swapped = False

        self._warm_up()
        if self.has(Quirk.LEFTOVER_STATE):
            self._imitate_crashed_client()
        else:
            self.clock.start()
        self.logging = True
        if len(self.vehicles) != _PADS:
            self.notes.say(
                Topic.SETTINGS,
                "As in ADRL, races start from the pads only with exactly two vehicles. "
                f"The settings have {', '.join(self.vehicles)}.",
            )

    def has(self, quirk: Quirk) -> bool:
        """Return whether the mock was told to show this quirk."""
        return quirk in self.options.quirks

    def vehicle(self, name: str) -> Vehicle:
        """Return the vehicle of this name, or raise `LookupError`. No name means the first."""
        known = {} if self.has(Quirk.NO_VEHICLES) else self.vehicles
        if vehicle := known.get(name or next(iter(self.vehicles))):
            return vehicle
        names = ", ".join(known) or "none"
        raise LookupError(f"no vehicle is named {describe(name)}. The settings have {names}")

    def load(self, track: Track) -> None:
        """End any race, make this track the level, and put the vehicles at the spawn point."""
        if self.race:
            self.race.end()
        self.race = None
        self._is_second_heat = False
        self._pads_are_swapped = False
        self.level = Level(track, self.options, self.rng)
        self.loaded_at = self.clock.wall_s()
        self._update_solids()
        for vehicle in self.vehicles.values():
            vehicle.reset()

    def change_gate(self, number: int, gate: Gate) -> None:
        """Replace one of the level's gates, for the physics as well as for the referee."""
        self.level.change_gate(number, gate)
        self._update_solids()

    def start_race(self, tier: int) -> None:
        """Start a race from the pads, unless one is running."""
        if self.race and self.race.running:
            return
        self._put_on_pads()
        self._race_start_tick = self.clock.ticks
        self.level.draw_noise()
        if self.options.seed is not None:
            STANDARD.equip(self.sim, self.rng)
        folder = self.options.logs if self.logging else None
        heat = 1 + self._is_second_heat
        log = RaceLog(folder, self.level.track.name, tier, heat) if folder else None
        first = self._reading([False] * len(self.vehicles))
        quirks = self.options.quirks
        if self.reloads % 2 or not self.reloads:  # It shows on every second reload.
            quirks -= {Quirk.BAD_RELOAD}
        self.race = Race(self.level.courses, first, tier, log, quirks, list(self.vehicles))

    def reset_race(self) -> None:
        """End any race, and put the drones on the pads.

        ADRL places the drones before it resets its count of heats, so swapped pads stay.
        """
        self._end_race()
        self._is_second_heat = False

    def close(self) -> None:
        """End any race, and close every log."""
        self.reset_race()
        for vehicle in self.vehicles.values():
            vehicle.close_state_log()

    def catch_up(self) -> None:
        """Run the physics up to the wall clock."""
        self._advance(self.clock.take_due_ticks())

    def _warm_up(self) -> None:
        """Compile the kernels now, so that no client waits for them."""
        self.sim.send(np.zeros((len(self.vehicles), 4), np.float32))
        self.sim.send_goal(0, RATES, (0, 0, 0, 0))
        self.start_race(1)
        self._advance(FRAME_TICKS)
        self.load(self.served)

    def _imitate_crashed_client(self) -> None:
        """Leave the first drone in mid-race, tumbling, and with wild gains."""
        self.start_race(1)
        assert self.race
        self.race.referee.scores["next_gate"] = len(self.level.track.passes) - 1
        for field, value in (("landed", 0), ("vel", (3, 2, -6)), ("rates", 5), ("kp", 0.9)):
            self.sim.field_of(0, field)[...] = value
        self._advance(4 * FRAME_TICKS)

    def _update_solids(self) -> None:
        self.sim.courses = self.level.solids()
        self.sim.set("clearance", 0)

    def _end_race(self) -> None:
        if self.race:
            self.race.end()
        self._pads_are_swapped = self._is_second_heat
        self._put_on_pads()

    def _put_on_pads(self) -> None:
        if len(self.vehicles) != _PADS:
            return
        self.level.assign_pads(self._pads_are_swapped)
        self._update_solids()
        pads = on_pads(self.level.courses.rows)
        for vehicle, pad in zip(self.vehicles.values(), pads, strict=True):
            vehicle.teleport(pad["pos"], pad["quat"])

    def _advance(self, ticks: int) -> None:
        """Simulate so many ticks, stopping for each frame and each renewal of a command."""
        while ticks:
            to_renewals = (vehicle.ticks_to_renewal for vehicle in self.vehicles.values())
            to_frame = FRAME_TICKS - self.clock.ticks % FRAME_TICKS
            run = max(min(ticks, to_frame, *to_renewals), 1)
            self.sim.advance(run)
            self.clock.ticks += run
            ticks -= run
            for vehicle in self.vehicles.values():
                vehicle.advance_command(run)
            if self.clock.ticks % FRAME_TICKS == 0:
                self._frame()

    def _frame(self) -> None:
        time_ns = self.clock.time_ns
        touched = []
        for vehicle in self.vehicles.values():
            touched.append(vehicle.notice_contact(time_ns, self._name_of_solid))
            vehicle.log_state(time_ns)
        if self.has(Quirk.DEAD_STOPS):
            for vehicle in compress(self.vehicles.values(), touched):
                vehicle.stop_dead_if_fast()
        if self.race and self.race.running and self.race.frame(self._reading(touched)):
            self._is_second_heat = not self._is_second_heat
            self._end_race()

    def _name_of_solid(self, point: Array, normal: Array) -> str:
        return self.level.solid_touched(self.sim.courses, point, normal)

    def _reading(self, touched: list[bool]) -> Reading:
        time_s = (self.clock.ticks - self._race_start_tick) * TICK_S
        return Reading(time_s, self.sim.states(), np.array(touched))
