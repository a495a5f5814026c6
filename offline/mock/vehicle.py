"""One drone of the mock: who controls it, the command that is running, and its last contact."""

import asyncio
import math
from collections.abc import Callable, Generator, Sequence
from functools import cache, partial
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from offline.mock.earth import geo_point
from offline.mock.level import GROUND
from offline.mock.notes import Notes, Topic
from offline.mock.payload import Payload
from offline.mock.settings import Settings
from offline.mock.state_log import LOGGED_FIELDS, StateLog
from offline.sim.block import ROTOR_FIELDS
from offline.sim.contacts import RESTITUTION
from offline.sim.simulator import Simulator
from offline.sim.spline_tracker import SplineTracker
from policies.firmware import STEP_TICKS
from policies.state import at_rest
from racer.adrl.structs import Collision, Kinematics, Pose, Quaternion, Vector
from tracks.base.arrays import Array
from tracks.base.vectors import Quat, level
from tracks.space import MAX_COORDINATE_M, Point

_DEAD_STOP_M_S = 6.0
_MAX_COMMAND = 1e30

Motion: TypeAlias = Generator[None, None, bool]
"""A motion command sets a goal and yields, once in each command period, and returns its reply."""


def _checked(command: Sequence[float]) -> Sequence[float]:
    """Return the command, or raise `ValueError` if it would fill the drone's state with NaN."""
    if not sum(map(abs, command)) < _MAX_COMMAND:
        raise ValueError
    return command


def check_in_range(positions: ArrayLike) -> None:
    """Raise `ValueError` unless these global positions lie where a track's could."""
    if not (np.abs(positions) <= MAX_COORDINATE_M).all():
        raise ValueError(f"a position is not finite, or is beyond ±{MAX_COORDINATE_M} m")


