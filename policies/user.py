"""A user's own controller: any object with `command(view)`, or with `thrust(view)`."""

import copy
import inspect
import math
import pickle
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from policies.controller import Command, Controller, Route, View
from policies.drone import ADRL_DRONE, Drone
from policies.user_files import file_of, unpickle_from
from tracks.base.arrays import Array
from tracks.base.errors import InputError

_FORMS = ({"thrust"}, {"thrust", "heading"}, {"rates", "throttle"}, {"routes"})


class UserController(Controller):
    """Supplies the defaults that the user's object lacks, and checks what kernels take on trust."""

    def __init__(self, theirs: Any) -> None:
        self.theirs = theirs
        self._method = "command" if callable(getattr(theirs, "command", None)) else "thrust"
        if isinstance(theirs, type) or not callable(getattr(theirs, self._method, None)):
            raise InputError(
                f"{theirs!r} is no policy. Give an object with a command or a thrust method."
            )
        self.period = max(int(getattr(theirs, "period", 1)), 1)
        resets = _takes_nothing(getattr(theirs, "reset", None))
        if self._method == "command" and hasattr(theirs, "reset") and not resets:
            raise InputError(f"{type(theirs).__name__}.reset must work without arguments.")
        self._is_controller = self._method == "command" or resets
        """An object that has only `thrust` is a plain policy, and its other names are its own."""
        if self._is_controller:
            self.drone = _own_drone(theirs) or ADRL_DRONE
            self.rejects_disturbances = bool(getattr(theirs, "rejects_disturbances", False))
            self.recovers_itself = bool(getattr(theirs, "recovers_itself", False))
            self.flies_routes = bool(getattr(theirs, "flies_routes", False))

    def for_drone(self, drone: Drone) -> "UserController":
        """Tell a controller which drone it flies, unless it has a model of its own.

        An object that has only `thrust` is taken to be written for ADRL's drone.
        """
        told = copy.copy(self)
        if self._is_controller:
            told.drone = _own_drone(self.theirs) or drone
        return told

    def reset(self) -> None:
        """Call the user's `reset`, if theirs is a controller that has one."""
        if self._is_controller and hasattr(self.theirs, "reset"):
            self.theirs.reset()

    def warm_up(self, view: View) -> None:
        """Call the user's `warm_up`, if theirs is a controller that has one."""
        if self._is_controller and hasattr(self.theirs, "warm_up"):
            self.theirs.warm_up(_private_copy(view))

    def command(self, view: View) -> Command:
        """Return the user's command as float32 arrays of the right shapes."""
        answer = getattr(self.theirs, self._method)(_private_copy(view))
        command = answer if self._method == "command" else Command(np.asarray(answer, float))
        if not isinstance(command, Command) or _given(command) not in _FORMS:
            raise self._error("a Command with thrust, with rates and throttle, or with routes")
        count = len(view.states)
        if command.routes is not None:
            return Command(routes=self._routes(command.routes, count))
        if command.thrust is None:
            rates = self._array("rates", command.rates, (count, 3))
            throttle = self._array("throttle", command.throttle, (count,))
            return Command(rates=rates, throttle=throttle.clip(0, 1))
        thrust = self._array("thrust", command.thrust, (count, 3))
        if command.heading is None:
            return Command(thrust)
        return Command(thrust, self._array("heading", command.heading, (count,)))

    def covers(self, view: View) -> Array:
        """Return the user's `covers`, or true for every drone."""
        if not hasattr(self.theirs, "covers"):
            return super().covers(view)
        covered = self.theirs.covers(_private_copy(view))
        return np.array(np.broadcast_to(covered, len(view.states)), bool)

    def _array(self, name: str, given: Any, shape: tuple[int, ...]) -> Array:
        array = np.array(given, np.float32, order="C")
        if array.shape == () and len(shape) == 1:
            array = np.full(shape, array)
        is_usable = ~np.isinf(array) if name == "heading" else np.isfinite(array)
        if array.shape != shape or not is_usable.all():
            raise self._error(
                f"a {name} of finite numbers of shape {shape}, with a row for each drone. Its "
                f"shape was {array.shape}"
            )
        return array

    def _routes(self, given: Any, count: int) -> Mapping[int, Route]:
        """A route that is empty or repeats a point would kill ADRL, so it is never sent."""
        is_mapping = isinstance(given, Mapping) and all(drone in range(count) for drone in given)
        if not (is_mapping and all(map(_is_flyable, given.values()))):
            raise self._error(
                "routes as a dict from a drone's number to a Route, with positive limits and one "
                "or more finite waypoints, of which no two in a row are alike"
            )
        return dict(given)

    def _error(self, wanted: str) -> InputError:
        return InputError(f"{type(self.theirs).__name__}.{self._method} must return {wanted}.")

    def __copy__(self) -> "UserController":
        return UserController(self.theirs)

    def __reduce__(self) -> tuple[Any, ...]:
        """A class from `file.py:Class` can be unpickled only after its file has run."""
        return _unpickle, (file_of(type(self.theirs)), pickle.dumps(self.theirs), self.drone)


def _unpickle(file: str | None, pickled: bytes, drone: Drone) -> UserController:
    return UserController(unpickle_from(file, pickled)).for_drone(drone)


def _takes_nothing(method: Any) -> bool:
    """Return whether this is something that can be called without arguments."""
    try:
        inspect.signature(method).bind()
    except (TypeError, ValueError):
        return False
    return True


def _own_drone(theirs: Any) -> Drone | None:
    """Return the model that the user's controller has chosen. An inherited default is none."""
    drone = getattr(theirs, "drone", None)
    return drone if isinstance(drone, Drone) and drone is not ADRL_DRONE else None


def _given(command: Command) -> set[str]:
    return {name for name, value in command._asdict().items() if value is not None}


def _is_flyable(route: object) -> bool:
    if not isinstance(route, Route):
        return False
    points = np.array(route.waypoints, float)
    return (
        points.shape[1:] == (3,)
        and len(points) >= (1 if route.add_position else 2)
        and bool(np.isfinite(points).all())
        and all(math.dist(one, other) > 0 for one, other in pairwise(points))
        and min(route.vel_max, route.acc_max) > 0
    )


def _private_copy(view: View) -> View:
    """The gates and courses are read-only. Whatever is written to the rest, no one else sees."""
    return view._replace(
        states=view.states.copy(),
        next_gate=view.next_gate.copy(),
        drone=view.drone.copy(),
        on_route=view.on_route.copy(),
        overruled=view.overruled.copy(),
    )
