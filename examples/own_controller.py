"""A controller with memory that commands body rates, and keeps its camera on the next gate.

Run it, or: hjb-racer race --policy examples/own_controller.py:Gazer
"""

import numpy as np
from scipy.spatial.transform import Rotation

import hjb_racer


class Gazer:
    """Fly along each gate's axis at 5 m/s, with an integral term that makes up for a wind."""

    def reset(self) -> None:
        """Forget the last race."""
        self.integral = 0.0
        self.last_s = 0.0

    def command(self, view: hjb_racer.View) -> hjb_racer.Command:
        """Return body rates and a throttle for every drone in the view."""
        gate = view.gates[view.next_gate]
        to_gate = gate["centre"] - view.states["pos"]
        aim = to_gate + gate["normal"] * (1 - 0.5 * np.linalg.norm(to_gate, axis=1, keepdims=True))
        error = 5 * aim / np.linalg.norm(aim, axis=1, keepdims=True) - view.states["vel"]
        self.integral = np.clip(self.integral + error * (view.time_s - self.last_s), -2, 2)
        self.last_s = view.time_s
        acc = np.clip(4 * error + 0.5 * self.integral, -5, 5)
        thrust = view.drone.mass * acc - [0, 0, view.drone.weight]

        # In body axes, turn the thrust axis toward that thrust, and the nose toward the aim.
        to_body = Rotation.from_quat(view.states["quat"], scalar_first=True).inv()
        forward, right, down = to_body.apply(thrust).T
        ahead, aside, _ = to_body.apply(aim).T
        roll = 8 * np.arctan2(right, -down)
        pitch = -8 * np.arctan2(forward, -down)
        yaw = np.clip(2 * np.arctan2(aside, ahead), -1, 1)
        rates = np.column_stack([roll, pitch, yaw]).clip(-3, 3)
        if view.time_s < 0.25:  # The pad holds the drone level, so it first climbs off that.
            return hjb_racer.Command(rates=np.zeros_like(rates), throttle=1.0)
        return hjb_racer.Command(rates=rates, throttle=-down / view.drone.max_thrust)


if __name__ == "__main__":
    row = hjb_racer.evaluate(Gazer(), races=50)
    print(f"{row['policy']}: {row['time_s_mean']:.2f} s, {row['clean']} of 50 clean")
