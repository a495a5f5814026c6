"""The optimal lap as a flight record, so that it can stand beside real races."""

from contextlib import closing
from pathlib import Path
from typing import TypedDict

import numpy as np

from offline.optimum.solver import Lap, check_solvable, optimal_lap, warn_of_obstacles
from policies.control.aids import Mode
from policies.drone import Drone
from policies.state import STATE
from racer.link import Reading
from racer.loop import Step
from racer.record import RecordWriter
from racer.referee import SCORE
from racer.results import Results
from tracks.base.arrays import Array
from tracks.base.progress import progress_bar
from tracks.base.writing import check_writable
from tracks.plausibility import check_raceable
from tracks.track import Track

NAME = "optimum"


class OptimumResult(TypedDict):
    """What `optimum --json` prints: the lap's seconds, the track's name and the record's path."""

    time_s: float
    track: str
    record: str


def record_optimum(track: Track, drone: Drone, folder: Path) -> OptimumResult:
    """Solve for the drone's fastest lap of the track, and write it to `folder` as a record.

    A point mass has no body rates, so the record's are zero.
    """
    check_raceable(track, drone.radius)
    check_solvable(track)
    check_writable(folder)
    warn_of_obstacles([track])
    with progress_bar(NAME, len(track.passes), timed=False) as update:
        lap = optimal_lap(track, drone, update)
    states = _states(lap)
    scores = np.zeros(len(lap.times), SCORE)
    scores["next_gate"] = lap.next_gate
    scores["passed"] = lap.next_gate
    scores["gate_s"] = lap.time_s
    commands = np.outer(np.linalg.norm(lap.thrusts, axis=1), [0, 0, 0, 1 / drone.max_thrust])
    with closing(RecordWriter(folder, track, NAME, "point mass")) as record:
        for node, time_s in enumerate(lap.times):
            now = slice(node, node + 1)
            reading = Reading(time_s, states[now], np.array([False]))
            record.add(
                Step(reading, scores[now], np.array([Mode.POLICY]), lap.thrusts[now], commands[now])
            )
        steps = np.eye(1, len(Mode), Mode.POLICY, dtype=int)
        result = Results(scores[-1:], np.array([len(track.passes)]), steps, np.zeros(1)).summary(0)
        record.finish(result)
    assert result["time_s"] is not None  # The optimal lap always finishes.
    return OptimumResult(time_s=result["time_s"], track=track.name, record=str(record.path))


def _states(lap: Lap) -> Array:
    """Return the lap's `STATE`s, in which the attitude is the least tilt that gives the thrust."""
    states = np.zeros(len(lap.times), STATE)
    states["pos"] = lap.positions
    states["vel"] = lap.velocities
    x, y, z = lap.thrusts.T
    quats = np.column_stack([np.linalg.norm(lap.thrusts, axis=1) - z + 1e-9, y, -x, 0 * z])
    states["quat"] = quats / np.linalg.norm(quats, axis=1, keepdims=True)
    return states
