"""What a run leaves in its folder when it is cut short, killed, raced by another or out of room."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from msgspec.structs import replace as replace_fields
from PIL import Image
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from threadpoolctl import threadpool_info, threadpool_limits

from offline.training import runner
from offline.training.options import TrainOptions
from offline.training.rl.monitor import Curves, save_result
from offline.training.rl.policy_gradient import Trainer
from offline.training.rl.single_gate import SL
from offline.training.rl.validation import Validation, describe
from offline.training.run import Run
from offline.training.runner import train
from policies.catalog import SHIPPED, find_checkpoint
from policies.checkpoint import Checkpoint, load_checkpoint
from tests.small_training import SHORT_FLIGHTS, SMALL_LOOKAHEAD
from tracks.base.errors import InputError

ROOT = Path(__file__).parents[3]
AT_ONCE = 1e-9
HOLD = """
import sys, pathlib
from offline.training.run_folder import locked
with locked(pathlib.Path(sys.argv[1])):
    print("locked", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def out(tmp_path):
    """A folder that already has the HJB table."""
    find_checkpoint("hjb").save(tmp_path / "hjb.npz")
    return tmp_path


@pytest.fixture
def hovering():
    """A network that asks for a hover whatever it sees."""
    header, arrays = find_checkpoint("lookahead")
    return Checkpoint(header, {name: 0 * array for name, array in arrays.items()})


def test_a_stage_that_was_cut_short_is_finished_before_the_next_starts(
    out, monkeypatch, blank_pictures
):
    monkeypatch.setattr("offline.training.rl.single_gate.SL", SL.for_run(5))
    cut = load_checkpoint(train(TrainOptions("sl", out, minutes=AT_ONCE))).header
    assert (cut.complete, cut.figures["iterations"]) == (False, 1)
    train(TrainOptions("hjb-rl", out, iterations=1))
    finished = load_checkpoint(out / "sl.npz").header
    assert (finished.complete, finished.figures["iterations"]) == (True, 5)


def test_one_with_options_of_its_own_is_refused_even_if_only_its_count_shows_the_cut(out):
    header, arrays = load_checkpoint(train(TrainOptions("sl", out, iterations=7, minutes=AT_ONCE)))
    for complete in (False, True):
        stored = Checkpoint(replace_fields(header, complete=complete), arrays)
        stored.save(out / "sl.npz", replace=True)
        with pytest.raises(InputError, match=r"cut short.*train sl --seed 0 --iterations 7"):
            train(TrainOptions("hjb-rl", out, iterations=1))


def test_shipped_checkpoints_are_complete_and_are_used_as_they_are(out):
    assert all(find_checkpoint(name).header.complete for name in SHIPPED)
    (out / "sl.npz").write_bytes(SHIPPED["sl"].read_bytes())
    train(TrainOptions("hjb-rl", out, iterations=1))
    assert (out / "sl.npz").read_bytes() == SHIPPED["sl"].read_bytes()


def test_a_cut_run_is_noted_as_init_and_is_complete_once_resumed(tmp_path, sprint, blank_pictures):
    run = TrainOptions("lookahead", tmp_path, track=sprint, iterations=2, changes=SMALL_LOOKAHEAD)
    path = train(replace(run, minutes=AT_ONCE))
    with pytest.warns(UserWarning, match="cut short"):
        train(
            replace(run, out=tmp_path / "next", init=str(path), iterations=1, changes=SHORT_FLIGHTS)
        )
    assert load_checkpoint(train(replace(run, resume=True))).header.complete


def test_the_last_line_describes_the_saved_network(tmp_path, sprint, monkeypatch, caplog):
    caplog.set_level("INFO", "hjb_racer")
    iterate = Trainer.iterate

    def spoil(trainer):
        report = iterate(trainer)
        for weights in trainer.actor.parameters():
            weights.data.zero_()
        return report

    monkeypatch.setattr(Trainer, "iterate", spoil)
    run = TrainOptions("lookahead", tmp_path, track=sprint, iterations=1, changes=SMALL_LOOKAHEAD)
    saved = load_checkpoint(train(run))
    np.testing.assert_equal(saved.arrays, find_checkpoint("lookahead").arrays)
    said = "\n".join(caplog.messages)
    assert said.splitlines()[-1].startswith("Kept the network of iteration 0: 100.0% of races")
    assert f"{saved.header.figures['time_s']:.2f} s, 100% flown by the policy" in said
    assert "no race clean" not in said


def test_a_network_that_only_hovers_gets_no_time(hovering, sprint, tmp_path):
    assert describe(Validation([sprint] * 4, 1, 1).measure(hovering.policy())) == "no race clean"
    save_result(Run.begin(TrainOptions("quick", tmp_path, track=sprint)), hovering)
    with Image.open(tmp_path / "quick.png") as picture:
        assert picture.text["Title"] == "quick on sprint: 0 of 2 gates, 100% flown by the policy"


def test_a_second_run_is_refused_until_the_first_is_killed(tmp_path):
    command = [sys.executable, "-c", HOLD, tmp_path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as first:
        assert first.stdout.readline() == "locked\n"
        for stage in ("hjb", "sl", "quick", "pd", "bang-bang"):
            with pytest.raises(InputError, match="Another run is using"):
                train(TrainOptions(stage, tmp_path))
        first.kill()
    assert train(TrainOptions("bang-bang", tmp_path)).exists()


def test_the_folder_stays_locked_while_a_run_trains(tmp_path, monkeypatch):
    monkeypatch.setattr(Trainer, "iterate", lambda _: train(TrainOptions("bang-bang", tmp_path)))
    with pytest.raises(InputError, match="Another run is using"):
        train(TrainOptions("rl", tmp_path, iterations=1))


@pytest.mark.skipif(sys.platform == "win32", reason="a limit on file size stands for the full disk")
@pytest.mark.parametrize(
    ("stage", "size", "file"),
    [("rl", 100, "tfevents"), ("rl", 100_000, "rl.resume"), ("sl", 10_000, "sl.png")],
)
def test_a_full_disk_gives_one_line_and_does_not_block_the_retry(hjb_racer, out, stage, size, file):
    import resource

    run_stage = runner._run_stage
    room = resource.getrlimit(resource.RLIMIT_FSIZE)

    def limited(*args):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, room[1]))
        return run_stage(*args)

    train(TrainOptions(stage, out, iterations=1)).unlink()  # so that no kernel is left to be cached
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "_run_stage", limited)
        try:
            done = hjb_racer("train", stage, "--iterations", 1, "--out", out)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, room)
    last = done.stderr.splitlines()[-1]
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert file in last
    assert last.endswith("Make room on the disk, and try again.")
    assert load_checkpoint(train(TrainOptions(stage, out, iterations=1))).header.complete


