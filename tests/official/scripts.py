"""What users do with the official clients. It runs in their environment: scripts.py NAME PORT."""

import json
import sys
import time

import airsim
import airsimdroneracinglab as adrl

PORT = int(sys.argv[2])


class Client(adrl.MultirotorClient):
    """`simStartRace` opens a second client with no arguments, which must reach the mock too."""

    def __init__(self):
        super().__init__(port=PORT, timeout_value=120)


def baseline():
    client = Client()
    client.simLoadLevel("Soccer_Field_Easy")
    client.race_tier = 1
    client.client.call("simStartRace", 1)  # the racer below is the opponent itself
    racer = adrl.BaselineRacer(client, viz_traj=False)
    racer.level_name = "Soccer_Field_Easy"
    racer.initialize_drone()
    racer.get_ground_truth_gate_poses()
    racer.takeoff_with_moveOnSpline(1.0)
    racer.fly_through_all_gates_at_once_with_moveOnSpline().join()
    return client.simGetLastGatePassed("drone_2")


def host():
    client = Client()
    client.simLoadLevel("Soccer_Field_Easy")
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
    client.moveByAngleRatesThrottleAsync(0.1, 0.2, 0.0, 0.7, 30)
    began = client.getMultirotorState().timestamp
    while (state := client.getMultirotorState()).timestamp - began < 0.5e9:
        time.sleep(0.01)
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
