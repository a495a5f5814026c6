"""How one race differs from the next."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from offline.sim.simulator import Simulator
from policies.firmware import TICK_S
from tracks.base.arrays import Array
from tracks.base.settings import Share


@dataclass(frozen=True)
class Conditions:
    """Conditions are the bounds of uniform draws. The defaults are the standard conditions.

    Attributes:
        start_shift_m: How far the start may be moved horizontally.
        delay_s: The longest delay of a command. A draw over one control step acts as that step.
        thrust_spread: The share by which the thrust may differ either way.
        drag_spread: The share by which the drag may differ either way.
        wind_m_s: The strongest steady horizontal wind, beyond the one that the drone file gives.
    """

    start_shift_m: Annotated[float, Meta(ge=0, le=5)] = 0.1
    delay_s: Annotated[float, Meta(ge=0, le=0.03)] = 0.02
    thrust_spread: Share = 0.02
    drag_spread: Share = 0.06
    wind_m_s: Annotated[float, Meta(ge=0, le=50)] = 0.0

    def shift_pads(self, courses: Array, rng: np.random.Generator) -> None:
        """Move each `COURSE`'s start within a horizontal disc."""
        radius = self.start_shift_m * np.sqrt(rng.random(len(courses)))
        angle = rng.uniform(0, 2 * np.pi, len(courses))
        courses["pad"] += horizontal(radius, angle)

    def equip(self, sim: Simulator, rng: np.random.Generator) -> None:
        """Draw each drone's delay, thrust, drag and wind."""
        delay, thrust, drag = rng.random((3, len(sim.everyone)))
        sim.set("delay", np.rint(delay * self.delay_s / TICK_S))
        sim.set("thrust_scale", 1 + self.thrust_spread * (2 * thrust - 1))
        sim.set("drag_scale", 1 + self.drag_spread * (2 * drag - 1))
        if self.wind_m_s:
            speed = rng.uniform(0, self.wind_m_s, len(sim.everyone))
            angle = rng.uniform(0, 2 * np.pi, len(sim.everyone))
            sim.set("wind", sim.known_wind + horizontal(speed, angle))


def horizontal(length: Array | float, angle: Array) -> Array:
    """Return (n, 3) horizontal vectors, given their directions in radians from north."""
    return np.column_stack([length * np.cos(angle), length * np.sin(angle), np.zeros(len(angle))])


STANDARD = Conditions()
WIDE = Conditions(thrust_spread=0.06, drag_spread=0.2, wind_m_s=2.0)
"""These stand for what is not known about the real simulator."""
NOMINAL = Conditions(0.0, 0.0, 0.0, 0.0)
NAMED_CONDITIONS = {"standard": STANDARD, "wide": WIDE}
