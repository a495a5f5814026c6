import json
from contextlib import ExitStack, closing

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import hjb_racer
from racer.adrl.structs import Pose, Quaternion, Vector
from racer.adrl.wire import Connection


class Script(Connection):
    """A connection to a mock in lockstep, with what the tests ask of it most often."""

    def __init__(self, sim):
        super().__init__(sim.endpoint)
        self.notes = sim.notes
        self.wait = self.clock.sleep

    def call(self, method, *args):
        return super().call(method, *args, deadline_s=120)

    def vector(self, key="position", name=""):
        return list(self.call("simGetGroundTruthKinematics", name)[key].values())

    def roll_pitch_yaw_deg(self):
        attitude = Rotation.from_quat(self.vector("orientation"), scalar_first=True)
        return attitude.as_euler("ZYX", degrees=True)[::-1]

    def place(self, position, roll=0, pitch=0, yaw=0):
        """Pause, and put the first drone there. The angles are in degrees."""
        attitude = Rotation.from_euler("ZYX", (yaw, pitch, roll), degrees=True)
        pose = Pose(Vector.of(position), Quaternion.of(attitude.as_quat(scalar_first=True)))
        self.call("simPause", True)
        self.call("simSetVehiclePose", pose, True, "")

    def image(self, image_type, as_floats=False, camera="fpv_cam", name=""):
        request = {"camera_name": camera, "image_type": image_type, "compress": False}
        [reply] = self.call("simGetImages", [request | {"pixels_as_float": as_floats}], name)
        shape = (reply["height"], reply["width"])
        if as_floats:
            return np.reshape(reply["image_data_float"], shape)
        return np.frombuffer(reply["image_data_uint8"], np.uint8).reshape(*shape, 3)


@pytest.fixture
def start(sprint, tmp_path):
    """Start a mock in lockstep and connect to it. `settings` is the content of a settings.json."""
    with ExitStack() as stack:

        def start(track=sprint, settings=None, **options):
            if settings is not None:
                options["settings"] = tmp_path / "settings.json"
                options["settings"].write_text(json.dumps(settings))
            sim = stack.enter_context(hjb_racer.mock(track, lockstep=True, **options))
            return stack.enter_context(closing(Script(sim)))

        yield start


@pytest.fixture
def adrl(start, tmp_path):
    """The track `sprint`, with the first drone under API control at the origin."""
    script = start(logs=tmp_path)
    script.call("enableApiControl", True, "")
    return script
