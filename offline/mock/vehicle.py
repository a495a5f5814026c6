"""One drone of the mock: who controls it, the command that is running, and its last contact."""

import asyncio
from collections.abc import Callable, Generator
from functools import cache, partial
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from offline.sim.block import ROTOR_FIELDS
from offline.sim.contacts import RESTITUTION
from offline.sim.simulator import Simulator
from offline.sim.spline_tracker import SplineTracker
from policies.firmware import STEP_TICKS
from policies.state import at_rest
from racer.adrl.structs import Collision, Kinematics, Quaternion, Vector
from tracks.base.arrays import Array
from tracks.base.vectors import Quat

VEHICLES = ("drone_1", "drone_2")
_DEAD_STOP_M_S = 6.0

Motion: TypeAlias = Generator[None, None, bool]
"""A motion command sets a goal and yields, once in each command period, and returns its reply."""


class Vehicle:
    """A vehicle is one of the simulator's drones, as ADRL's calls know it.

    `get` and `set` work in the global frame, and the wire in the local one from `origin`.
    """

    def __init__(self, name: str, sim: Simulator, index: int, origin: Array) -> None:
        self.name = name
        self.get: Callable[[str], Array] = cache(partial(sim.field_of, index))
        self.api_control = False
        self.armed = True
        self.collision = Collision()
        self.tracker = SplineTracker(self.get)
        self.ticks_to_renewal = 0
        self._sim = sim
        self._index = index
        self._origin = origin
        self._running: tuple[Motion, asyncio.Future[bool]] | None = None
        self._commanded_ns = 0
        self.reset()

    def set(self, field: str, value: ArrayLike) -> None:
        """Set one of this drone's fields in the simulator."""
        self.get(field)[...] = value

    def attitude(self) -> Quat:
        """Return the quaternion that turns the drone's body axes into world axes."""
        return Quat(*self.get("quat").tolist())

    def reset(self) -> None:
        """Go back to the spawn point, which is not the pad. The controllers' gains survive."""
        self.cancel()
        self.api_control = False
        self.armed = True
        self._sim.place(np.array([self._index]), at_rest(self._origin[None]), landed=True)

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

    def send_rates(self, command: ArrayLike) -> None:
        """Send body rates and a throttle. They reach only an armed drone under API control."""
        if self.api_control and self.armed:
            self._sim.send(np.array([command], np.float32), self._index)

    def send_goal(self, mode: int, goal: ArrayLike) -> None:
        """Send the outer loops a goal. It reaches only an armed drone under API control."""
        if self.api_control and self.armed:
            self._sim.send_goal(self._index, mode, goal)

    def run(self, motion: Motion) -> asyncio.Future[bool]:
        """Replace the running command. The future is the new one's reply."""
        self.cancel()
        reply = asyncio.get_running_loop().create_future()
        self._running = (motion, reply)
        self._renew()
        return reply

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
            self._end(False)

    def _end(self, result: bool) -> None:
        assert self._running
        motion, reply = self._running
        self._running = None
        motion.close()
        if not reply.done():
            reply.set_result(result)

    def notice_contact(self, time_ns: int) -> bool:
        """Update `collision` for this frame, and return whether the drone hit something.

        As in ADRL, `collision` also reports the ground under a drone that rests on it.
        """
        hit = bool(self.get("contacts"))
        if hit or self.get("landed"):
            position = self.get("pos") - self._origin
            normal = self.get("contact_normal") if hit else np.array([0, 0, -1])
            self.collision = Collision(
                has_collided=True,
                time_stamp=time_ns,
                normal=Vector.of(normal),
                impact_point=Vector.of(position - self._sim.drone.radius * normal),
                position=Vector.of(position),
                object_name="Obstacle" if hit else "Ground",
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
            Vector.of(self.get("pos") - self._origin), Quaternion.of(self.get("quat")), *motion
        )
