"""A trained network as an ONNX model, with what it takes to fly it. docs/export.md explains it."""

import json

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from policies.checkpoint import Header
from policies.control.attitude import MAX_RATE_CHANGE, TILT_GAIN, rate_gains
from policies.drone import PARAMETERS
from policies.firmware import STEP_S
from policies.network import NetworkPolicy

INPUT = "observation"
OUTPUT = "action"
OPSET = 11
_IR_VERSION = 6
"""This and the opset are those of ONNX 1.6, from 2019, so that old runtimes load the model."""


def describe_network(network: NetworkPolicy, header: Header) -> dict[str, object]:
    """Return what a user must know to fly the network, and how it was made, as plain JSON."""
    observation = network.observation
    drone = network.drone
    decision_period_s = round(network.period * STEP_S, 6)
    return {
        "observation": observation.name,
        "observation_size": observation.size,
        "action_axes": "leg" if observation.in_leg_axes else "heading",
        "action_scaling": "thrust_n = max_thrust_n * action - (0, 0, weight_n), with z down",
        "max_thrust_n": drone.max_thrust,
        "weight_n": drone.weight,
        "decision_period_s": decision_period_s,
        "attitude_period_s": decision_period_s if observation.holds_rates else STEP_S,
        "tilt_gain": TILT_GAIN,
        "max_rate_change": MAX_RATE_CHANGE,
        "rate_gains": list(rate_gains(drone)),
        "drone": {
            name: np.asarray(getattr(drone, name)).tolist()
            for name in (*(PARAMETERS.names or ()), "wind")
        },
        "tuned_to": header.track.to_track().name if header.track else None,
        "stage": header.stage,
        "command": header.command,
        "seed": header.seed,
        "commit": header.commit,
    }


def to_onnx(network: NetworkPolicy, metadata: dict[str, object], version: str) -> ModelProto:
    """Return a model that computes `network.actions` for a batch of any size, in float32.

    ONNX's metadata are text, so a value that is not is stored as JSON. `version` is hjb-racer's.
    """
    nodes = []
    weights = []
    source = INPUT
    for depth, (weight, bias) in enumerate(network.layers):
        names = [f"weight_{depth}", f"bias_{depth}"]
        for name, array in zip(names, (weight, bias), strict=True):
            weights.append(numpy_helper.from_array(array.astype(np.float32), name))
        is_last = depth == len(network.layers) - 1
        linear = OUTPUT if is_last else f"linear_{depth}"
        nodes.append(helper.make_node("Gemm", [source, *names], [linear], transB=1))
        if not is_last:
            source = f"hidden_{depth}"
            nodes.append(helper.make_node("Relu", [linear], [source]))

    size = network.observation.size
    inputs = [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["batch", size])]
    outputs = [helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, ["batch", 3])]
    model = helper.make_model(
        helper.make_graph(nodes, "policy", inputs, outputs, weights),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="hjb-racer",
        producer_version=version,
        doc_string="A drone-racing policy. hjb-racer's docs/export.md says how to fly it.",
    )
    helper.set_model_props(model, {key: _as_text(value) for key, value in metadata.items()})
    return model


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
