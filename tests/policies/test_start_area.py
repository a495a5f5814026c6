from dataclasses import replace

import numpy as np
import pytest

from offline.mock.start_box import with_start_box
from offline.sim.link import LocalLink
from policies.catalog import load_controller
from policies.control.aids import Mode
from racer.loop import fly
from tracks.courses import pack

PADS = np.array([(0.75, -2, 2.719), (-0.75, -2, 2.719)])
POLICIES = ["lookahead-Soccer_Field_Easy", "lookahead", "pd", "hjb-rl"]


def link_with_walls(track, races):
    link = LocalLink(pack([track] * races), np.random.default_rng(0))
    both = pack([track, track])
    both.rows["pad"] = PADS
    rows = link.courses.rows.copy()
    rows["count"] += 1
    link.sim.courses = with_start_box(both)._replace(rows=rows)
    return link


@pytest.mark.parametrize("name", POLICIES)
@pytest.mark.parametrize("ceiling_z", [None, 0.6])
def test_the_stop_keeps_a_metre_from_both_pads_and_touches_nothing(soccer, name, ceiling_z):
    track = replace(soccer, ceiling_z=ceiling_z)
    stopping = []

    def watch(step):
        is_stopping = step.modes == Mode.STOP
        assert not step.reading.touched[is_stopping].any()
        stopping.extend(step.reading.states["pos"][is_stopping])

    link = LocalLink(pack([track] * 50), np.random.default_rng(0))
    fly(link, load_controller(name), stop=True, watch=watch)
    assert np.linalg.norm(np.array(stopping)[:, None] - PADS, axis=2).min() > 1


@pytest.mark.parametrize("name", POLICIES)
def test_recovery_climbs_out_of_a_start_box_and_the_stop_clears_its_walls(soccer, name):
    def watch(step):
        assert not step.reading.touched[step.modes == Mode.STOP].any()

    results = fly(link_with_walls(soccer, 50), load_controller(name), stop=True, watch=watch)
    assert results.complete.all()
    assert 1 <= results.scores["collisions"].mean() < 1.3


def test_a_take_off_under_a_low_ceiling_ends_below_it(soccer):
    link = LocalLink(pack([replace(soccer, ceiling_z=0.6)] * 10), np.random.default_rng(0))
    assert fly(link, load_controller("sl"), takeoff_height_m=5).clean.all()
