"""`observe`: what a network is shown of a race."""

from policies.controller import View
from policies.observations.catalog import OBSERVATIONS
from tracks.base.arrays import Array


def observe(view: View, kind: str = "gate_sequence") -> Array:
    return OBSERVATIONS[kind].observe(view)
