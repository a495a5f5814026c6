import json
from dataclasses import replace

import click
import msgspec
import numpy as np
import pytest
import torch

import cli
from offline.sim.link import LocalLink
from offline.sim.races import run_races
from offline.training.adaptation import safety
from offline.training.adaptation.safety import Candidate, Estimate, Problem
from offline.training.adaptation.stage import Adaptation, adapt
from offline.training.run_folder import locked
from policies.catalog import find_checkpoint, load_controller
from policies.checkpoint import Checkpoint, load_checkpoint
from policies.drone import Drone
from tracks.base.errors import InputError, RacerError

HEAVY = Drone(mass=1.38)


@pytest.fixture(scope="module")
def heavy(record):
    return record(HEAVY).path


@pytest.fixture
def few_drones(monkeypatch):
    """Train on fewer drones, and check less often and on fewer races."""
    pathwise = replace(safety.SETTINGS.pathwise, drones=32)
    settings = replace(safety.SETTINGS, drones=32, horizon=64, minibatch=512, pathwise=pathwise)
    monkeypatch.setattr(safety, "SETTINGS", settings)
    monkeypatch.setattr(safety, "_CHECKS", 2)
    monkeypatch.setattr(safety, "_CHECK_RACES", 64)
    monkeypatch.setattr(safety, "_MOST_RACES", 160)  # So many can still show a risk of 2 %.


@pytest.mark.parametrize(
    "drone",
    [Drone(mass=1.4), Drone(mass=0.7), Drone(mass=1.2, drag_scale=3, wind=(3, -5, 1))],
    ids=["heavy", "light", "stormy"],
)
def test_far_off_nominal_cautious_is_clean_and_recovery_still_finishes(soccer, drone):
    low = replace(soccer, ceiling_z=soccer.gates[0].position[2] - 1)
    assert run_races(load_controller("cautious"), [low], 8, drone=drone).clean.all()
    assert run_races(
        load_controller("lookahead"), [soccer], 8, drone=drone, recovery=True
    ).finished.all()


def test_a_policy_that_crashes_on_the_true_drone_is_made_safe_on_it(
    heavy, soccer, tmp_path, few_drones
):
    result = adapt([heavy], Adaptation(tmp_path, risk=0.05, iterations=10))
    before, after = (
        run_races(load_controller(policy), [soccer], 200, drone=HEAVY).clean.mean()
        for policy in ("lookahead-Soccer_Field_Easy", result["checkpoint"])
    )
    assert before < 0.2
    assert after >= 0.95
    assert result["risk_before"] == pytest.approx(1 - before, abs=0.1)
    header = load_checkpoint(tmp_path / "adapt.npz").header
    assert "adapt RECORDS --seed 0 --track Soccer_Field_Easy --policy best" in header.command
    with pytest.raises(InputError, match="exists"):
        adapt([heavy], Adaptation(tmp_path))


def test_the_starting_checkpoints_drone_stays_the_model(record, tmp_path, few_drones):
    model = Drone(mass=2, thrust_scale=2, drag_scale=2, inertia=(0.0134, 0.0161, 0.0286))
    header, arrays = find_checkpoint("lookahead")
    start = tmp_path / "start.npz"
    Checkpoint(msgspec.structs.replace(header, drone=model), arrays).save(start)
    options = Adaptation(tmp_path, str(start), risk=0.05, iterations=1)
    result = adapt([record(model, str(start)).path], options)
    assert result["model"]["simulator_error"] < 0.1
    assert load_checkpoint(tmp_path / "adapt.npz").header.drone == model


def test_a_risk_that_is_not_met_exits_with_1_and_gives_no_checkpoint(
    heavy, hjb_racer, tmp_path, few_drones
):
    header, arrays = find_checkpoint("lookahead")
    Checkpoint(header, {name: 0 * array for name, array in arrays.items()}).save(tmp_path / "0.npz")
    options = ("--policy", "0.npz", "--iterations", 1, "--risk", "2%", "--json")
    done = hjb_racer("adapt", heavy, "--out", "run", *options)
    result = json.loads(done.stdout)
    assert (done.returncode, result["met"], result["checkpoint"]) == (1, False, None)
    assert "under a risk of 2 %" in done.stderr
    assert [path.name for path in (tmp_path / "run").glob("*.npz")] == ["over-risk-1.npz"]


