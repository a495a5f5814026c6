"""The stage table, and the drone that every stage trains for."""

import subprocess
import sys
from dataclasses import dataclass, fields, replace
from pathlib import Path
from pkgutil import resolve_name

import pytest
import torch

from offline.sim.races import run_races
from offline.training.options import TrainOptions
from offline.training.runner import train
from offline.training.search.optimisers import OPTIMISERS
from offline.training.search.stage import POLICY_GRADIENT
from offline.training.stages import METHODS, STAGES, Stage
from policies.catalog import load_controller
from policies.checkpoint import load_checkpoint
from policies.drone import ADRL_DRONE, Drone
from policies.observations.catalog import LINE
from tests.small_training import SMALL_LOOKAHEAD, SMALL_QUICK
from tracks.base.errors import InputError

NIMBLE = Drone(mass=0.75, thrust_to_weight=4)
WEAK = Drone(mass=2, thrust_to_weight=1.2, radius=0.35)


@dataclass(frozen=True)
class Scaling:
    factor: float = 0.25


@dataclass(frozen=True)
class GentleConfig:
    scaling: Scaling


GENTLE = GentleConfig(Scaling())


def scale_gains(run, config, start):
    arrays = {name: config.scaling.factor * gain for name, gain in start.arrays.items()}
    checkpoint = run.provenance.checkpoint("switching", LINE, arrays, {}, complete=True)
    checkpoint.save(run.files.checkpoint)


def test_a_new_stage_is_one_entry_and_its_function(tmp_path, monkeypatch):
    stage = Stage(
        function=f"{__name__}:scale_gains", config=f"{__name__}:GENTLE", starts_from="bang-bang"
    )
    monkeypatch.setitem(STAGES, "gentle", stage)
    options = TrainOptions("gentle", tmp_path, 3, drone=NIMBLE, changes={"scaling.factor": 0.5})
    header, arrays = load_checkpoint(train(options))
    assert (header.stage, header.drone) == ("gentle", NIMBLE)
    assert header.command == "hjb-racer train gentle --seed 3 --drone FILE --set scaling.factor=0.5"
    assert arrays["push"] == 0.5 * load_checkpoint(tmp_path / "bang-bang.npz").arrays["push"]
    with pytest.raises(InputError, match="gentle takes no --grid, which is for hjb"):
        train(TrainOptions("gentle", tmp_path, grid=2))


def test_the_table_imports_nothing_heavy():
    script = "import sys, offline.training.stages; print(*sys.modules)"
    root = Path(__file__).parents[3]
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True).split()
    assert not {"numpy", "numba", "torch"} & set(loaded)


def test_all_that_the_table_names_exists():
    for stage in STAGES.values():
        names = (stage.function, stage.config, stage.config_for, stage.check, stage.is_complete)
        for name in filter(None, names):
            resolve_name(name)
        assert stage.starts_from in (None, *STAGES)
        assert stage.options <= {field.name for field in fields(TrainOptions)}
    assert set(METHODS) == {*OPTIMISERS, POLICY_GRADIENT}


def test_an_unknown_stage_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Unknown stage 'ppo'\. Give one of hjb, sl"):
        train(TrainOptions("ppo", tmp_path))


def test_quick_learns_a_nimble_drone_and_the_checkpoint_knows_it(soccer, tmp_path):
    policy = load_controller(train(TrainOptions("quick", tmp_path, drone=NIMBLE, iterations=300)))
    assert policy.drone == NIMBLE
    results = run_races(policy, [soccer], 200, drone=NIMBLE)
    assert results.clean.mean() >= 0.95
    # ADRL's drone needs 8.04 s at the very least, and this one 5.07 s.
    assert 5.07 < results.time_s[results.clean].mean() < 7


def test_every_stage_trains_a_drone_that_can_barely_hover(sprint, tmp_path):
    train(TrainOptions("hjb", tmp_path, drone=WEAK, grid=0.4))
    train(TrainOptions("bang-bang", tmp_path, drone=WEAK))
    smaller = {"lookahead": SMALL_LOOKAHEAD, "quick": SMALL_QUICK}
    for name, stage in STAGES.items():
        if "iterations" in stage.options:
            track = sprint if name in ("quick", "pd") else None
            options = TrainOptions(name, tmp_path, track=track, drone=WEAK, iterations=1)
            train(replace(options, changes=smaller.get(name, {})))
    assert all(load_controller(tmp_path / f"{name}.npz").drone == WEAK for name in STAGES)
    assert run_races(load_controller(tmp_path / "hjb.npz"), [sprint], 8).complete.all()


def test_init_keeps_its_drone_unless_another_is_given(sprint, tmp_path):
    options = TrainOptions("pd", tmp_path / "first", track=sprint, drone=NIMBLE, iterations=1)
    options = replace(options, init=str(train(options)))
    kept = train(replace(options, out=tmp_path / "kept", drone=None))
    changed = train(replace(options, out=tmp_path / "changed", drone=ADRL_DRONE))
    assert [load_controller(path).drone for path in (kept, changed)] == [NIMBLE, ADRL_DRONE]


@pytest.mark.parametrize("other", [None, WEAK])
def test_what_the_folder_holds_for_another_drone_is_refused(tmp_path, other, blank_pictures):
    table = TrainOptions("hjb", tmp_path, drone=NIMBLE, grid=0.2, resume=True)
    network = TrainOptions("rl", tmp_path, drone=NIMBLE, iterations=1, resume=True)
    for options, file in ((table, "hjb.npz"), (network, "rl.resume")):
        train(options)
        with pytest.raises(InputError, match=f"{file} is for another drone"):
            train(replace(options, drone=other))
    with pytest.raises(InputError, match=r"hjb\.npz is for another drone"):
        train(TrainOptions("hjb-rl", tmp_path, drone=other))


def test_a_resume_state_that_names_no_drone_is_for_adrls(tmp_path, blank_pictures):
    options = TrainOptions("rl", tmp_path, iterations=2, resume=True)
    train(replace(options, minutes=1e-9))
    state = torch.load(tmp_path / "rl.resume")
    for key in ("drone", "gates", "layout"):
        del state[key]
    torch.save(state, tmp_path / "rl.resume")
    assert load_checkpoint(train(options)).header.complete


def test_a_drone_too_wide_for_the_tables_gate_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"radius of 0\.9 m cannot pass"):
        train(TrainOptions("hjb", tmp_path / "run", drone=Drone(radius=0.9)))
    assert not (tmp_path / "run").exists()
