"""One drone in ADRL as a link."""

import math
import time
import warnings
from contextlib import ExitStack, closing

import numpy as np

from policies.drone import STATE
from policies.spline import Route
from racer.adrl.commands import CommandChannel
from racer.adrl.feed import StateFeed
from racer.adrl.scene import Scene
from racer.adrl.setup import is_controlled, reset_race, set_gains, take_control
from racer.adrl.start_signal import wait_for_start
from racer.adrl.status import DISQUALIFIED_CALL, LAST_GATE_CALL, GateTally, Poll, has_call
from racer.adrl.structs import Collision, Pose, State
from racer.adrl.wire import Address, Connection, as_type
from racer.link import Reading
from tracks.base.arrays import Array
from tracks.base.errors import RacerError
from tracks.base.vectors import Quat, yaw_of
from tracks.courses import pack
from tracks.files import BUILTIN, DEFAULT_TRACK, builtin_name
from tracks.matching import identify, with_surroundings
from tracks.track import PAD_RADIUS_M, Start, Track

_TIER = 1
_ON_PAD_M = 0.15
_HARDEST_M_S2 = 40.0
_JUMP_M = 0.5
"""A drone that is this much farther on than it could have flown was put there."""


class AdrlLink:
    """Call `survey` once, then `prepare` before each race."""

    def __init__(self, address: Address, vehicle: str = "drone_1", join: bool = False) -> None:
        """With `join`, another client loads the level and starts the race."""
        self.vehicle, self._join = vehicle, join
        self.for_splines, self._start_ns, self._started_at = False, 0, 0.0
        # The server leaves Nagle's algorithm on, so replies that share a socket delay each other.
        with ExitStack() as stack:
            self._main, commands, self._contacts, self._passes, self._rulings = (
                stack.enter_context(closing(Connection(address))) for _ in range(5)
            )
            self.close = stack.pop_all().close
        self._scene = Scene(self._main)
        self._commands = CommandChannel(commands, vehicle)
        self.feed = StateFeed(self._main, vehicle)

    def survey(self, wanted: Track | str | None) -> None:
        """Load the level if its gates are not there, and read the gates."""
        self._level = (builtin_name(wanted) or wanted) if isinstance(wanted, str) else None
        self._given = wanted if isinstance(wanted, Track) else None
        self._main.call("ping")
        is_in_use = is_controlled(self._main, self.vehicle)
        self._counts_gates = has_call(self._main, LAST_GATE_CALL, self.vehicle)
        self._disqualifies = has_call(self._main, DISQUALIFIED_CALL, self.vehicle)
        if self._join:
            self._wait_for_race()
            return
        if not self._counts_gates:
            warnings.warn(
                f"This build lacks {LAST_GATE_CALL}, so our own geometry counts the gates.",
                stacklevel=1,
            )
        self._main.call("simPause", False)
        if is_in_use:
            self._commands.check_no_rival()
        # Reloading a level has made ADRL report a finish at the first gate.
        is_there = self._scene.shows(self._level) if self._level else self._scene.gate_names()
        if not is_there:
            self._scene.load_level(self._level or DEFAULT_TRACK)
        self._read_gates()

    def _wait_for_race(self) -> None:
        """Do all that can be done beforehand: the clock runs from the other client's start."""
        if not self._counts_gates:
            raise RacerError(
                f"This build lacks {LAST_GATE_CALL}, so no start can be seen. Leave out --join."
            )
        self.feed.measure()
        landmarks = self._scene.landmarks()
        self._read_gates()
        wait_for_start(self._main, self._scene, self.vehicle, self._names.get(0, ""))
        self._start_ns = self.feed.ask().timestamp
        self._started_at = time.perf_counter()
        if self._scene.landmarks() != landmarks:  # the other client loaded a level meanwhile
            self._read_gates()

    def _read_gates(self) -> None:
        self._names = self._scene.gate_names()
        self._gates = self._scene.gates(list(self._names.values()))

    def prepare(self) -> Track:
        """Put the drone on its pad, armed. Returns the track as it stands."""
        if self._join:
            take_control(self._main, self.vehicle)
        else:
            self._commands.finish()  # `reset` hangs on a command that is still running
            reset_race(self._main, self.vehicle)
            self.feed.measure()
        pad = self._scene.pose(self.vehicle)
        local = self._main.get(Pose, "simGetVehiclePose", self.vehicle)
        self._origin = np.subtract(pad.position.xyz, local.position.xyz)
        start = Start(pad.position.xyz, math.degrees(yaw_of(Quat(*pad.orientation.wxyz))))
        seen = Track(
            self._level or "unnamed", start, self._gates, source="Read from the simulator."
        )
        if self._level in BUILTIN and (known := identify(seen)) and known.name != self._level:
            raise RacerError(f"The simulator stayed in {known.name}. Is {self._level} installed?")
        track = with_surroundings(seen, self._given)
        self.courses = pack([track])
        return track

    def read(self) -> Reading:
        return self._reading(self.feed.ask())

    def start(self) -> Reading:
        collision = self._main.get(Collision, "simGetCollisionInfo", self.vehicle)
        self._collision_ns = collision.time_stamp
        set_gains(self._main, self.vehicle, self.for_splines)
        if not self._join:
            self._main.call("simStartRace", _TIER)
            self._started_at = time.perf_counter()
        state = self.feed.ask()
        if not self._join:
            # The race began a round trip before this state was read.
            self._start_ns = state.timestamp - round(self.feed.delay_s * 1e9)
        self.feed.begin(state)
        self._latest = self._reading(state)._replace(
            lag_s=self.feed.lag_s, wall_s=self.feed.seen_at - self._started_at
        )
        self._tally = None
        if self._counts_gates:
            poll = Poll(self._passes, LAST_GATE_CALL, self.vehicle)
            self._tally = GateTally(poll, list(self._names), self.courses, self._latest)
        self._ruling = Poll(self._rulings, DISQUALIFIED_CALL, self.vehicle)
        return self._latest

    def follow(self, drone: int, route: Route) -> None:
        self._commands.send_route(route, self._origin)

    @property
    def following(self) -> Array:
        return np.array([self._commands.is_following])

    def send(self, commands: Array | None) -> None:
        if commands is not None:
            self._commands.send_rates(commands[0])

    def wait(self) -> Reading:
        before = self._latest
        self._contacts.send("simGetCollisionInfo", self.vehicle)
        if self._tally:
            self._tally.poll.ask(before.time_s)
        if self._disqualifies:
            self._ruling.ask(before.time_s)
        reading = self._reading(self.feed.next(), self._touched())
        self._commands.read_replies()
        reading = reading._replace(
            touched_s=(self._collision_ns - self._start_ns) / 1e9,
            lag_s=self.feed.lag_s,
            wall_s=self.feed.seen_at - self._started_at,
            disqualified=before.disqualified or any(says for _, says in self._ruling.answers()),
            ended_s=min(before.ended_s, _teleport_s(before, reading)),
        )
        if self._tally:
            self._tally.update(reading)
            reading = reading._replace(last_gate=np.array([self._tally.last_gate], np.int32))
        self._latest = reading
        return reading

    def verdict(self, scores: Array) -> Array:
        return self._tally.verdict(scores) if self._tally else scores

    def hand_back(self) -> None:
        self._main.call("cancelLastTask", self.vehicle)
        self._main.call("enableApiControl", False, self.vehicle)

    def _touched(self) -> bool:
        """`has_collided` lasts a frame only, so look for a new time stamp."""
        touched = False
        for reply in self._contacts.receive().values():
            collision = as_type(reply, Collision)
            if collision.time_stamp > self._collision_ns:
                self._collision_ns = collision.time_stamp
                x, y, z = self._origin + collision.position.xyz - self.courses.rows["pad"][0]
                from_below = math.hypot(*collision.normal.xyz[:2]) < 0.5
                touched |= not (
                    from_below and math.hypot(x, y) <= PAD_RADIUS_M and abs(z) < _ON_PAD_M
                )
        return touched

    def _reading(self, state: State, touched: bool = False) -> Reading:
        motion = state.kinematics_estimated
        row = (
            self._origin + motion.position.xyz,
            motion.linear_velocity.xyz,
            motion.orientation.wxyz,
            motion.angular_velocity.xyz,
        )
        time_s = (state.timestamp - self._start_ns) / 1e9
        return Reading(time_s, np.array([row], STATE), np.array([touched]))


def _teleport_s(before: Reading, after: Reading) -> float:
    """When the drone was put elsewhere between these readings, or infinity if it flew there.

    No call says that a race is over, but ADRL then puts the drones back on their pads.
    """
    elapsed_s = after.time_s - before.time_s
    speed = max(math.hypot(*reading.states["vel"][0]) for reading in (before, after))
    farthest_m = (speed + _HARDEST_M_S2 * elapsed_s) * elapsed_s + _JUMP_M
    moved_m = math.dist(before.states["pos"][0], after.states["pos"][0])
    return before.time_s + elapsed_s / 2 if moved_m > farthest_m else math.inf
