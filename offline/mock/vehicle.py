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

VEHICLES = ("drone_1", "drone_2")
_DEAD_STOP_M_S = 6.0

Motion: TypeAlias = Generator[None, None, bool]
"""A motion command. It sets a goal, yields for one command period, and so on; then it replies."""


class Vehicle:
    """`get` and `set` work in the global frame, and the wire in the local one from `origin`."""

    def __init__(self, name: str, sim: Simulator, index: int, origin: Array) -> None:
        self.name, self._sim, self._me, self._origin = name, sim, np.array([index]), origin
        self.get: Callable[[str], Array] = cache(partial(sim.field_of, index))
        self.collision, self.tracker = Collision(), SplineTracker(self.get)
        self._running: tuple[Motion, asyncio.Future[bool]] | None = None
        self.ticks_to_renewal = self._commanded_ns = 0
        self.reset()

    def set(self, field: str, value: ArrayLike) -> None:
        self.get(field)[...] = value

    def reset(self) -> None:
        """Back to the spawn point, which is not the pad. Controller gains survive."""
        self.cancel()
        self.api_control, self.armed = False, True
        self._sim.place(self._me, at_rest(self._origin[None]), landed=True)

    def teleport(self, position: ArrayLike, orientation: ArrayLike) -> None:
        """Velocity and the controller's goal are kept, so the drone may fly back."""
        for field, value in (("pos", position), ("anchor", position), ("quat", orientation)):
            self.set(field, value)
        for field in ("clearance", *ROTOR_FIELDS):
            self.set(field, 0)

    def stop_rotors(self) -> None:
        for field in ("sent", "command", "mode", "holding", "took_off"):
            self.set(field, 0)

    def send_rates(self, command: ArrayLike) -> None:
        """Without API control a command runs its time, but moves nothing."""
        if self.api_control and self.armed:
            self._sim.send(np.array([command], np.float32), int(self._me[0]))

    def send_goal(self, mode: int, goal: ArrayLike) -> None:
        if self.api_control and self.armed:
            self._sim.send_goal(int(self._me[0]), mode, goal)

    def run(self, motion: Motion) -> asyncio.Future[bool]:
        """Replace the running command. The future is the new one's reply."""
        self.cancel()
        reply = asyncio.get_running_loop().create_future()
        self._running = (motion, reply)
        self._renew()
        return reply

    async def queue_behind_a_newcomer(self, time_ns: int) -> None:
        """Of two commands that come at once, the second cannot cancel the first."""
        if self._running and self._commanded_ns == time_ns:
            await asyncio.shield(self._running[1])
        self._commanded_ns = time_ns

    def cancel(self) -> None:
        if self._running:
            self._end(False)

    def after(self, ticks: int) -> None:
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
        except (ArithmeticError, ValueError):  # absurd arguments end their command, not the clock
            self._end(False)

    def _end(self, result: bool) -> None:
        assert self._running
        (motion, reply), self._running = self._running, None
        motion.close()
        if not reply.done():
            reply.set_result(result)

    def notice_contact(self, time_ns: int) -> bool:
        """Once a frame. Returns whether the drone hit something. As in ADRL, the collision
        information also reports the ground under a drone that rests on it."""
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
        """After a fast hit, ADRL may cancel the command and reset the drone where it is."""
        rebound = self.get("vel") @ self.get("contact_normal")
        if rebound > RESTITUTION * _DEAD_STOP_M_S:
            self.cancel()
            for field in ("vel", "rates", *ROTOR_FIELDS):
                self.set(field, 0)

    def kinematics(self) -> Kinematics:
        motion = (Vector.of(self.get(field)) for field in ("vel", "rates", "acc", "ang_acc"))
        return Kinematics(
            Vector.of(self.get("pos") - self._origin), Quaternion.of(self.get("quat")), *motion
        )
