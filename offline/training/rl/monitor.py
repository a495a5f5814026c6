"""What a run leaves to be looked at: TensorBoard curves, and a picture of the result."""

import time
from pathlib import Path

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from offline.sim.link import LocalLink
from offline.training.run import Run
from policies.checkpoint import Checkpoint
from policies.control.supervisor import Aids
from racer.loop import Step, fly
from racer.report.pictures import lap_picture
from tracks.base.arrays import Array
from tracks.base.writing import claim_unused, explaining_write_errors, numbered, writing
from tracks.courses import pack
from tracks.files import load_track


class Curves:
    """A TensorBoard event file. A resumed run replaces the points after `first_iteration`.

    `SummaryWriter` writes from a thread of its own, which meets a full disk with a traceback.
    """

    def __init__(self, folder: Path, first_iteration: int) -> None:
        name = f"events.out.tfevents.{time.time_ns()}"
        self._path = claim_unused(numbered(folder / name))
        self._append(file_version="brain.Event:2")
        self._append(step=first_iteration + 1, session_log=SessionLog(status=SessionLog.START))

    def plot(self, figures: dict[str, float], iteration: int) -> None:
        """Add a point to the curve of each figure."""
        values = [Summary.Value(tag=name, simple_value=value) for name, value in figures.items()]
        self._append(step=iteration, summary=Summary(value=values))

    def _append(self, **fields: object) -> None:
        with explaining_write_errors(self._path), self._path.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())


def save_result(run: Run, checkpoint: Checkpoint) -> None:
    """Save the checkpoint that a run ends with, and a picture of one race without recovery."""
    track = run.options.track or load_track()
    rows: list[Array] = []
    next_gates: list[int] = []

    def keep(step: Step) -> None:
        rows.append(step.reading.states)
        next_gates.append(int(step.scores["next_gate"][0]))

    results = fly(
        LocalLink(pack([track]), run.rng(), run.drone),
        checkpoint.policy(),
        aids=Aids.TRANSIT,
        watch=keep,
    )
    race = results.summary(0)
    outcome = "{total_s:.2f} s" if results.complete[0] else "{gates_passed} of {gates_total} gates"
    caption = f"{outcome}, {{policy_share:.0%}} flown by the policy".format(**race)
    title = f"{run.options.stage} on {track.name}: {caption}"
    states = np.concatenate(rows)
    speed = np.linalg.norm(states["vel"], axis=1)
    picture = lap_picture(track, title, states["pos"], speed, next_gate=np.array(next_gates))
    with writing(run.files.picture, replace=True) as scratch:
        picture.savefig(scratch, metadata={"Title": title})
    # The checkpoint comes last, since it is what keeps the same command from running again.
    checkpoint.save(run.files.checkpoint, replace=True)
