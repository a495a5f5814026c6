"""One race of one drone in ADRL, as a link."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from policies.controller import Route
from policies.discoveries import Contact
from policies.firmware import STOCK_RATE_GAINS, RateGains
from policies.state import STATE
from racer.adrl.client import Client
from racer.adrl.contacts import ContactWatch
from racer.adrl.feed import StateFeed, Timing, read_state
from racer.adrl.scene import Level
from racer.adrl.setup import set_rate_gains, set_tracker_gains
from racer.adrl.status import DISQUALIFIED_CALL, LAST_GATE_CALL, GateTally, Poll
from racer.adrl.structs import Pose, State
from racer.link import Reading
from tracks.base.arrays import Array
from tracks.base.vectors import Quat, yaw_of
from tracks.courses import pack
from tracks.space import MAX_COORDINATE_M
from tracks.track import Start

_TIER = 1
_HARDEST_M_S2 = 40.0
_JUMP_M = 0.5
"""A drone that is this much farther on than it could have flown was put there."""


class RaceStart(NamedTuple):
    """When a race began, by the simulator's clock in nanoseconds and by the wall clock."""

    timestamp: int
    wall_s: float


class AdrlLink:
    """A drone that stands armed on its pad. `racer.adrl.level` makes one for each race.

    Attributes:
        track: The level as it stands, with the start where the drone rests.
        timing: How the link and the simulator's clock were measured to run.
        is_real_time: Whether the race goes on while the client thinks.
    """

    def __init__(
        self, client: Client, level: Level, timing: Timing, joined: RaceStart | None = None
    ) -> None:
        """`joined` is the start of a race that another client has already begun."""
        vehicle = client.vehicle
        pad = client.scene.pose(vehicle)
        local_pad = np.array(client.main.get(Pose, "simGetVehiclePose", vehicle).position.xyz)
        self.track = level.track_from(start_at(pad))
        self.courses = pack([self.track])
        self.timing = timing
        self.is_real_time = client.main.address.is_real_time

        state = read_state(client.main, vehicle)
        self._client = client
        self._origin = pad.position.xyz - local_pad
        self._is_joined = joined is not None
        self._start = joined or RaceStart(state.timestamp, client.main.clock.perf_counter())
        self._feed = StateFeed(client.main, vehicle, timing, state)
        self._contacts = ContactWatch(client.contacts, vehicle, local_pad)
        self._ruling = Poll(client.rulings, DISQUALIFIED_CALL, vehicle)
        self._has_flown_a_route = False
        self._latest = self._reading(state)
        self._tally = None
        if client.counts_gates:
            poll = Poll(client.passes, LAST_GATE_CALL, vehicle)
            self._tally = GateTally(poll, list(level.gate_names), self.courses, self._latest)

    def start(self, rate_gains: RateGains) -> Reading:
        """Set the gains, start the race unless it was joined, and return the first reading."""
        main = self._client.main
        set_rate_gains(main, self._client.vehicle, rate_gains)
        if not self._is_joined:
            main.call("simStartRace", _TIER)
        started_at = main.clock.perf_counter()
        state = read_state(main, self._client.vehicle)
        if not self._is_joined:
            # The race began a round trip before this state was read.
            self._start = RaceStart(state.timestamp - round(self.timing.delay_s * 1e9), started_at)
        self._feed = StateFeed(main, self._client.vehicle, self.timing, state)
        self._latest = self._reading(state)
        return self._latest

    def send(self, commands: Array) -> None:
        """Send the drone's body rates and throttle, without waiting."""
        self._client.commands.send_rates(commands[0])

    def follow(self, routes: Mapping[int, Route]) -> None:
        """Send the drone's new route, if it has one."""
        for route in routes.values():
            if not self._has_flown_a_route:
                set_rate_gains(self._client.main, self._client.vehicle, STOCK_RATE_GAINS)
                set_tracker_gains(self._client.main, self._client.vehicle)
                self._has_flown_a_route = True
            self._client.commands.send_route(route, self._origin)

    def wait(self) -> Reading:
        """Return the drone's next state, with all that the simulator has said since the last."""
        before = self._latest
        self._contacts.ask()
        if self._tally:
            self._tally.poll.ask(before.time_s)
        if self._client.disqualifies:
            self._ruling.ask(before.time_s)
        state = self._feed.next()
        self._client.commands.read_replies()
        reading = self._reading(state, self._contacts.has_touched())
        reading = reading._replace(
            disqualified=before.disqualified or any(says for _, says in self._ruling.answers()),
            ended_s=before.ended_s,
        )
        if math.isinf(before.ended_s):
            reading = _noting_teleport(before, reading)
        if self._tally:
            self._tally.update(reading)
            reading = reading._replace(last_gate=np.array([self._tally.last_gate], np.int32))
        self._latest = reading
        return reading

    def contacts(self, reading: Reading) -> list[Contact]:
        """Return the latest reading's contact, unless ADRL says that a gate or a drone was hit."""
        collision = self._contacts.latest
        point = self._origin + collision.impact_point.xyz
        normal = np.array(collision.normal.xyz)
        is_sound = abs(np.linalg.norm(normal) - 1) < 0.1 and np.abs(point).max() < MAX_COORDINATE_M
        is_scenery = not collision.object_name.lower().startswith(("gate", "drone"))
        return [Contact(0, point, normal)] if reading.touched[0] and is_sound and is_scenery else []

    def verdict(self, scores: Array) -> Array:
        """Return the `SCORE`s with the gates that the simulator counted, if this build tells."""
        return self._tally.verdict(scores) if self._tally else scores

    def _reading(self, state: State, touched: bool = False) -> Reading:
        motion = state.kinematics_estimated
        row = (
            self._origin + motion.position.xyz,
            motion.linear_velocity.xyz,
            motion.orientation.wxyz,
            motion.angular_velocity.xyz,
        )
        return Reading(
            time_s=(state.timestamp - self._start.timestamp) / 1e9,
            states=np.array([row], STATE),
            touched=np.array([touched]),
            touched_s=(self._contacts.latest.time_stamp - self._start.timestamp) / 1e9,
            lag_s=self._feed.lag_s,
            wall_s=self._feed.seen_at - self._start.wall_s if self.is_real_time else math.nan,
            on_route=np.array([self._client.commands.is_following]),
        )


def start_at(pad: Pose) -> Start:
    """Return the start of a drone that rests in this pose."""
    return Start(pad.position.xyz, math.degrees(yaw_of(Quat(*pad.orientation.wxyz))))


def _noting_teleport(before: Reading, after: Reading) -> Reading:
    """Return the later reading, marked as after the race's end if the drone did not fly there.

    No call says that a race is over, but ADRL then puts the drones back on their pads.
    """
    elapsed_s = after.time_s - before.time_s
    speed = max(math.hypot(*reading.states["vel"][0]) for reading in (before, after))
    farthest_m = (speed + _HARDEST_M_S2 * elapsed_s) * elapsed_s + _JUMP_M
    if math.dist(before.states["pos"][0], after.states["pos"][0]) <= farthest_m:
        return after
    coasted = before.states.copy()
    coasted["pos"] += coasted["vel"] * elapsed_s
    return after._replace(ended_s=before.time_s + elapsed_s / 2, coasted=coasted)
