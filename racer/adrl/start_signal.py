"""Notice the moment at which another client starts a race."""

import math

from racer.adrl.scene import Scene
from racer.adrl.status import LAST_GATE_CALL
from racer.adrl.structs import NO_GATE_YET
from racer.adrl.wire import Connection

_POLL_S = 0.002
_SAME_DRAW_M = 0.01


def wait_for_start(connection: Connection, scene: Scene, vehicle: str, gate: str) -> None:
    """Return once a race starts. That is up to a person, so there is no deadline.

    "No gate yet" stays after a race that passed none, so only a change to it marks a start. The
    −1 in between lasts one frame and may be missed, but each start also draws new noise on the
    pose of `gate`.
    """

    def says_no_gate_yet() -> bool:
        return bool(connection.call(LAST_GATE_CALL, vehicle) == NO_GATE_YET)

    if says_no_gate_yet():
        old_noise = scene.pose_noise(gate)
        while says_no_gate_yet():
            noise = scene.pose_noise(gate)
            old_noise = old_noise or noise
            if noise and old_noise and math.dist(noise, old_noise) > _SAME_DRAW_M:
                break
            connection.clock.sleep(_POLL_S)
    while not says_no_gate_yet():
        connection.clock.sleep(_POLL_S)
