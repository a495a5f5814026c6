"""One drone of the mock: who controls it, the command that is running, and its last contact."""

import asyncio
from collections.abc import Generator
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from offline.sim.simulator import Simulator, on_pads
from policies.attitude import STEP_TICKS
from policies.drone import STATE
from racer.adrl.structs import Collision, Kinematics, Quaternion, Vector
from tracks.jit import Array
from tracks.track import DRONE_RADIUS_M

Motion: TypeAlias = Generator[None, None, bool]
"""A motion command. It sets a goal, yields for one command period, and so on; then it replies."""


class Vehicle:
    def __init__(self, name: str, sim: Simulator, index: int) -> None:
        self.name, self.sim, self.index, self._me = name, sim, index, np.array([index])
        self.collision = Collision()
        self._running: tuple[Motion, asyncio.Future[bool]] | None = None
        self.ticks_to_renewal = 0
        self.reset()

    def get(self, field: str) -> Array:
        value: Array = self.sim.get(field, self._me)[0]
        return value

    def set(self, field: str, value: ArrayLike) -> None:
        self.sim.set(field, value, self._me)

    def reset(self) -> None:
        """Back to the spawn point, which is not the pad. Controller gains survive."""
        self.cancel()
        self.api_control, self.armed = False, True
        spawn = np.array([((0, 0, 0), (0, 0, 0), (1, 0, 0, 0), (0, 0, 0))], STATE)
        self.sim.place(self._me, spawn, landed=True)

    def teleport(self, position: ArrayLike, orientation: ArrayLike) -> None:
        """Velocity and the controller's goal are kept, so the drone may fly back."""
        for field, value in (("pos", position), ("anchor", position), ("quat", orientation)):
            self.set(field, value)
        for field in ("room", "mixed", "lagged", "acting"):
            self.set(field, 0)

    def go_to_pad(self) -> None:
        [pad] = on_pads(self.sim.courses.rows[self._me])
        self.teleport(pad["pos"], pad["quat"])

    def stop_rotors(self) -> None:
        for field in ("sent", "command", "holding", "took_off"):
            self.set(field, 0)

    def send_rates(self, command: ArrayLike) -> None:
        """Without API control a command runs its time, but moves nothing."""
        if self.api_control and self.armed:
            self.sim.send(np.array([command], np.float32), self._me)

    def run(self, motion: Motion) -> asyncio.Future[bool]:
        """Replace the running command. The future is the new one's reply."""
        self.cancel()
        reply = asyncio.get_running_loop().create_future()
        self._running = (motion, reply)
        self._renew()
        return reply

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
            position = self.get("pos")
            normal = self.get("contact_normal") if hit else np.array([0, 0, -1])
            self.collision = Collision(
                has_collided=True,
                time_stamp=time_ns,
                normal=Vector.of(normal),
                impact_point=Vector.of(position - DRONE_RADIUS_M * normal),
                position=Vector.of(position),
                object_name="Obstacle" if hit else "Ground",
                object_id=0,
            )
            self.set("contacts", 0)
        elif self.collision.has_collided:
            self.collision = replace(self.collision, has_collided=False)
        return hit

    def kinematics(self) -> Kinematics:
        motion = (Vector.of(self.get(field)) for field in ("vel", "rates", "acc", "spin_up"))
        return Kinematics(Vector.of(self.get("pos")), Quaternion.of(self.get("quat")), *motion)
