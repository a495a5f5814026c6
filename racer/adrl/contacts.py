"""A vehicle's contacts, as ADRL reports them."""

import math

from racer.adrl.structs import Collision
from racer.adrl.wire import Connection, as_type
from tracks.base.arrays import Array
from tracks.track import PAD_RADIUS_M

_CALL = "simGetCollisionInfo"
_ON_PAD_M = 0.15


class ContactWatch:
    """`has_collided` lasts one frame only, so this looks for a new time stamp instead."""

    def __init__(self, connection: Connection, vehicle: str, pad: Array) -> None:
        """`pad` is in the vehicle's local frame. Contacts from before this moment are ignored."""
        self._connection = connection
        self._vehicle = vehicle
        self._pad = pad
        self.latest = connection.get(Collision, _CALL, vehicle)

    def ask(self) -> None:
        """Ask for the latest contact, without waiting for the answer."""
        self._connection.send(_CALL, self._vehicle)

    def has_touched(self) -> bool:
        """Return whether the answers that have come tell of a new contact, other than the pad's."""
        touched = False
        for reply in self._connection.receive().values():
            collision = as_type(reply, Collision)
            if collision.time_stamp > self.latest.time_stamp:
                self.latest = collision
                touched |= not self._is_with_pad(collision)
        return touched

    def _is_with_pad(self, collision: Collision) -> bool:
        x, y, z = collision.position.xyz - self._pad
        is_from_below = math.hypot(*collision.normal.xyz[:2]) < 0.5
        return bool(is_from_below and math.hypot(x, y) <= PAD_RADIUS_M and abs(z) < _ON_PAD_M)
