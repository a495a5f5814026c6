from dataclasses import replace

import numpy as np
import pytest

from policies.catalog import resolve
from policies.controller import View
from policies.observations.gate_sequence import observe
from policies.state import on_pads
from tracks.courses import pack
from tracks.track import upright

SPECIALIST = "lookahead-Soccer_Field_Easy"


@pytest.mark.parametrize(
    ("change", "chosen"),
    [
        ({}, SPECIALIST),
        ({"position": (0.09, 2, 2.02)}, SPECIALIST),
        ({"position": (0.11, 2, 2.02)}, "lookahead"),
        ({"orientation_wxyz": upright(np.tan(np.radians(4.9)), 1)}, SPECIALIST),
        ({"orientation_wxyz": upright(np.tan(np.radians(5.1)), 1)}, "lookahead"),
        ({"width": 3.2}, SPECIALIST),
        ({"height": 1.5}, "lookahead"),
    ],
)
def test_training_starts_from_the_specialist_only_if_the_gates_match(soccer, change, chosen):
    gates = (replace(soccer.gates[0], **change), *soccer.gates[1:])
    assert resolve("best", replace(soccer, name="mine", gates=gates)) == chosen


def test_training_starts_from_the_general_network_with_a_gate_fewer_and_other_names_stand(soccer):
    assert resolve("best", replace(soccer, gates=soccer.gates[:-1])) == "lookahead"
    assert resolve("sl", soccer) == "sl"


def test_lookahead_sees_the_same_wherever_and_whichever_way_the_track_stands(soccer):
    def seen(turn, shift):
        gates, courses, _ = pack([soccer])
        courses["yaw"] += turn
        states = on_pads(courses)
        states["vel"] = (1, 5, -1)
        matrix = np.array(
            [[np.cos(turn), np.sin(turn), 0], [-np.sin(turn), np.cos(turn), 0], [0, 0, 1]]
        )
        for table, fields in ((gates, "centre across normal down heading"), (states, "pos vel")):
            for field in fields.split():
                table[field] = table[field] @ matrix
        gates["centre"] += shift
        states["pos"] += shift
        courses["floor"] += shift
        return observe(View(states, gates, courses, np.zeros(1, np.int32)))

    np.testing.assert_allclose(seen(2.0, 30), seen(0, 0), atol=1e-4)
