"""The cameras, against a pinhole worked out by hand."""

import cv2
import numpy as np
import pytest

from racer.adrl.structs import Quaternion
from racer.adrl.wire import RefusedError

ON_FRAME = (120, 197)
ON_GROUND = (239, 160)
ON_SKY = (0, 0)


@pytest.fixture
def facing(adrl):
    """The first gate's face is 4 m east of the camera, whose focal length is 160 pixels."""
    adrl.place((0, 0.65, -1), yaw=90)
    return adrl


def frame_columns(adrl):
    on_face = np.flatnonzero(np.abs(adrl.image(1, as_floats=True)[115, 160:] - 4) < 1e-3)
    return on_face.min(), on_face.max()


def test_a_gate_is_where_a_pinhole_would_see_it_at_any_field_of_view(facing):
    edges = np.array([0.8, 1.067]) / 4
    assert frame_columns(facing) == pytest.approx(160 * edges, abs=1.5)
    facing.call("simSetCameraFov", "fpv_cam", 60, "")
    assert frame_columns(facing) == pytest.approx(160 * 3**0.5 * edges, abs=1.5)
    info = facing.call("simGetCameraInfo", "fpv_cam", "")
    assert (info["fov"], info["proj_mat"]["matrix"][0][1]) == pytest.approx((60, 3**0.5))
    assert list(info["pose"]["position"].values()) == pytest.approx([0, 0.9, -1], abs=1e-6)


def test_a_png_holds_the_same_blue_green_and_red(facing):
    colour = facing.image(0)
    png = facing.call("simGetImage", "fpv_cam", 0, "")
    assert (cv2.imdecode(np.frombuffer(png, np.uint8), 1) == colour).all()
    assert colour.shape == (240, 320, 3)
    assert colour[ON_SKY][0] > colour[ON_SKY][2]


def test_the_other_image_types_describe_the_same_surface(facing):
    assert facing.image(2, True)[ON_FRAME] == pytest.approx(np.hypot(4, 4 * 37.5 / 160), abs=0.01)
    assert facing.image(3, True)[ON_FRAME] == pytest.approx(4 / 100)
    assert facing.image(4, True)[ON_FRAME] == pytest.approx(160 * 0.25 / 4 / 320)
    normals = facing.image(6)
    assert normals[ON_FRAME] == pytest.approx([127, 0, 127], abs=1)
    assert normals[ON_GROUND] == pytest.approx([255, 127, 127], abs=1)


def test_a_camera_that_is_pitched_down_sees_the_floor(facing):
    down = Quaternion(0.5**0.5, 0, -(0.5**0.5), 0)
    facing.call("simSetCameraOrientation", "fpv_cam", down, "")
    for camera in ("fpv_cam", "bottom_center"):
        assert facing.image(1, True, camera) == pytest.approx(np.full((240, 320), 1.5), abs=1e-3)


def test_segmentation_ids_show_in_the_images(facing):
    before = facing.image(5)
    assert len({tuple(before[pixel]) for pixel in (ON_FRAME, ON_GROUND, ON_SKY)}) == 3
    assert facing.call("simSetSegmentationObjectID", r"[\w]*", 0, True)
    assert not facing.image(5).any()
    assert facing.call("simSetSegmentationObjectID", "gate00", 42, False)
    assert not facing.call("simSetSegmentationObjectID", "Gate.*", 7, False)
    ids = [facing.call("simGetSegmentationObjectID", f"Gate0{n}") for n in range(3)]
    assert ids == [42, 0, -1]
    is_first_gate = np.abs(facing.image(1, True) - 4.1) < 0.11
    is_first_gate[170:] = False  # The ground there is as near.
    assert (facing.image(5).any(axis=2) == is_first_gate).all()
    assert (facing.image(7)[..., 0] == 42 * is_first_gate).all()


def test_one_call_gets_a_bounded_number_of_pixels(start):
    adrl = start(
        settings={"CameraDefaults": {"CaptureSettings": [{"Width": 3840, "Height": 2160}]}}
    )
    request = {"camera_name": "0", "image_type": 0, "pixels_as_float": True, "compress": False}
    with pytest.raises(RefusedError, match="pixels"):
        adrl.call("simGetImages", [request] * 2, "")
