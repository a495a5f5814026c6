"""Two ranks under torchrun, on loopback."""

import gc
import json
import multiprocessing
import os
import sys
from pathlib import Path
from subprocess import CompletedProcess

import numpy as np
import pytest
import torch

from offline.training.rl.networks import Layers
from offline.training.rl.optimiser import MuonAdam
from policies.checkpoint import load_checkpoint
from tests.small_training import SMALL_QUICK, as_options

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")

TRAIN = """
import os, sys, torch, cli
from offline.training.rl import policy_gradient
from offline.training.rl import reinforcement

iterate, reinforcement._SAVE_EVERY_S = policy_gradient.Trainer.iterate, 0

def watched(trainer):
    if trainer.iteration == 2 and os.environ["RANK"] == os.environ.get("DOOMED"):
        os.kill(os.getpid(), 9)
    report = iterate(trainer)
    mine = {"weights": trainer.actor.state_dict(), "obs": torch.tensor(trainer.env.observe())}
    torch.save(mine, f"rank-{os.environ['RANK']}-after-{trainer.iteration}.pt")
    return report

policy_gradient.Trainer.iterate = watched
cli.cli(standalone_mode=False)
"""
DESCEND = """
import torch
from offline.training.rl import ranks
from offline.training.rl.optimiser import MuonAdam
from offline.training.rl.networks import Layers

with ranks.joined():
    torch.manual_seed(0)
    network, inputs = Layers(4, 16, 1), torch.randn(2, 32, 4)
    MuonAdam(network, shared=True).step((network(inputs[ranks.rank()]) - 1).square().mean(), 0.1)
    torch.save(network.state_dict(), f"rank-{ranks.rank()}.pt")
"""
PRELOADED = ["hjb_racer.commands.train", "offline.training.rl.lookahead", "torch.distributed.run"]


def launch(folder, args, variables):
    """Become torchrun in that folder, with ranks that are forked from this process."""
    from torch.distributed import run

    gc.freeze()  # Otherwise the first collection in each rank copies most of the memory.
    os.chdir(folder)
    os.environ.update(variables, GLOO_SOCKET_IFNAME="lo")
    with Path("stdout.txt").open("w") as stdout:
        os.dup2(stdout.fileno(), sys.stdout.fileno())
    options = ["--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", "2"]
    run.main([*options, "--start-method", "fork", "--run-path", "script.py", *args])


def torchrun(folder, script, *args, **variables):
    """Run a script on two ranks. A fork server imports once what would take each one seconds."""
    folder.mkdir(exist_ok=True)
    (folder / "script.py").write_text(script)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    launcher = context.Process(target=launch, args=(folder, args, variables))
    launcher.start()
    launcher.join(200)
    if launcher.is_alive():
        launcher.terminate()
        pytest.fail("The ranks hang.")
    return CompletedProcess(args, launcher.exitcode, (folder / "stdout.txt").read_text())


def test_two_ranks_take_the_step_that_one_would_on_all_their_data(tmp_path):
    assert torchrun(tmp_path, DESCEND).returncode == 0
    torch.manual_seed(0)
    network, inputs = Layers(4, 16, 1), torch.randn(2, 32, 4)
    MuonAdam(network).step((network(inputs) - 1).square().mean(), 0.1)
    for rank in (0, 1):
        shared = torch.load(tmp_path / f"rank-{rank}.pt")
        torch.testing.assert_close(shared, network.state_dict(), atol=1e-4, rtol=0)


def test_ranks_keep_the_same_weights_and_a_killed_one_resumes_to_the_unbroken_result(tmp_path):
    args = ("train", "quick", "--iterations", "4", "--out", "run", "--resume", "--json")
    args += as_options(SMALL_QUICK)
    unbroken, broken = tmp_path / "unbroken", tmp_path / "broken"
    assert json.loads(torchrun(unbroken, TRAIN, *args).stdout) == {"checkpoint": "run/quick.npz"}
    first, second = (torch.load(unbroken / f"rank-{rank}-after-4.pt") for rank in (0, 1))
    torch.testing.assert_close(first["weights"], second["weights"], atol=0, rtol=0)
    assert not torch.equal(first["obs"], second["obs"])

    assert torchrun(broken, TRAIN, *args, DOOMED="1").returncode != 0
    (broken / "rank-1-after-1.pt").unlink()
    assert torchrun(broken, TRAIN, *args).returncode == 0
    assert not (broken / "rank-1-after-1.pt").exists()  # so it did not begin again
    resumed = torch.load(broken / "rank-1-after-4.pt")
    torch.testing.assert_close(resumed, second, atol=0, rtol=0)
    np.testing.assert_equal(
        *(load_checkpoint(f / "run/quick.npz").arrays for f in (unbroken, broken))
    )
