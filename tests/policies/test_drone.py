import json
import math
from dataclasses import replace

import numpy as np
import pytest

from policies.drone import Drone, load_drone
from tracks.base.errors import InputError


def from_file(folder, **fields):
    (folder / "drone.json").write_text(json.dumps(fields))
    return load_drone(folder / "drone.json")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"wind": 4}, "wind"),
        ({"wind": [4, 0]}, "wind"),
        ({"wind": [0, math.nan, 0]}, r"wind\[1\]"),
        ({"wind": [51, 0, 0]}, r"wind\[0\]"),
        ({"mass": math.nan}, "mass"),
        ({"mass": "heavy"}, "mass"),
        ({"mass": None}, "mass"),
        ({"mass": 0.01}, "mass"),
        ({"mass": 2}, "cannot lift"),
        ({"thrust_scale": math.inf}, "thrust_scale"),
        ({"drag_scale": -1}, "drag_scale"),
    ],
)
def test_every_way_in_refuses_the_same_values(tmp_path, fields, cause):
    with pytest.raises(InputError, match=cause):
        Drone(**fields)
    with pytest.raises(InputError, match=cause):
        replace(Drone(), **fields)
    with pytest.raises(InputError, match=f"not a valid drone file: .*{cause}"):
        from_file(tmp_path, **fields)


def test_arrays_and_float32_give_the_drone_of_the_file(tmp_path):
    drone = replace(Drone(mass=np.float32(1.25)), wind=np.array([4, 0, 0], "f4"))
    assert {drone} == {from_file(tmp_path, mass=1.25, wind=[4, 0, 0])}
    assert {type(number) for number in (drone.mass, *drone.wind)} == {float}


def test_a_misspelt_key_is_not_passed_over(tmp_path):
    with pytest.raises(InputError, match="weight"):
        from_file(tmp_path, weight=1.2)
