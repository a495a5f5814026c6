"""What a run leaves to be looked at: TensorBoard curves, and a picture of the result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from offline.run_folder import Run
from offline.sim.link import LocalLink
from offline.training import ranks
from policies.checkpoint import load_checkpoint
from racer.loop import fly
from racer.report.pictures import lap_picture
from tracks.courses import pack
from tracks.files import load_track
from tracks.jit import Array


@contextmanager
def curves(run: Run, first_iteration: int) -> Iterator[Callable[[dict[str, float], int], None]]:
    """Yields `plot(figures, iteration)`. A resumed run replaces the points from there on."""
    if ranks.mine() > 0:
        yield lambda figures, iteration: None
        return
    with SummaryWriter(run.out / "curves" / run.stage, purge_step=first_iteration + 1) as writer:

        def plot(figures: dict[str, float], iteration: int) -> None:
            for name, figure in figures.items():
                writer.add_scalar(name, figure, iteration)

        yield plot


def draw_result(run: Run) -> None:
    """One race on the run's track, or on Soccer Field."""
    track, rows = run.track or load_track(), list[Array]()
    link, policy = LocalLink(pack([track]), run.rng()), load_checkpoint(run.checkpoint).policy()
    result = fly(link, policy, watch=lambda step: rows.append(step.reading.states)).summary(0)
    outcome = f"{result['time_s']:.2f} s" if result["finished"] else "unfinished"
    title = (
        f"{run.stage} on {track.name}: {outcome}, {result['policy_share']:.0%} flown by the policy"
    )
    states = np.concatenate(rows)
    picture = lap_picture(track, title, states["pos"], np.linalg.norm(states["vel"], axis=1))
    picture.savefig(run.checkpoint.with_suffix(".png"))
