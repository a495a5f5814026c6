"""Every example runs as its docstring says, in a folder of the user's."""

import json
from dataclasses import replace

import pytest

from tests.programs import EXAMPLES
from tracks.files import save_track


@pytest.fixture
def four_gates(soccer, tmp_path):
    """A track file with the first third of Soccer Field, which takes fewer steps to learn."""
    path = tmp_path / "four-gates.json"
    save_track(replace(soccer, name="four gates", gates=soccer.gates[:4]), path)
    return path


def test_the_own_policy_races(example):
    assert [line.split(", ")[1] for line in example("own_policy.py")] == ["50 of 50 clean"] * 2


def test_stable_baselines_learns(example, four_gates):
    lines = example("stable_baselines.py", 250_000, four_gates)
    returns = [float(line.split()[-1]) for line in lines]
    assert returns[0] < 1 < 5 < returns[-1]  # A whole race is worth about 7.


def test_a_saved_agent_does_as_well_in_evaluate_and_race_as_in_the_environment(
    example, hjb_racer, four_gates
):
    there, here = (line.split() for line in example("own_agent.py", 400_000, four_gates))
    assert int(there[3]) >= 40
    assert int(here[3]) == pytest.approx(int(there[3]), abs=6)
    assert float(here[1]) == pytest.approx(float(there[1]), rel=0.02)
    saved = f"{EXAMPLES / 'own_agent.py'}:Saved"
    raced = hjb_racer("race", "--policy", saved, "--track", four_gates, "--lockstep", "--json")
    assert json.loads(raced.stdout)["gates_passed"] == 4


def test_the_mpc_is_clean_on_two_drones_and_two_evaluations_with_one_seed_agree(example):
    first, again, lighter = example("mpc.py")
    assert first == again != lighter
    assert first.endswith("10 of 10 clean")
    assert lighter.endswith("10 of 10 clean")


def test_the_ablation_gives_a_command_for_each_run(example):
    lines = example("ablation.py", "1")
    assert [line.split(":")[0] for line in lines[::2]] == ["graze 0.0", "graze -0.35"]
    assert all("--config runs/ablation/graze=" in line for line in lines[1::2])


def test_the_environment_runs_under_wrappers(example):
    episodes, _, picture = example("environment.py")
    assert int(episodes.split()[0]) >= 16 * 3
    assert picture.endswith("(320, 960, 3)")


def test_a_crash_is_explained_and_shown(example, tmp_path):
    assert "races: frame at gate" in example("why_it_crashed.py")[0]
    assert (tmp_path / "runs" / "why" / "report.1.mp4").stat().st_size > 10_000
