import errno
import json

import numpy as np
import pytest

from offline.hjb.problem import Problem, grid
from offline.paper import experiments, reproduce, tables
from offline.sim.races import run_races
from offline.training.run_folder import locked
from policies.catalog import load_controller
from policies.line_follower import LineFollower
from policies.observations.line import FEATURES
from racer.referee import SCORE
from racer.results import Ending, Results
from tracks.base.errors import InputError, RacerError


@pytest.mark.parametrize("name", ["hjb", "sl", "hjb-rl"])
def test_the_papers_policies_take_gates_of_any_size(soccer, name):
    tracks = experiments.with_random_openings(soccer, 200, seed=0)
    assert run_races(load_controller(name), tracks, 1).clean.mean() >= 0.95


def test_wins_by_hand():
    ours, other = np.array([1, 2, np.inf, 1, np.inf]), np.array([1.5, 1, 1, np.inf, np.inf])
    row = tables.wins({"hjb-rl": ours, "sl": other, "hjb": other, "rl": other})[0]
    figures = [row[key] for key in ("hjb-rl wins", "other wins", "lead (s)", "neither passes")]
    assert figures == ["50.0 %", "50.0 %", "0.500", "20.0 %"]


def test_a_race_that_forfeits_gates_has_no_part_in_the_mean_time():
    scores = np.zeros(3, SCORE)
    scores["next_gate"] = 12
    scores["passed"] = [12, 12, 2]
    scores["gate_s"] = [10, 12, 4.2]
    results = Results(scores, np.full(3, 12), np.ones((3, 8)), np.full(3, Ending.FINISHED))
    [row] = tables.whole_races({"sl": results})
    assert (row["finished"], row["every gate"], row["time (s)"]) == ("3/3", "2", "11.00 ± 1.00")


def test_recovery_flies_none_of_the_papers_races(sprint):
    hovering = LineFollower(np.zeros(len(FEATURES)))
    assert not experiments.races(hovering, [sprint], 0).results.finished.any()


def test_a_folder_is_refused_if_it_is_in_use_or_holds_other_files(tmp_path):
    with locked(tmp_path), pytest.raises(InputError, match="Another run is using"):
        reproduce.reproduce(tmp_path, False, 0)
    (tmp_path / "table-1.csv").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        reproduce.reproduce(tmp_path, False, 0)


def test_only_a_first_crossing_counts():
    starts = np.array([[0, -3, 0, 0, 5, 0], [4, -1, 0, 0, 15, 0]], float)
    times, _ = experiments.through_one_gate(load_controller("lookahead"), starts, 0)
    assert np.isfinite(times).tolist() == [True, False]


def test_reproduce_writes_every_table_and_figure_after_a_full_disk(
    hjb_racer, tmp_path, monkeypatch
):
    def fill_the_disk(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(reproduce, "Problem", lambda: Problem(grid(0.3)))
    monkeypatch.setattr(reproduce, "_SIZED_RACES", 2)
    monkeypatch.setattr(reproduce, "_STARTS", 50)
    with monkeypatch.context() as patch:
        patch.setattr("matplotlib.figure.Figure.savefig", fill_the_disk)
        with pytest.raises(RacerError, match=r"figure-5\.png: No space"):
            reproduce.reproduce(tmp_path / "paper", False, 0)
    with pytest.raises(InputError, match="was begun as"):
        reproduce.reproduce(tmp_path / "paper", False, 1)

    result = json.loads(hjb_racer("reproduce", "--out", "paper", "--json").stdout)
    assert [row["policy"] for row in result["table-3"]] == ["hjb-rl", "sl", "hjb", "rl", "spline"]
    kinds = [path.suffix for path in (tmp_path / "paper").glob("[!.]*")]
    assert sorted(kinds) == [".csv"] * 4 + [".md"] + [".png"] * 5
    assert hjb_racer("reproduce", "--out", "paper").returncode == 2
