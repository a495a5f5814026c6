"""Fly a record's steps again on our simulator, each from the state that was recorded."""

import numpy as np
from msgspec.structs import replace
from scipy.ndimage import maximum_filter1d

from offline.sim.block import ROTOR_FIELDS
from offline.sim.simulator import Simulator
from offline.training.adaptation.features import points_of
from policies.drone import ADRL_DRONE, Drone
from policies.firmware import STEP_TICKS, TICK_S
from policies.state import AT_REST_M_S, STATE
from racer.record import COLUMNS, Recording
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.courses import COURSE, Courses, pack_gates
from tracks.scenery import NO_SCENERY
from tracks.track import PAD_RADIUS_M

_DELAYS_TICKS = np.arange(51)
_TORQUES = np.geomspace(1 / 3, 3, 45)
_FITTING_STEPS = 80
_LONGEST_STEP_TICKS = 4 * STEP_TICKS
_RUN_UP_STEPS = 3
_CONTACT_STEPS = 8
"""Word of a contact can come late, so this many steps on either side of it are left out."""


def in_still_air(drone: Drone) -> Drone:
    """Return the drone without its wind, which adaptation learns from the records alone."""
    return replace(drone, wind=(0.0, 0.0, 0.0))


class Replay:
    """A record's states and commands on the simulator's grid of ticks, for `drone` to fly again.

    A step is known by the number of the row at which it begins.
    """

    def __init__(self, record: Recording, drone: Drone = ADRL_DRONE) -> None:
        self._record = record
        self._drone = in_still_air(drone)
        self.time_s = record.columns("t")
        self._commands = record.columns("cmd_p", "cmd_q", "cmd_r", "cmd_throttle").astype("f4")
        motion = record.table[:, COLUMNS.index("x") : COLUMNS.index("r") + 1]
        self.states = np.ascontiguousarray(motion, "f4").view(STATE).ravel()
        if record.header.rate_kp is None:
            raise InputError(f"{record.path} is not a race that a drone flew. Leave it out.")
        if (np.diff(self.time_s) < 0).any():
            raise InputError(f"{record.path} has rows that are out of order.")
        self.ticks = np.rint(self.time_s / TICK_S).astype(int)
        self._sent = self.ticks
        if (np.diff(self.ticks) == 0).any():
            # Over a slow link states come unevenly, but commands leave on the control period.
            period = STEP_TICKS * np.arange(len(self.ticks))
            self._sent = np.maximum.accumulate(self.ticks - period) + period

    def free_steps(self, span: int) -> Array:
        """Return (n, span) runs of steps in which the drone obeyed us and touched nothing."""
        lengths = np.diff(self.ticks, append=np.inf)
        from_pad = self.states["pos"] - self._record.header.track.to_track().start.position
        spoiled = (
            (self._record.columns("touched") > 0)
            | (np.linalg.norm(self.states["vel"], axis=1) < AT_REST_M_S)
            | ~np.isfinite(self._commands).all(axis=1)
        )
        free = ~maximum_filter1d(spoiled, 2 * _CONTACT_STEPS + 1, mode="constant", cval=True)
        free &= np.linalg.norm(from_pad, axis=1) > PAD_RADIUS_M  # A landing is never reported.
        stalled = (np.diff(self._sent, append=np.inf) > _LONGEST_STEP_TICKS / 2) | (
            lengths > _LONGEST_STEP_TICKS
        )
        free &= ~maximum_filter1d(stalled, 2 * _RUN_UP_STEPS + 1)
        steps = np.flatnonzero(lengths > 0)
        runs = steps[: len(steps) // span * span].reshape(-1, span)
        return np.asarray(runs[free[runs].all(axis=1)])

    def fly(
        self, steps: Array, delay_ticks: Array | int, torque: Array | float
    ) -> tuple[Array, Array]:
        """Return the `STATE` in which our drone ends each step, and its mean thrust in m/s².

        The drone first flies the steps before, since no record holds the rotors' speeds.
        """
        sky = np.zeros(len(steps), COURSE)
        sky["floor"] = np.inf
        sky["ceiling"] = -np.inf
        sky["pad"] = 1e6
        sim = Simulator(Courses(pack_gates([]), sky, NO_SCENERY), self._drone)
        sim.set("kp", self._record.header.rate_kp or 0)
        sim.set("torque_scale", torque)
        sim.place(sim.everyone, self.states[steps - _RUN_UP_STEPS])
        for field in ROTOR_FIELDS:
            sim.set(field, self._commands[steps - _RUN_UP_STEPS, 3:])

        began = self.ticks[steps]
        lengths = self.ticks[steps + 1] - began
        ends = np.empty(len(steps), STATE)
        thrust = np.zeros(len(steps))
        for tick in range(-_RUN_UP_STEPS * STEP_TICKS, lengths.max()):
            latest = _row_at(self.ticks, began + tick)
            known = np.flatnonzero((self.ticks[latest] == began + tick) & (tick <= 0))
            for field in ("pos", "vel", "quat", "rates"):
                sim.set(field, self.states[field][latest[known]], known)
            sim.send(self._commands[_row_at(self._sent, began + tick - delay_ticks)])
            if tick >= 0:
                thrust += points_of(sim.blocks, len(steps), sim.drone)["thrust"] * (tick < lengths)
            sim.advance(1)
            if (ending := tick + 1 == lengths).any():
                ends[ending] = sim.states()[ending]
        return ends, thrust / lengths

    def rate_loop(self, steps: Array) -> tuple[int, float]:
        """Return the delay in ticks and the torque factor that best explain the body rates.

        Neither mass nor drag touches those. Only the steps in which they change most can tell.
        """
        change = np.abs(self.states["rates"][steps + 1] - self.states["rates"][steps]).sum(axis=1)
        steps = steps[np.argsort(change)[-_FITTING_STEPS:]]
        delay = 0
        torque = 1.0
        for _ in range(2):
            delay, _ = self._best(steps, _DELAYS_TICKS, torque)
            delay, torque = self._best(steps, np.arange(max(delay - 2, 0), delay + 3), _TORQUES)
        return delay, torque

    def _best(self, steps: Array, delays: Array, torques: Array | float) -> tuple[int, float]:
        grid = np.meshgrid(steps, delays, torques, indexing="ij")
        each_step, delay, torque = (axis.ravel() for axis in grid)
        ends, _ = self.fly(each_step, delay, torque)
        errors = np.abs(ends["rates"] - self.states["rates"][each_step + 1]).sum(axis=1)
        best = errors.reshape(len(steps), -1).sum(axis=0).argmin()
        return int(delay[best]), float(torque[best])


def _row_at(rows_ticks: Array, ticks: Array) -> Array:
    return (np.searchsorted(rows_ticks, ticks, "right") - 1).clip(0)
