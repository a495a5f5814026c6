from contextlib import closing

import numpy as np
import pytest

from offline.sim.conditions import NOMINAL
from offline.sim.link import LocalLink
from policies.catalog import load_controller
from policies.control.attitude import rate_gains
from racer.loop import fly
from racer.record import RecordWriter, parse_record
from tracks.courses import pack


@pytest.fixture(scope="session")
def record(tmp_path_factory, soccer):
    """Race a drone in this process, and read its record back."""

    def race(drone, policy="cautious", delay_ticks=2, limit_s=60):
        link = LocalLink(pack([soccer]), np.random.default_rng(0), drone, NOMINAL)
        link.sim.set("delay", delay_ticks)
        folder = tmp_path_factory.mktemp("records")
        controller = load_controller(policy)
        gains = rate_gains(controller.drone)
        with closing(RecordWriter(folder, soccer, policy, "drone_1", gains)) as writer:
            fly(link, controller, limit_s=limit_s, watch=writer.add)
        return parse_record(writer.path, writer.path.read_text())

    return race
