"""A course as the planner sees it: its legs, the solids near each, and the limits that follow."""

import math
from typing import NamedTuple

import numpy as np

from policies.drone import Drone
from policies.racing_line.model import Model
from tracks.base.arrays import Array, Record
from tracks.boxes import BOX, bars_of, plates_of
from tracks.scenery import obstacles_near
from tracks.track import PAD_RADIUS_M, PADS_APART_M

NO_GATE = -1
_LEG = np.dtype(
    [
        ("start", "f4", 3),
        ("end", "f4", 3),
        ("corridor_m", "f4"),
        ("plane_margin", "f4"),  # from the drone's centre to the floor and the ceiling
        ("gate_margin", "f4"),  # from the drone's centre to the frame at the leg's end
        ("thrust_share", "f4"),
        ("turn_rate", "f4"),
        ("first_box", "i4"),  # The leg's solids are boxes[first_box : first_box + box_count].
        ("box_count", "i4"),
    ]
)
_LEAST_PLAY_M = 0.015
"""However wide its margin, this much of an opening's middle is left to the line."""
_RUN_OUT_M = 15.0
_BEYOND_CORRIDOR_M = 1.5
_TUNNEL_M = 1.2
"""A gate that is this near to a leg's end cannot be kept clear of as if it were closed."""
_BOX_WALL_M = 0.95
"""The outside of the start box's walls is at most this far from the middle of a pad."""
_BOX_HEADROOM_M = 0.3
_ROOM_BESIDE_GATE_M = 1.0


class Climb(NamedTuple):
    """A line that does not start on the pad starts this high over it, climbing this fast."""

    height_m: float
    speed_m_s: float


class Problem(NamedTuple):
    """All that a line must keep to. `box_margins` are from the drone's centre to each box."""

    model: Model
    gates: Array
    floor: float
    ceiling: float
    legs: Array
    boxes: Array
    box_margins: Array
    holds_end: bool = False
    """Whether the last node must stay as it is, since a solved line goes on from there."""


