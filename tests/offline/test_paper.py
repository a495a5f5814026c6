import json

import numpy as np
import pytest

from offline.evaluation import run_races
from offline.paper import experiments, tables
from policies.catalog import load_policy


@pytest.mark.parametrize("name", ["hjb", "sl", "hjb-rl"])
def test_the_papers_policies_take_gates_of_any_size(soccer, name):
    tracks = experiments.with_random_openings(soccer, 200, seed=0)
    assert run_races(load_policy(name), tracks, 1).clean.mean() >= 0.95


def test_wins_by_hand():
    ours, other = np.array([1, 2, np.inf, 1, np.inf]), np.array([1.5, 1, 1, np.inf, np.inf])
    row = tables.wins({"hjb-rl": ours, "sl": other, "hjb": other, "rl": other})[0]
    figures = [row[key] for key in ("hjb-rl wins", "other wins", "lead (s)", "neither passes")]
    assert figures == ["50.0 %", "50.0 %", "0.500", "20.0 %"]


def test_only_a_first_crossing_counts():
    starts = np.array([[0, -3, 0, 0, 5, 0], [4, -1, 0, 0, 15, 0]], float)
    times, _ = experiments.through_one_gate(load_policy("lookahead"), starts, 0)
    assert np.isfinite(times).tolist() == [True, False]


def test_reproduce_writes_every_table_and_figure(hjb_racer, tmp_path):
    result = json.loads(hjb_racer("reproduce", "--out", "paper", "--json").stdout)
    assert [row["policy"] for row in result["table-3"]] == ["hjb-rl", "sl", "hjb", "rl", "spline"]
    kinds = [path.suffix for path in (tmp_path / "paper").iterdir()]
    assert sorted(kinds) == [".csv"] * 4 + [".md"] + [".png"] * 5
    assert hjb_racer("reproduce", "--out", "paper").returncode == 2
