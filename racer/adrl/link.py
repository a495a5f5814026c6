"""One drone in ADRL as a link."""

import math
from contextlib import ExitStack, closing

import numpy as np

from policies.drone import STATE
from policies.spline import Route
from racer.adrl.feed import StateFeed
from racer.adrl.scene import Scene
from racer.adrl.setup import reset_race, set_gains, take_control, wait_for_start
from racer.adrl.structs import Collision, Pose, State, Vector
from racer.adrl.wire import Address, Connection, as_type
from racer.link import Reading
from tracks.courses import pack
from tracks.errors import RacerError
from tracks.files import BUILTIN, DEFAULT_TRACK, builtin_name
from tracks.jit import Array
from tracks.matching import identify, with_surroundings
from tracks.track import PAD_RADIUS_M, Start, Track
from tracks.vectors import Quat, yaw_of

COMMAND_S = 0.05
"""Long enough to outlast a late step, and short enough that a lost cancel does little harm."""
_ON_PAD_M = 0.15


class AdrlLink:
    """Call `survey` once, then `prepare` before each race."""

    def __init__(
        self, address: Address, vehicle: str = "drone_1", tier: int = 1, join: bool = False
    ) -> None:
        """With `join`, another client loads the level and starts the race."""
        self.vehicle, self._tier, self._join = vehicle, tier, join
        self.for_splines, self._route_id, self._start_ns = False, -1, 0
        # The server leaves Nagle's algorithm on, so replies that share a socket delay each other.
        with ExitStack() as stack:
            self._main, self._commands, self._contacts, self._passes = (
                stack.enter_context(closing(Connection(address))) for _ in range(4)
            )
            self.close = stack.pop_all().close
        self._scene = Scene(self._main)
        self.feed = StateFeed(self._main, vehicle)

    def survey(self, wanted: Track | str | None) -> None:
        """Load the level if one is named or there are no gates, and read the gates."""
        self._level = (builtin_name(wanted) or wanted) if isinstance(wanted, str) else None
        self._given = wanted if isinstance(wanted, Track) else None
        self._main.call("ping")
        if self._join:
            self._wait_for_race()
            return
        if self._level or not self._scene.gate_names():
            self._scene.load_level(self._level or DEFAULT_TRACK)
        self._read_gates()

    def _wait_for_race(self) -> None:
        """Do all that can be done beforehand: the clock runs from the other client's start."""
        self.feed.measure()
        landmarks = self._scene.landmarks()
        self._read_gates()
        wait_for_start(self._main, self.vehicle)
        self._start_ns = self.feed.ask().timestamp
        if self._scene.landmarks() != landmarks:  # the other client loaded a level meanwhile
            self._read_gates()

    def _read_gates(self) -> None:
        names = self._scene.gate_names()
        self._gate_numbers = {number: index for index, number in enumerate(names)}
        self._gates = self._scene.gates(list(names.values()))

    def prepare(self) -> Track:
        """Put the drone on its pad, armed. Returns the track as it stands."""
        if self._join:
            take_control(self._main, self.vehicle)
        else:
            self._commands.drain()  # `reset` hangs on a command that is still running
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
        self._passes.drain()  # of word from the race before
        collision = self._main.get(Collision, "simGetCollisionInfo", self.vehicle)
        self._collision_ns, self._last_gate, self._race_is_new = collision.time_stamp, -1, False
        set_gains(self._main, self.vehicle, self.for_splines)
        if not self._join:
            self._main.call("simStartRace", self._tier)
        state = self.feed.ask()
        if not self._join:
            # The race began a round trip before this state was read.
            self._start_ns = state.timestamp - round(self.feed.delay_s * 1e9)
        self.feed.begin(state)
        return self._reading(state)._replace(lag_s=self.feed.lag_s)

    def follow(self, drone: int, route: Route) -> None:
        waypoints = [Vector.of(point - self._origin) for point in np.array(route.waypoints)]
        self._route_id = self._commands.send(
            "moveOnSpline", waypoints, route.add_position, route.add_velocity,
            route.add_acceleration, route.vel_max, route.acc_max, False, (1.0, 0.0, 0.0, 1.0),
            route.replan_from_lookahead, route.lookahead_s, self.vehicle,
        )  # fmt: skip

    @property
    def following(self) -> Array:
        return np.array([self._route_id in self._commands.unanswered])

    def send(self, commands: Array | None) -> None:
        if commands is not None:
            if not np.isfinite(commands).all():
                raise RacerError("The policy's thrust is not finite. Check its checkpoint.")
            self._commands.send(
                "moveByAngleRatesThrottle", *commands[0].tolist(), COMMAND_S, self.vehicle
            )

    def wait(self) -> Reading:
        # A command's reply comes when the next one cancels it, and matters only if it is an error.
        self._commands.receive()
        self._contacts.send("simGetCollisionInfo", self.vehicle)
        self._passes.send("simGetLastGatePassed", self.vehicle)
        reading = self._reading(self.feed.next(), self._touched(), self._confirmed_gate())
        return reading._replace(
            touched_s=(self._collision_ns - self._start_ns) / 1e9, lag_s=self.feed.lag_s
        )

    def verdict(self, scores: Array) -> Array:
        return scores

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

    def _confirmed_gate(self) -> int:
        for number in self._passes.receive().values():
            # Until it has said "none", the simulator may still be speaking of the race before.
            self._race_is_new |= number not in self._gate_numbers
            if self._race_is_new:
                self._last_gate = max(self._last_gate, self._gate_numbers.get(number, -1))
        return self._last_gate

    def _reading(self, state: State, touched: bool = False, last_gate: int = -1) -> Reading:
        motion = state.kinematics_estimated
        row = (
            self._origin + motion.position.xyz,
            motion.linear_velocity.xyz,
            motion.orientation.wxyz,
            motion.angular_velocity.xyz,
        )
        time_s = (state.timestamp - self._start_ns) / 1e9
        return Reading(
            time_s, np.array([row], STATE), np.array([touched]), np.array([last_gate], np.int32)
        )