class Surroundings:
    """One course's legs and solids. Leg k ends in gate k, and one more runs on past the last.

    Attributes:
        corners: The line's start, each gate's centre, and a point past the last gate.
        box_gates: For each solid of each leg, the gate whose margin holds for it, or `NO_GATE`.
    """

    def __init__(
        self, gates: Array, scenery: Array, course: Record, drone: Drone, climb: Climb | None = None
    ) -> None:
        """`gates` are this course's own `GATE`s, and `scenery` is its own tree."""
        self.gates = gates
        self.scenery = scenery
        self.course = course
        self.drone = drone
        self.model = Model.of(drone)
        self.climb = climb
        takeoff_height_m = climb.height_m if climb else 0.0
        start = course["pad"] - [0, 0, takeoff_height_m]
        run_out = gates["centre"][-1] + _RUN_OUT_M * gates["normal"][-1]
        self.corners = np.vstack([start, gates["centre"], run_out])
        self._plates = plates_of(gates)
        self._bars = bars_of(gates)
        self._start_area = _start_area(gates, course, drone.radius, takeoff_height_m)
        self._frames = np.unique(gates["frame"])
        self._last_passes = np.zeros(len(gates), int)
        self._last_passes[gates["frame"]] = np.arange(len(gates))

        boxes, box_gates = zip(*map(self._solids, range(len(gates) + 1)), strict=True)
        self._boxes = np.concatenate(boxes)
        self._box_counts = np.array(list(map(len, boxes)))
        self.box_gates = np.concatenate(box_gates)

    def _is_near(self, boxes: Array, leg: int) -> Array:
        start = self.corners[leg]
        straight = self.corners[leg + 1] - start
        offsets = boxes["centre"] - start
        shares = (offsets @ straight / (straight @ straight + 1e-6)).clip(0, 1)
        distances = np.linalg.norm(offsets - shares[:, None] * straight, axis=1)
        return np.asarray(distances - np.linalg.norm(boxes["half_size"], axis=1) < self._reach(leg))

    def _reach(self, leg: int) -> float:
        """Return how far from its straight line a leg's solids may lie."""
        is_run_out = leg == len(self.gates)
        return _RUN_OUT_M if is_run_out else self.course["corridor_m"] + _BEYOND_CORRIDOR_M

    def obstacles_near(self, leg: int) -> Array:
        """Return the `BOX`es of the obstacles near a leg, the nearest first."""
        start, end = self.corners[leg : leg + 2]
        return obstacles_near(self.scenery, start, end, self._reach(leg))

    def _frames_near(self, leg: int) -> Array:
        return np.asarray(self._frames[self._is_near(self._plates[self._frames], leg)])

    def _start_area_near(self, leg: int) -> Array:
        return np.asarray(self._start_area[self._is_near(self._start_area, leg)])

    def closed_solids(self, leg: int) -> Array:
        """Return the `BOX`es near a leg, but for obstacles, as if every gate were closed."""
        return np.concatenate([self._plates[self._frames_near(leg)], self._start_area_near(leg)])

    def _solids(self, leg: int) -> tuple[Array, Array]:
        """Return a leg's boxes, and their gates. To fly through a later gate would forfeit some."""
        boxes = [self._start_area_near(leg), self.obstacles_near(leg)]
        box_gates = [NO_GATE] * sum(map(len, boxes))
        ends = [gate for gate in (leg, leg - 1) if 0 <= gate < len(self.gates)]
        for frame in self._frames_near(leg).tolist():
            centre = self.gates["centre"][frame]
            at_ends = [end for end in ends if math.dist(centre, self.corners[end + 1]) < _TUNNEL_M]
            is_closed = self._last_passes[frame] > leg and not at_ends
            boxes.append(self._plates[frame : frame + 1] if is_closed else self._bars[frame])
            box_gates += [at_ends[0] if at_ends else NO_GATE] * len(boxes[-1])
        return np.concatenate(boxes), np.array(box_gates, int)

    def widest_gate_gaps(self) -> Array:
        """Return the greatest `gate_m` that each gate's opening leaves room for."""
        half_openings = self.gates["half_size"][:, ::2].min(axis=1)
        return np.asarray(np.maximum(half_openings - self.drone.radius - _LEAST_PLAY_M, 0))

    def problem(self, margins: Array) -> Problem:
        """Return the planner's problem with these `MARGINS`."""
        radius = self.drone.radius
        legs = np.zeros(len(margins), _LEG)
        legs["start"] = self.corners[:-1]
        legs["end"] = self.corners[1:]
        legs["corridor_m"] = self.course["corridor_m"]
        legs["corridor_m"][-1] = np.inf
        legs["plane_margin"] = radius + margins["leg_m"]
        last_z = self.gates["centre"][-1, 2]
        room_m = min(self.course["floor"] - last_z, last_z - self.course["ceiling"])
        legs["plane_margin"][-1] = min(legs["plane_margin"][-1], room_m)
        gate_gaps = np.minimum(margins["gate_m"][:-1], self.widest_gate_gaps())
        legs["gate_margin"][:-1] = radius + gate_gaps
        legs["thrust_share"] = margins["thrust_share"]
        legs["turn_rate"] = margins["turn_rate"]
        legs["box_count"] = self._box_counts
        legs["first_box"] = np.cumsum(self._box_counts) - self._box_counts
        box_margins = np.where(
            self.box_gates == NO_GATE,
            np.repeat(legs["plane_margin"], self._box_counts),
            legs["gate_margin"][self.box_gates],
        )
        floor = float(self.course["floor"])
        ceiling = float(self.course["ceiling"])
        return Problem(self.model, self.gates, floor, ceiling, legs, self._boxes, box_margins)


def _start_area(gates: Array, course: Record, radius: float, takeoff_height_m: float) -> Array:
    """Return boxes for the pad and for a drone that may be parked on either side of it.

    A drone that must climb first stands in ADRL's start box, which then takes the pad's place.
    """
    cos = math.cos(course["yaw"])
    sin = math.sin(course["yaw"])
    boxes = np.zeros(3, BOX)
    boxes["axes"] = [(cos, sin, 0), (-sin, cos, 0), (0, 0, 1)]
    sides = np.array([[0], [-PADS_APART_M], [PADS_APART_M]])
    boxes["centre"] = course["pad"] + sides * boxes["axes"][:, 1]
    boxes["half_size"] = radius
    wall_height_m = min(takeoff_height_m - radius - _BOX_HEADROOM_M, 1.0)
    if wall_height_m > 0:
        boxes["half_size"][0] = (_BOX_WALL_M, _BOX_WALL_M + PADS_APART_M, wall_height_m)
    else:  # A sphere that rests on this box has its centre at the pad's height.
        boxes["centre"][0, 2] += 2 * radius
        boxes["half_size"][0] = (PAD_RADIUS_M, PAD_RADIUS_M, radius)
    # Nothing can be standing where a gate is.
    offsets = np.abs((gates["centre"][:, None] - boxes["centre"]) @ boxes["axes"][0].T)
    is_in_the_way = (offsets < boxes["half_size"] + _ROOM_BESIDE_GATE_M).all(axis=2).any(axis=0)
    is_in_the_way[0] = False
    return np.asarray(boxes[~is_in_the_way])
