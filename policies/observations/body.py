"""The observation `gate_sequence_body`: the inputs of `gate_sequence`, and the body's own axes.

`gate_sequence` does not show where the nose points, since a thrust vector needs no nose. Body
rates turn the drone about its own axes, so an agent that commands them must see those.
"""

import numpy as np

from policies.controller import View
from policies.observations import gate_sequence
from policies.observations.axes import heading_axes, into
from policies.observations.scales import put_vector
from tracks.base.arrays import Array
from tracks.base.jit import kernel
from tracks.base.vectors import as_quat, as_vec, rotate, vec

SIZE = gate_sequence.SIZE + 9


@kernel
def observe(view: View) -> Array:
    """Return (N, `SIZE`) inputs, which end with the forward and right axes and the body rates."""
    inputs = np.empty((len(view.states), SIZE), np.float32)
    inputs[:, : gate_sequence.SIZE] = gate_sequence.observe(view)
    for i, state in enumerate(view.states):
        axes = heading_axes(view.gates[view.next_gate[i]])
        quat = as_quat(state.quat)
        at = gate_sequence.SIZE
        at = put_vector(inputs[i], at, into(axes, rotate(quat, vec(1.0, 0.0, 0.0))))
        at = put_vector(inputs[i], at, into(axes, rotate(quat, vec(0.0, 1.0, 0.0))))
        put_vector(inputs[i], at, as_vec(state.rates) * 0.25)
    return inputs
