"""What the controller takes the world to be. The simulator and the referee keep the truth."""

from collections.abc import Sequence

import numpy as np

from policies.controller import View
from policies.drone import Drone
from tracks.base.arrays import Array, read_only
from tracks.courses import Courses
from tracks.obstacles import Obstacle
from tracks.scenery import joined, leaves_of, own_tree


class Belief:
    """The gates, obstacles, floor, ceiling and pad as they are believed, and the drone's model.

    Controllers and aids get read-only views of `courses`. Its owner may revise it as a race goes.
    """

    def __init__(self, courses: Courses, drone: Drone) -> None:
        self.courses = courses
        self._drone = drone.parameters()
        self._at_first = courses._replace(rows=courses.rows.copy())
        self._nobody = np.zeros(len(courses.rows), bool)

    def add_obstacles(self, drone: int, obstacles: Sequence[Obstacle]) -> None:
        """Have one drone believe in these obstacles, beside those that it began with."""
        gates, rows, scenery = self.courses
        known = own_tree(self._at_first.scenery, self._at_first.rows[drone])
        rows["first_node"][drone] = len(scenery)
        rows["node_count"][drone] = len(known) + len(obstacles)
        self.courses = Courses(gates, rows, joined([scenery, known, leaves_of(obstacles)]))

    def view(
        self,
        states: Array,
        gates_behind: Array,
        time_s: float = 0.0,
        on_route: Array | None = None,
        is_real_time: bool = False,
    ) -> View:
        """Return the view of drones that have so many gates behind them.

        A drone that has finished is still shown its last gate.
        """
        gates, rows, scenery = self.courses
        return View(
            states,
            read_only(gates),
            read_only(rows),
            rows["first"] + np.minimum(gates_behind, rows["count"] - 1),
            self._drone,
            time_s,
            self._nobody if on_route is None else on_route,
            self._nobody,
            is_real_time,
            scenery=read_only(scenery),
        )
