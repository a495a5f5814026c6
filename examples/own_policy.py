"""A policy in one short class. Run it, or: hjb-racer race --policy examples/own_policy.py:Chaser"""

import numpy as np

import hjb_racer


class Chaser:
    """Fly at 5 m/s toward a point on the next gate's axis, a little ahead of the drone."""

    def thrust(self, view: hjb_racer.View) -> np.ndarray:
        gate, drone = view.gates[view.next_gate], view.states
        to_gate = gate["centre"] - drone["pos"]
        distance = np.linalg.norm(to_gate, axis=1, keepdims=True)
        aim = to_gate + gate["normal"] * (1 - 0.5 * distance)
        velocity = 5 * aim / np.linalg.norm(aim, axis=1, keepdims=True)
        return 2.5 * (velocity - drone["vel"]) + [0, 0, -9.81]  # newtons: north, east, down


if __name__ == "__main__":
    track = hjb_racer.load_track("Soccer_Field_Easy")
    for policy in (Chaser(), "best"):
        row = hjb_racer.evaluate(policy, track, races=50)
        print(f"{row['policy']}: {row['time_s_mean']:.2f} s, {row['clean']} of 50 clean")
