"""The HJB value function as a safety filter, which takes over only when a crash is coming."""

import numpy as np

import hjb_racer

GRAVITY = np.array([0, 0, 9.81])


class Reckless:
    """Fly at 10 m/s toward a point behind the next gate, with no thought for the bends."""

    def thrust(self, view: hjb_racer.View) -> np.ndarray:
        gate = view.gates[view.next_gate]
        to_aim = gate["centre"] + 1.5 * gate["normal"] - view.states["pos"]
        velocity = 10 * to_aim / np.linalg.norm(to_aim, axis=1, keepdims=True)
        thrust = 1.5 * (velocity - view.states["vel"]) - GRAVITY
        level = np.linalg.norm(thrust[:, :2], axis=1, keepdims=True)
        thrust[:, :2] *= 11 / np.maximum(level, 11)
        return thrust


class Filtered:
    """Let a policy fly, unless its thrust would soon make the value too high.

    The value is the time to the gate plus the cost of arriving badly. So the limit is the time
    that the way takes at 10 m/s, and half a second more.
    """

    def __init__(self, policy):
        self.policy = policy
        self.hjb = hjb_racer.solve_hjb(grid=0.75)
        self.took_over = []

    def thrust(self, view: hjb_racer.View) -> np.ndarray:
        wanted = self.policy.thrust(view)
        motion = np.hstack([view.states["vel"], wanted / view.drone["mass"] + GRAVITY])
        soon_s = self.hjb.value(view) + 0.2 * (self.hjb.gradient(view) * motion).sum(axis=1)
        to_gate = view.gates[view.next_gate]["centre"] - view.states["pos"]
        is_unsafe = soon_s > np.linalg.norm(to_gate, axis=1) / 10 + 0.5
        self.took_over.extend(is_unsafe[~view.overruled])
        return np.where(is_unsafe[:, None], self.hjb.thrust(view), wanted)


if __name__ == "__main__":
    filtered = Filtered(Reckless())
    for policy in (Reckless(), filtered):
        row = hjb_racer.evaluate(policy, races=100)
        print(f"{row['policy']}: {row['clean']} of 100 clean")
    print(f"The filter flew {np.mean(filtered.took_over):.0%} of the steps.")