def test_if_the_fastest_snapshots_prove_risky_the_safest_is_tried(soccer, monkeypatch):
    fast = [Candidate({"risk": 0.009}, Estimate(512, 3, 9.0, 1), n) for n in range(5)]
    slow = Candidate({"risk": 0.0}, Estimate(512, 0, 9.5, 1), 5)
    monkeypatch.setattr(
        Problem,
        "estimate",
        lambda _, arrays, n, rng: Estimate(n, round(n * arrays["risk"]), 9.0, 1),
    )
    assert Problem(soccer, None, 0.01).choose([*fast, slow], None).iterations == 5
    assert Problem(soccer, None, 1.0).choose([*fast, slow], None).iterations == 0


def test_a_race_full_of_crashes_fits_the_same_drones_clean_one(record, tmp_path, few_drones):
    light = Drone(mass=0.5)
    paths = [record(light, "lookahead", delay_ticks=1).path, record(light).path]
    assert adapt(paths, Adaptation(tmp_path, iterations=1))["model"]["model_error"] < 1


def test_a_network_that_only_hovers_is_unsafe_in_every_race(sprint):
    arrays = {name: 0 * array for name, array in find_checkpoint("lookahead").arrays.items()}
    estimate = Problem(sprint, LocalLink, 0.01).estimate(arrays, 8, np.random.default_rng(0))
    assert estimate == Estimate(8, 8, np.inf, 1.0)


def test_a_folder_that_another_run_uses_is_refused(heavy, tmp_path):
    with locked(tmp_path), pytest.raises(InputError, match="Another run is using"):
        adapt([heavy], Adaptation(tmp_path))


def test_it_takes_one_thread_by_default(heavy, tmp_path, monkeypatch):
    def count_threads(*_):
        raise SystemExit(torch.get_num_threads())

    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr("offline.training.adaptation.stage.fit", count_threads)
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        with pytest.raises(SystemExit, match="1"):
            adapt([heavy], Adaptation(tmp_path))
    finally:
        torch.set_num_threads(before)


def test_no_unsafe_race_in_n_bounds_the_risk_by_about_3_over_n():
    assert Estimate(3000, 0, 9.0, 1).risk_bound == pytest.approx(0.001, rel=0.01)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace('"version": 1', '"version": 2', 1), "version 2, not 1. Upgrade"),
        (lambda text: text.replace('"version": 1', '"version": 0', 1), "version 0, not 1"),
        (lambda text: "\n".join(text.split("\n")[:200]), "Too little flight"),
        (lambda text: text.split("\n")[0], "too little flight"),
        (lambda text: text.replace("[0.12, 0.14, 0.25]", "null"), "not a race that a drone flew"),
        (lambda text: text.replace("\n0.4200,", "\n9,"), "out of order"),
        (lambda text: text.replace("\n0.4200,", "\n#REF!,"), "#REF!"),
        (lambda text: text.replace("\n0.4200,", "\nnan,"), "not a finite number"),
        (lambda text: text.replace("t,x,y", "t,y,x"), "columns"),
        (lambda text: "HEADER Level level_Soccer_Field_Easy", "not a flight record"),
    ],
)
def test_a_record_that_cannot_serve_is_refused_before_any_work(heavy, tmp_path, edit, message):
    (tmp_path / "edited.csv").write_text(edit(heavy.read_text()))
    with pytest.raises(InputError, match=message):
        adapt([tmp_path / "edited.csv"], Adaptation(tmp_path / "run"))
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("other", [Drone(), Drone(mass=1.15, wind=(4, 0, 0))])
def test_records_of_two_drones_are_refused(heavy, record, tmp_path, other):
    with pytest.raises(InputError, match="do not fit one drone"):
        adapt([heavy, record(other).path], Adaptation(tmp_path, iterations=1))


def test_options_that_cannot_be_served_are_refused(heavy, tmp_path):
    with pytest.raises(InputError, match="Give --policy best"):
        adapt([heavy], Adaptation(tmp_path, "pd"))
    with pytest.raises(RacerError, match="cannot be shown"):
        adapt([heavy], Adaptation(tmp_path, risk=0))
    with pytest.raises(click.BadParameter, match=r"0\.01 or 1%"):
        cli.adapt.make_context("adapt", [str(heavy), "--out", "run", "--risk", "1"])