def test_tensorboard_reads_the_curves_and_a_resumed_run_replaces_the_lost_points(tmp_path):
    first = Curves(tmp_path / "curves" / "rl", 0)
    for iteration in (1, 2, 3):
        first.plot({"clean": 0.25}, iteration)
    Curves(tmp_path / "curves" / "rl", 1).plot({"clean": 0.5}, 2)
    points = EventAccumulator(str(tmp_path / "curves" / "rl")).Reload().Tensors("clean")
    assert [(p.step, p.tensor_proto.float_val[0]) for p in points] == [(1, 0.25), (2, 0.5)]


@pytest.mark.parametrize(("asked", "threads"), [("", 1), ("2", 2)])
@pytest.mark.parametrize("options", [{"stage": "rl"}, {"stage": "pd", "method": "policy-gradient"}])
def test_training_takes_one_thread_unless_asked(tmp_path, monkeypatch, options, asked, threads):
    def count_threads(trainer):
        blas = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
        raise SystemExit((torch.get_num_threads(), max(blas, default=threads)))

    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    monkeypatch.setattr(Trainer, "iterate", count_threads)
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        with threadpool_limits(2, "blas"), pytest.raises(SystemExit) as stopped:
            train(TrainOptions(out=tmp_path, **options))
        assert stopped.value.code == (threads, threads)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)
