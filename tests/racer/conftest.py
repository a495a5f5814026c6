import asyncio
from contextlib import closing, contextmanager

import numpy as np
import pytest

from policies.control.aids import Mode
from policies.state import at_rest
from racer.link import Reading
from racer.loop import Step
from racer.record import RecordWriter
from racer.referee import SCORE


@pytest.fixture
def once():
    """On a mock in lockstep, call an action as soon as a condition holds."""

    async def wait_and_act(condition, action):
        while not condition():
            await asyncio.sleep(0.01)
        action()

    return lambda mock, condition, action: mock.start(wait_and_act(condition, action))


@pytest.fixture
def sprint_step():
    """A step of a drone that flies east along `sprint` at 10 m/s, a metre a step."""

    def step(number, mode="policy", per_step_m=1.0):
        states = at_rest(np.array([[0, number * per_step_m, -1]]))
        states["vel"] = (0, 10, 0)
        scores = np.zeros(1, SCORE)
        scores["next_gate"] = scores["passed"] = (states["pos"][0, 1] > [5, 12]).sum()
        reading = Reading(number * per_step_m / 10, states, np.array([False]))
        modes = np.array([Mode[mode.upper()]])
        return Step(reading, scores, modes, np.zeros((1, 3)), np.zeros((1, 4)))

    return step


@pytest.fixture
def write_record(sprint, sprint_step, tmp_path):
    """Record such steps in the given modes. Without a result, the record is a cut one."""

    def write(modes, result=None, track=sprint, per_step_m=1.0):
        with closing(RecordWriter(tmp_path / "runs", track, "own.py:Own", "drone_1")) as record:
            for number, mode in enumerate(modes):
                record.add(sprint_step(number, mode, per_step_m))
            if result:
                record.finish(result)
        return record.path

    return write


@pytest.fixture
def disk_room():
    """Within the block, no file of this process can grow beyond so many bytes."""
    resource = pytest.importorskip("resource")

    @contextmanager
    def limited(size):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return limited
