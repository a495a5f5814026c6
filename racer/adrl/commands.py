"""Motion commands to one vehicle, and noticing when another client sends it commands too."""

from collections import deque

import numpy as np

from policies.spline import Route
from racer.adrl.structs import Vector
from racer.adrl.wire import Connection
from tracks.base.arrays import Array
from tracks.base.errors import RacerError

COMMAND_S = 0.05
"""Long enough to outlast a late step, and short enough that a lost cancel does little harm."""

_RIVAL_WINDOW = 24
_RIVAL_CANCELS = 8
"""A hit or a reordered request cancels one command. Only a rival cancels this many in a window."""
_HOVER_COMMAND = (0.0, 0.0, 0.0, 0.6)
_PROBES = 2


class CommandChannel:
    """Sends commands without waiting. A reply comes when its command ends or is replaced."""

    def __init__(self, connection: Connection, vehicle: str) -> None:
        self._connection = connection
        self._vehicle = vehicle
        self._rates_id = -1
        self._route_id = -1
        self._cancelled: deque[bool] = deque(maxlen=_RIVAL_WINDOW)

    @property
    def is_following(self) -> bool:
        """Whether the last route is still running."""
        return self._route_id in self._connection.unanswered

    def send_rates(self, command: Array) -> None:
        """Send roll, pitch and yaw rates in rad/s, and a throttle from 0 to 1."""
        if not np.isfinite(command).all():
            raise RacerError("The policy's thrust is not finite. Check its checkpoint.")
        self._rates_id = self._connection.send(
            "moveByAngleRatesThrottle", *command.tolist(), COMMAND_S, self._vehicle
        )

    def send_route(self, route: Route, origin: Array) -> None:
        """Have Move-On-Spline fly a route. `origin` is that of the vehicle's local frame."""
        waypoints = [Vector.of(point - origin) for point in np.array(route.waypoints)]
        self._route_id = self._connection.send(
            "moveOnSpline", waypoints, route.add_position, route.add_velocity,
            route.add_acceleration, route.vel_max, route.acc_max, False, (1.0, 0.0, 0.0, 1.0),
            route.replan_from_lookahead, route.lookahead_s, self._vehicle,
        )  # fmt: skip

    def read_replies(self) -> None:
        """Raise any error that a command met. Call it just before the next command is sent, when
        a reply of false to the last one means that somebody else replaced it."""
        self._cancelled.append(self._connection.receive().get(self._rates_id) is False)
        if sum(self._cancelled) >= _RIVAL_CANCELS:
            raise self._rival_error()

    def finish(self) -> None:
        """Wait until the last command has ended."""
        self._connection.drain()
        self._cancelled.clear()

    def check_no_rival(self) -> None:
        """Refuse a vehicle that another client is streaming commands to."""
        probe = ("moveByAngleRatesThrottle", *_HOVER_COMMAND, COMMAND_S, self._vehicle)
        if not any(self._connection.call(*probe) for _ in range(_PROBES)):
            raise self._rival_error()

    def _rival_error(self) -> RacerError:
        return RacerError(
            f"Another client is flying {self._vehicle}. Stop it, or give another --vehicle."
        )
