"""The sensors, against figures from tables and from geometry."""

import numpy as np
import pytest


def xyz(vector):
    return [vector["x_val"], vector["y_val"], vector["z_val"]]


def test_the_imu_feels_gravity_at_rest_and_nothing_in_free_fall(adrl):
    def felt():
        return xyz(adrl.call("getImuData", "", "")["linear_acceleration"])

    assert felt() == pytest.approx([0, 0, -9.80665])
    adrl.place((5, 0, -50), roll=90)
    assert felt() == pytest.approx([0, -9.80665, 0], abs=1e-5)
    adrl.call("simPause", False)
    adrl.wait(0.03)
    assert felt() == pytest.approx([0, 0, 0], abs=0.01)


def test_gps_turns_metres_into_degrees_finely_enough(adrl):
    home = adrl.call("getHomeGeoPoint", "")
    assert home == {"latitude": 47.641468, "longitude": -122.140165, "altitude": 122}
    adrl.place((0.1, 100, -30))
    fix = adrl.call("getGpsData", "", "")["gnss"]["geo_point"]
    # At this latitude a degree is 111.2 km northward and 75.1 km eastward.
    assert fix["latitude"] - home["latitude"] == pytest.approx(0.1 / 111_200, rel=0.003)
    assert fix["longitude"] - home["longitude"] == pytest.approx(100 / 75_100, rel=0.003)
    assert fix["altitude"] == 152
    assert adrl.call("getMultirotorState", "")["gps_location"] == fix


def test_the_air_at_1000_m_is_the_standard_atmospheres(adrl):
    adrl.place((0, 0, 122 - 1000))
    barometer = adrl.call("getBarometerData", "barometer", "")
    assert (barometer["altitude"], barometer["pressure"]) == pytest.approx((1000, 89876), rel=1e-4)
    air = adrl.call("simGetGroundTruthEnvironment", "")
    assert (air["temperature"], air["air_density"]) == pytest.approx((281.65, 1.1117), rel=1e-4)


def test_north_is_on_the_left_of_a_magnetometer_that_faces_east(adrl):
    adrl.place((0, 0, -1), yaw=90)
    forward, right, down = xyz(adrl.call("getMagnetometerData", "", "")["magnetic_field_body"])
    assert right < -2 * abs(forward)
    assert down > 0
    assert 0.25 < np.linalg.norm([forward, right, down]) < 0.65


@pytest.fixture
def ranging(start):
    level = {"NumberOfChannels": 1, "VerticalFOVUpper": 0, "PointsPerSecond": 36_000, "Range": 6}
    lidar = {"SensorType": 6, "Enabled": True, **level}
    sensors = {
        "ahead": {"SensorType": 5, "Enabled": True},
        "below": {"SensorType": 5, "Enabled": True, "Pitch": -90},
        "world": lidar,
        "own": lidar | {"DataFrame": "SensorLocalFrame"},
    }
    return start(settings={"Vehicles": {"drone": {"Sensors": sensors}}})


@pytest.mark.parametrize(
    ("north", "sensor", "metres"), [(0, "ahead", 40), (0.9, "ahead", 3.9), (0, "below", 1.5)]
)
def test_a_distance_sensor_sees_frames_and_the_floor_and_through_gates(
    ranging, north, sensor, metres
):
    ranging.place((north, 1, -1), yaw=90)
    assert ranging.call("getDistanceSensorData", sensor, "")["distance"] == pytest.approx(metres)


def test_a_level_lidar_sees_the_two_posts_of_a_gate(ranging):
    ranging.place((0, 1, -1), yaw=90)
    world, own = (
        np.reshape(ranging.call("getLidarData", name, "")["point_cloud"], (-1, 3))
        for name in ("world", "own")
    )
    sideways = np.abs(world[:, 0])
    assert (sideways.min(), sideways.max()) == pytest.approx((0.8, 1.067), abs=0.01)
    assert (world[:, 1].min(), world[:, 1].max()) == pytest.approx((4.9, 5.1), abs=0.04)
    assert own[:, 0] == pytest.approx(world[:, 1] - 1, abs=1e-4)
    assert own[:, 1] == pytest.approx(-world[:, 0], abs=1e-4)
    ranging.call("simSetSegmentationObjectID", "Gate00", 9, False)
    assert ranging.call("simGetLidarSegmentation", "world", "") == [9] * len(world)
