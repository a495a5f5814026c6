from dataclasses import replace

import numpy as np
import pytest

from offline.training.options import TrainOptions
from offline.training.rl import reinforcement
from offline.training.rl.policy_gradient import Trainer
from offline.training.runner import train
from policies.checkpoint import load_checkpoint
from tests.small_training import FEW_DRONES, SMALL_LOOKAHEAD, SMALL_QUICK
from tracks.base.errors import InputError, RacerError

pytestmark = pytest.mark.usefixtures("blank_pictures")


def die_at(monkeypatch, iteration, fate):
    """Save at every iteration, and meet `fate` before that one."""
    iterate = Trainer.iterate
    monkeypatch.setattr(reinforcement, "_SAVE_EVERY_S", 0)
    monkeypatch.setattr(
        Trainer,
        "iterate",
        lambda self: (self.iteration == iteration and fate(self)) or iterate(self),
    )


def kill(trainer):
    raise SystemExit


@pytest.mark.parametrize("stage", ["rl", "lookahead"])
def test_a_killed_run_resumes_to_the_unbroken_result(tmp_path, monkeypatch, sprint, stage):
    options = {"iterations": 3, "changes": FEW_DRONES}
    if stage == "lookahead":
        options |= {"track": sprint, "changes": SMALL_LOOKAHEAD}
    unbroken = load_checkpoint(train(TrainOptions(stage, tmp_path / "a", **options)))
    with monkeypatch.context() as patch:
        die_at(patch, 2, kill)
        with pytest.raises(SystemExit):
            train(TrainOptions(stage, tmp_path / "b", **options))
    assert not load_checkpoint(tmp_path / "b" / f"{stage}.npz").header.complete
    with pytest.raises(InputError, match="was begun as"):
        train(TrainOptions(stage, tmp_path / "b", seed=1, resume=True, **options))
    resumed = load_checkpoint(train(TrainOptions(stage, tmp_path / "b", resume=True, **options)))
    np.testing.assert_equal(resumed.arrays, unbroken.arrays)
    a, b = (reinforcement.torch.load(tmp_path / run / f"{stage}.resume") for run in "ab")
    for network in ("actor", "critic"):
        assert all((a[network][name] == b[network][name]).all() for name in a[network])


def test_resuming_refuses_an_edited_track_a_damaged_state_and_another_grid(tmp_path, sprint):
    run = TrainOptions(
        "quick", tmp_path, track=sprint, iterations=1, resume=True, changes=SMALL_QUICK
    )
    train(run)
    with pytest.raises(InputError, match="other gates"):
        train(replace(run, track=replace(sprint, gates=sprint.gates[:1])))
    (tmp_path / "quick.resume").write_bytes((tmp_path / "quick.resume").read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        train(run)
    train(TrainOptions("hjb", tmp_path, grid=0.2))
    with pytest.raises(InputError, match="was begun as"):
        train(TrainOptions("hjb", tmp_path, grid=0.3, resume=True))


def test_divergence_stops_and_keeps_the_last_good_checkpoint(tmp_path, monkeypatch):
    def poison(trainer):
        next(trainer.actor.parameters()).data[0, 0] = np.nan

    die_at(monkeypatch, 2, poison)
    with pytest.raises(RacerError, match="diverged"):
        train(TrainOptions("rl", tmp_path, iterations=5))
    assert load_checkpoint(tmp_path / "rl.npz").header.figures["iterations"] == 2


def test_a_grid_too_large_for_memory_is_refused_with_its_size(tmp_path):
    with pytest.raises(InputError, match=r"needs [\d,.]+ GB"):
        train(TrainOptions("hjb", tmp_path / "run", grid=20))
    assert not (tmp_path / "run").exists()