class Vehicle:
    """A vehicle is one of the simulator's drones, as ADRL's calls know it.

    `get` and `set` work in the global frame, and the wire in the local one from `origin`.
    """

    def __init__(
        self, name: str, sim: Simulator, settings: Settings, frame_offset: Array, notes: Notes
    ) -> None:
        own = settings.vehicles[name]
        index = list(settings.vehicles).index(name)
        self.name = name
        self.index = index
        self.origin: Array = frame_offset + own.position
        self.get: Callable[[str], Array] = cache(partial(sim.field_of, index))
        self.api_control = False
        self.armed = True
        self.collision = Collision()
        self.tracker = SplineTracker(self.get)
        self.ticks_to_renewal = 0
        self.payload = Payload(name, settings)
        self.state_log: StateLog | None = None
        self._sim = sim
        self._notes = notes
        self._spawn_yaw = math.radians(own.yaw)
        self._running: tuple[Motion, asyncio.Future[bool]] | None = None
        self._commanded_ns = 0
        self.reset()

    def set(self, field: str, value: ArrayLike) -> None:
        """Set one of this drone's fields in the simulator."""
        self.get(field)[...] = value

    def attitude(self) -> Quat:
        """Return the quaternion that turns the drone's body axes into world axes."""
        return Quat(*self.get("quat").tolist())

    def pose_of(self, position: Point, rotation: Rotation) -> Pose:
        """Return the pose in the local frame of something that is mounted so on the body."""
        body = Rotation.from_quat(self.get("quat"), scalar_first=True)
        return Pose(
            Vector.of(self.get("pos") - self.origin + body.apply(position)),
            Quaternion.of((body * rotation).as_quat(scalar_first=True)),
        )

    def geo_point(self) -> dict[str, float]:
        """Return the drone's latitude, longitude and altitude."""
        return geo_point(self.get("pos").tolist())

    def log_state(self, time_ns: int) -> None:
        """Add this frame to the state log, if there is one."""
        if self.state_log:
            self.state_log.add(time_ns, np.concatenate([*map(self.get, LOGGED_FIELDS)]))

    def close_state_log(self) -> None:
        """End the state log, if there is one."""
        if self.state_log:
            self.state_log.close()
        self.state_log = None

    def reset(self) -> None:
        """Go back to the spawn point, which is not the pad. The controllers' gains survive."""
        self.cancel()
        self.api_control = False
        self.armed = True
        self._sim.place(np.array([self.index]), at_rest(self.origin[None]), landed=True)
        self.set("quat", level(self._spawn_yaw))

    def teleport(self, position: ArrayLike, orientation: ArrayLike) -> None:
        """Move the drone. Its velocity and its controller's goal are kept, so it may fly back."""
        for field, value in (("pos", position), ("anchor", position), ("quat", orientation)):
            self.set(field, value)
        for field in ("clearance", *ROTOR_FIELDS):
            self.set(field, 0)

    def stop_rotors(self) -> None:
        """Drop the firmware's command and its hold on the position, so that the rotors stop."""
        for field in ("sent", "command", "mode", "holding", "took_off"):
            self.set(field, 0)

    def send_rates(self, command: Sequence[float]) -> None:
        """Send body rates and a throttle. They reach only an armed drone under API control."""
        if self.api_control and self.armed:
            self._sim.send(np.array([_checked(command)], np.float32), self.index)

    def send_goal(self, mode: int, goal: Sequence[float]) -> None:
        """Send the outer loops a goal. It reaches only an armed drone under API control."""
        if self.api_control and self.armed:
            self._sim.send_goal(self.index, mode, _checked(goal))

    def run(self, motion: Motion) -> asyncio.Future[bool]:
        """Replace the running command. The future is the new one's reply."""
        self.cancel()
        if not self.api_control:
            self._note_no_motion("it is not under API control. Call enableApiControl first")
        elif not self.armed:
            self._note_no_motion("it is disarmed. Call arm first")
        reply = asyncio.get_running_loop().create_future()
        self._running = (motion, reply)
        self._renew()
        return reply

    def _note_no_motion(self, cause: str) -> None:
        self._notes.say(Topic.NO_MOTION, f"A command does not move {self.name}: {cause}.")

    async def queue_behind_a_newcomer(self, time_ns: int) -> None:
        """Wait for a command that came in this same tick, since a second one cannot cancel it."""
        if self._running and self._commanded_ns == time_ns:
            await asyncio.shield(self._running[1])
        self._commanded_ns = time_ns

    def cancel(self) -> None:
        """End the running command, if there is one, with the reply false."""
        if self._running:
            self._end(False)

    def advance_command(self, ticks: int) -> None:
        """Note that so many ticks have passed, and renew the running command if that is due."""
        self.ticks_to_renewal -= ticks
        if self.ticks_to_renewal <= 0:
            self._renew()

    def _renew(self) -> None:
        self.ticks_to_renewal = STEP_TICKS
        try:
            if self._running:
                next(self._running[0])
        except StopIteration as end:
            self._end(end.value)
        except (ArithmeticError, ValueError):  # Absurd arguments end the command, not the clock.
            self._note_no_motion("its numbers are NaN or out of range")
            self._end(False)

    def _end(self, result: bool) -> None:
        assert self._running
        motion, reply = self._running
        self._running = None
        motion.close()
        if not reply.done():
            reply.set_result(result)

    def notice_contact(self, time_ns: int, name_of: Callable[[Array, Array], str]) -> bool:
        """Update `collision` for this frame, and return whether the drone hit something.

        As in ADRL, `collision` also reports the ground under a drone that rests on it.
        `name_of` names what was hit, from the point in the global frame and the normal.
        """
        hit = bool(self.get("contacts"))
        if hit or self.get("landed"):
            position = self.get("pos") - self.origin
            normal = self.get("contact_normal") if hit else np.array([0, 0, -1])
            under = position - self._sim.drone.radius * normal
            impact = self.get("contact_point") - self.origin if hit else under
            self.collision = Collision(
                has_collided=True,
                time_stamp=time_ns,
                normal=Vector.of(normal),
                impact_point=Vector.of(impact),
                position=Vector.of(position),
                object_name=name_of(self.origin + impact, normal) if hit else GROUND,
                object_id=0,
            )
            self.set("contacts", 0)
        elif self.collision.has_collided:
            self.collision = replace(self.collision, has_collided=False)
        return hit

    def stop_dead_if_fast(self) -> None:
        """Cancel the command and stop the drone where it is after a fast hit, as ADRL may."""
        rebound = self.get("vel") @ self.get("contact_normal")
        if rebound > RESTITUTION * _DEAD_STOP_M_S:
            self.cancel()
            for field in ("vel", "rates", *ROTOR_FIELDS):
                self.set(field, 0)

    def kinematics(self) -> Kinematics:
        """Return the drone's pose and its derivatives, in the local frame."""
        motion = (Vector.of(self.get(field)) for field in ("vel", "rates", "acc", "ang_acc"))
        return Kinematics(
            Vector.of(self.get("pos") - self.origin), Quaternion.of(self.get("quat")), *motion
        )
