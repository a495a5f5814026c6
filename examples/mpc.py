"""A sampling model-predictive controller, which plans anew at every decision.

Run it, or: hjb-racer race --policy examples/mpc.py:Mpc
"""

import numpy as np

import hjb_racer

HORIZON = 8
SAMPLES = 48
PLAN_STEP_S = 0.1
SPEED_M_S = 6.0


class Mpc:
    """Choose accelerations for a point mass, so that it flies along the next gate's axis."""

    period = 2  # It decides at every second control step.

    def reset(self) -> None:
        """Forget the last plan, and begin the random draws anew, so that races repeat."""
        self.plan = None
        self.rng = np.random.default_rng(0)

    def command(self, view: hjb_racer.View) -> hjb_racer.Command:
        """Try changes to each drone's plan, blend the best, and fly the first acceleration."""
        drone = view.drone
        if view.step == 0:
            self.plan = np.zeros((HORIZON, len(view.states), 3))
        spare = 0.9 * (drone.max_thrust - drone.weight) / drone.mass
        noise = self.rng.normal(0, 1, (HORIZON, SAMPLES, 1, 3)).cumsum(axis=0)
        trials = np.clip(self.plan[:, None] + 0.8 * noise, -spare, spare)
        costs = cost_of(view, trials)
        weights = np.exp((costs.min(axis=0) - costs) / 2)
        self.plan = np.einsum("sn,hsnk->hnk", weights / weights.sum(axis=0), trials)

        thrust = drone.mass * self.plan[0] - [0, 0, drone.weight]
        # The plan moves on by the time for which this command stands.
        self.plan[:-1] += np.diff(self.plan, axis=0) * view.step_s / PLAN_STEP_S
        return hjb_racer.Command(thrust=thrust)


def cost_of(view: hjb_racer.View, trials: np.ndarray) -> np.ndarray:
    """Return the (samples, drones) costs of (horizon, samples, drones, 3) accelerations."""
    gate = view.gates[view.next_gate]
    vel = view.states["vel"] + PLAN_STEP_S * trials.cumsum(axis=0)
    offset = view.states["pos"] + PLAN_STEP_S * vel.cumsum(axis=0) - gate["centre"]
    along = np.sum(offset * gate["normal"], axis=-1, keepdims=True)
    off_axis = offset - along * gate["normal"]
    aim = gate["normal"] * (1 + 0.4 * np.abs(along)) - off_axis
    wanted = SPEED_M_S * aim / np.linalg.norm(aim, axis=-1, keepdims=True)
    return np.sum((vel - wanted) ** 2 + 0.01 * trials**2, axis=(0, -1))


if __name__ == "__main__":
    mpc = Mpc()
    for drone in (None, None, hjb_racer.Drone(mass=0.6)):
        row = hjb_racer.evaluate(mpc, races=10, drone=drone)
        print(f"{row['time_s_mean']:.3f} s, {row['clean']} of 10 clean")
