"""What users do with the official clients. It runs in their environment: scripts.py NAME PORT."""

import inspect
import json
import sys
import threading
import time
from types import SimpleNamespace

import airsim
import airsimdroneracinglab as adrl
import msgpackrpc
import numpy as np

PORT = int(sys.argv[2])


class Client(adrl.MultirotorClient):
    """`simStartRace` opens a second client with no arguments, which must reach the mock too."""

    def __init__(self):
        super().__init__(port=PORT, timeout_value=120)


def wait(seconds):
    """Sleep by the simulator's clock, which may run fast."""
    client = Client()
    began = client.getMultirotorState().timestamp
    while client.getMultirotorState().timestamp - began < seconds * 1e9:
        time.sleep(0.01)


def opponent():
    """Let `simStartRace` fly its own racer, through random points of the gates."""
    np.random.seed(0)
    adrl.baseline.time = SimpleNamespace(sleep=wait)
    client = Client()
    client.simLoadLevel("Soccer_Field_Easy")
    client.simStartRace(1)
    for thread in set(threading.enumerate()) - {threading.main_thread()}:
        thread.join()
    for _ in range(60):
        if client.simGetLastGatePassed("drone_2") != 11:
            wait(1)
    return client.simGetLastGatePassed("drone_2")


POINT = adrl.Vector3r(1, 2, -3)
POSE = adrl.Pose(POINT)
ARGUMENTS = {
    **dict.fromkeys(("points", "points_start", "points_end", "positions"), (POINT, POINT)),
    **dict.fromkeys(("path", "waypoints", "velocity_constraints"), (POINT * 2,)),
    **dict.fromkeys(("object_name", "mesh_name"), "Gate10_21"),
    **dict.fromkeys(("message", "tags", "url"), "text"),
    **dict.fromkeys(("strings", "names"), ("text",)),
    **dict.fromkeys(("is_enabled", "is_paused", "enable", "ignore_collison"), False),
    **dict.fromkeys(("param", "object_id", "image_type"), 0),
    **dict.fromkeys(("duration", "timeout_sec", "seconds"), 0.05),
    "camera_name": "fpv_cam",
    "color_rgba": (1, 0, 0, 1),
    "fov_degrees": 60,
    "level_name": "Soccer_Field_Easy",
    "orientation": adrl.Quaternionr(),
    "pose": POSE,
    "poses": (POSE,),
    "requests": (adrl.ImageRequest("fpv_cam", adrl.ImageType.Scene),),
    "scale_vector": adrl.Vector3r(1, 1, 1),
    "tier": 2,
    "vehicle_name": "drone_1",
}
"""These are by the name of the parameter. Any other takes its default, or else 0.5."""


def every_method():
    """Call each public method from the same state, and return each one's error or None."""
    client = Client()
    client.race_tier = 1
    client.setTrajectoryTrackerGains()
    errors = {}
    for name, method in inspect.getmembers(client, inspect.ismethod):
        if name.startswith("_"):
            continue
        client.reset()
        client.simPause(False)
        client.enableApiControl()
        arguments = {
            key: ARGUMENTS.get(key, 0.5)
            for key, parameter in inspect.signature(method).parameters.items()
            if key in ARGUMENTS or parameter.default is parameter.empty
        }
        try:
            reply = method(**arguments)
            if name.endswith("Async"):
                reply.get()  # `join` would hide an error.
            errors[name] = None
        except msgpackrpc.error.RPCError as error:
            errors[name] = str(error)
    return errors


def signs():
    """Python's angles are about forward, left and up. These fly forward, right and nose left."""
    client = Client()
    client.enableApiControl()
    client.moveByRollPitchYawZAsync(0.1, 0.1, 0.2, -5, 3).join()
    state = client.getMultirotorState().kinematics_estimated
    return [state.position.x_val, state.position.y_val, state.orientation.z_val]


def host():
    client = Client()
    client.level_name = "Soccer_Field_Easy"
    print("loaded", flush=True)
    sys.stdin.readline()
    client.simStartRace(1)
    sys.stdin.readline()
    return {
        "last_gate": client.simGetLastGatePassed("drone_2"),
        "height": client.simGetVehiclePose("drone_2").position.z_val,
        "disqualified": [client.simIsRacerDisqualified(f"drone_{n}") for n in (1, 2)],
    }


def plain():
    client = airsim.MultirotorClient(port=PORT)
    client.confirmConnection()
    client.enableApiControl(True)
    client.armDisarm(True)
    client.takeoffAsync().join()
    height = -client.getMultirotorState().kinematics_estimated.position.z_val
    client.moveByAngleRatesThrottleAsync(0.01, 0.02, 0.0, 0.9, 300)
    wait(0.5)
    state = client.getMultirotorState()
    [raw] = client.simGetImages([airsim.ImageRequest("0", airsim.ImageType.Scene, False, False)])
    rates = state.kinematics_estimated.angular_velocity
    png = client.simGetImages([airsim.ImageRequest("0", airsim.ImageType.Scene)])[
        0
    ].image_data_uint8
    return [height, rates.x_val, rates.y_val, len(raw.image_data_uint8), png[1:4].decode()]


def same_actions():
    """Each thing that our client does, with the official one."""
    client, name = Client(), "drone_1"
    client.race_tier = 1
    client.ping()
    client.simLoadLevel("Soccer_Field_Easy")
    for gate in client.simListSceneObjects("Gate.*"):
        client.simGetObjectPose(gate)
        client.simGetObjectScaleInternal(gate)
    client.isApiControlEnabled(name)
    client.simIsRacerDisqualified(name)
    client.simPause(False)
    client.enableApiControl(name)
    client.arm(name)
    client.cancelLastTask(name)
    client.reset()
    client.simResetRace()
    client.getMultirotorState(name)
    client.simGetObjectPose(name)
    client.simGetVehiclePose(name)
    client.simGetCollisionInfo(name)
    for gains in ((0.12, 0.14, 0.25), (0.25, 0.25, 0.25)):
        axes = (adrl.PIDGains(kp, 0, 0) for kp in gains)
        client.setAngleRateControllerGains(adrl.AngleRateControllerGains(*axes), name)
    tracker = adrl.TrajectoryTrackerGains(kp_cross_track=5.0, kp_vel_cross_track=3.0)
    client.setTrajectoryTrackerGains(tracker, name)
    client.client.call("simStartRace", 1)  # simStartRace(1) would also fly the opponent
    client.simGetLastGatePassed(name)
    # It takes forward, left, up. This is 0.5 right side down, 0.25 nose up and 1 nose right.
    client.moveByAngleRatesThrottleAsync(0.5, -0.25, -1.0, 0.75, 0.05, name).join()
    client.moveOnSplineAsync(
        [adrl.Vector3r(1, 2, -3)],
        15.0,
        7.5,
        viz_traj=False,
        replan_from_lookahead=False,
        vehicle_name=name,
    )
    client.clearTrajectory(name)


print(json.dumps(globals()[sys.argv[1]]()))
