"""Motion commands to one vehicle, and noticing when another client sends it commands too."""

from collections import deque

import numpy as np

from policies.controller import Route
from racer.adrl.structs import Vector
from racer.adrl.wire import Connection
from tracks.base.arrays import Array
from tracks.base.errors import RacerError

_RATES_CALL = "moveByAngleRatesThrottle"
_COMMAND_S = 0.05
"""This outlasts a late step, and is short enough that a lost cancel does little harm."""
_RIVAL_WINDOW = 24
_RIVAL_CANCELS = 8
"""A hit or a reordered request cancels one command. Only a rival cancels this many in a window."""
_HOVER_COMMAND = (0.0, 0.0, 0.0, 0.6)
_PROBES = 2


class CommandChannel:
    """Sends commands without waiting. A reply comes when its command ends or is replaced.

    Commands take turns on two connections. On a single one, the server's Nagle algorithm would
    hold each reply back until our next command, and so hide that somebody else had replaced it.
    """

    def __init__(self, connections: tuple[Connection, Connection], vehicle: str) -> None:
        self._latest, self._other = connections
        self._vehicle = vehicle
        self._latest_id = -1
        self._is_route = False
        self._cancelled: deque[bool] = deque(maxlen=_RIVAL_WINDOW)

    @property
    def is_following(self) -> bool:
        """Whether the last command is a route that is still running."""
        return self._is_route and self._latest_id in self._latest.unanswered

    def send_rates(self, command: Array) -> None:
        """Send roll, pitch and yaw rates in rad/s, and a throttle from 0 to 1."""
        if not np.isfinite(command).all():
            raise RacerError("The policy's thrust is not finite. Check its checkpoint.")
        self._send(_RATES_CALL, *command.tolist(), _COMMAND_S)
        self._is_route = False

    def send_route(self, route: Route, origin: Array) -> None:
        """Have Move-On-Spline fly a route. `origin` is that of the vehicle's local frame."""
        lists = [[Vector.of(point - origin) for point in np.array(route.waypoints)]]
        method = "moveOnSpline"
        if route.velocities is not None:
            lists.append([Vector.of(velocity) for velocity in route.velocities])
            method = "moveOnSplineVelConstraints"
        self._send(
            method, *lists, route.add_position, route.add_velocity, route.add_acceleration,
            route.vel_max, route.acc_max, False, (1.0, 0.0, 0.0, 1.0),
            route.replan_from_lookahead, route.lookahead_s,
        )  # fmt: skip
        self._is_route = True

    def read_replies(self) -> None:
        """Raise any error that a command met, or say that another client is flying the vehicle.

        Call this just before the next command is sent, so that we cannot have cut the last short.
        A route answers true even then, but by itself it does not end again and again.
        """
        self._other.receive()
        reply = self._latest.receive().get(self._latest_id)
        self._cancelled.append(reply is not None and (self._is_route or not reply))
        if sum(self._cancelled) >= _RIVAL_CANCELS:
            raise self._rival_error()

    def finish(self) -> None:
        """Wait until the last command has ended."""
        self._other.drain()
        self._latest.drain()
        self._cancelled.clear()

    def check_no_rival(self) -> None:
        """Refuse a vehicle that another client is streaming commands to."""
        probe = (_RATES_CALL, *_HOVER_COMMAND, _COMMAND_S, self._vehicle)
        if not any(self._latest.call(*probe) for _ in range(_PROBES)):
            raise self._rival_error()

    def _send(self, method: str, *args: object) -> None:
        self._latest, self._other = self._other, self._latest
        self._latest_id = self._latest.send(method, *args, self._vehicle)

    def _rival_error(self) -> RacerError:
        return RacerError(
            f"Another client is flying {self._vehicle}. Stop it, or race against it by giving "
            "--join and another --vehicle before it starts its race."
        )
