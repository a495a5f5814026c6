"""`observe`: what a network or an agent is shown of a race."""

from policies.controller import View, checked_view
from policies.observations.catalog import GATE_SEQUENCE, OBSERVATIONS
from tracks.base.arrays import Array
from tracks.base.values import as_choice


def observe(view: View, kind: str = GATE_SEQUENCE.name) -> Array:
    """Return the inputs that a network or a Gymnasium agent gets for a controller's view.

    Args:
        view: The `View` that a controller of your own is called with.
        kind: "gate_sequence" (88 inputs), "gate_sequence_body" (97), "gate_context" (144) or
            "next_gate" (6). docs/observations.md gives each one's layout.

    Returns:
        A new float32 array with a row for each drone.
    """
    return OBSERVATIONS[as_choice("kind", kind, OBSERVATIONS)].observe(checked_view(view))
