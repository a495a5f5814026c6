"""Export `lookahead`, and fly it with onnxruntime and the equations of docs/export.md.

It needs: pip install ".[export]" onnxruntime
Run it, or: hjb-racer race --policy examples/onnx_policy.py:OnnxPolicy
"""

import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

import hjb_racer

DOWN = np.array([0.0, 0.0, 1.0])


class OnnxPolicy:
    """Turn the network's actions into thrust vectors, and those into body rates and throttle."""

    period = 2  # The network decides every 42 ms, and its rates are held for that long.

    def __init__(self, policy: str = "lookahead") -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "policy.onnx")
            hjb_racer.export(policy, path)
            self.session = onnxruntime.InferenceSession(path.read_bytes())
        self.metadata = self.session.get_modelmeta().custom_metadata_map

    def warm_up(self, view: hjb_racer.View) -> None:
        """Compile the observation before the race clock starts."""
        self.command(view)

    def command(self, view: hjb_racer.View) -> hjb_racer.Command:
        """Return body rates and a throttle for every drone in the view."""
        max_thrust = float(self.metadata["max_thrust_n"])
        weight = float(self.metadata["weight_n"])
        observation = hjb_racer.observe(view, self.metadata["observation"])
        [action] = self.session.run(["action"], {"observation": observation})
        x_axis, y_axis = action_axes(view, self.metadata["action_axes"])
        beyond_hover = action[:, :1] * x_axis + action[:, 1:2] * y_axis + action[:, 2:] * DOWN
        return attitude_loop(view.states, max_thrust * beyond_hover - weight * DOWN, max_thrust)


def action_axes(view: hjb_racer.View, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the (N, 3) horizontal x and y axes of the actions, in the world."""
    gate = view.gates[view.next_gate]
    is_flat = np.abs(gate["normal"][:, 2:]) > 0.999
    heading = np.where(is_flat, np.cross(DOWN, gate["across"]), gate["normal"] * [1, 1, 0])
    heading = heading / length(heading)
    left = np.cross(heading, DOWN)
    if kind == "heading":
        return left, heading

    is_first = view.next_gate == view.courses["first"]
    last_centre = view.gates[view.next_gate - 1]["centre"]
    leg = gate["centre"] - np.where(is_first[:, None], view.courses["pad"], last_centre)
    along = leg * [1, 1, 0] + 0.5 * heading
    ahead = np.where(length(along) > 0.001, along / length(along).clip(min=0.001), heading)
    mirror = np.where(np.sum(leg * left, axis=1, keepdims=True) < 0.2, 1, -1)
    return mirror * np.cross(ahead, DOWN), ahead


def attitude_loop(states: np.ndarray, thrust: np.ndarray, max_thrust: float) -> hjb_racer.Command:
    """Return the body rates and throttle that chase (N, 3) world thrusts, given in newtons."""
    w = states["quat"][:, :1]
    axis = states["quat"][:, 1:]
    body_thrust = thrust + 2 * np.cross(axis, np.cross(axis, thrust) - w * thrust)
    sideways = length(body_thrust[:, :2])
    lift = -body_thrust[:, 2:]

    tilt_error = np.arctan2(sideways, lift)
    wanted = 10 * tilt_error * np.cross(body_thrust, DOWN) / sideways.clip(min=1e-6)
    present = states["rates"] * [1, 1, 0]
    change = wanted - present
    rates = present + change * 4 / length(change).clip(min=4)

    is_at_rest = length(states["vel"]) < 0.001
    rates = np.where(is_at_rest, 0, rates)
    lift = np.where(is_at_rest, length(thrust), lift)
    return hjb_racer.Command(rates=rates, throttle=(lift[:, 0] / max_thrust).clip(0.1, 1))


def length(vectors: np.ndarray) -> np.ndarray:
    """Return the lengths of N vectors, with shape (N, 1)."""
    return np.linalg.norm(vectors, axis=1, keepdims=True)


if __name__ == "__main__":
    for row in hjb_racer.evaluate([OnnxPolicy(), "lookahead"], races=50):
        print(f"{row['policy']}: {row['time_s_mean']:.2f} s, {row['clean']} of 50 clean")
