"""`evaluate` names the failures that these controllers are built to have, and records them."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hjb_racer as api
from offline.evaluation import batches
from policies.entrant import Entrant
from racer import traces
from racer.record import parse_record
from tracks.generator import random_tracks

RADIUS_M = 0.3
GATES = [api.Gate((0, east, -3), heading_deg=90) for east in (6, 14, 22)]
HALL = api.Track("hall", api.Start((0, 0, 0), 90), GATES, floor_z=0.5, ceiling_z=-8)
LINED_UP = (0, 3, -3)
FINISH = (0, 30, -3)


class Waypoints:
    """Fly from point to point at 3 m/s, and hover at the last."""

    def __init__(self, *points):
        self.points = np.array(points, float)

    def reset(self):
        self.reached = 0

    def offset(self, view):
        return 0

    def command(self, view):
        index = self.reached + np.zeros(len(view.states), int)
        error = self.points[index] + self.offset(view) - view.states["pos"]
        distance = np.linalg.norm(error, axis=1, keepdims=True)
        self.reached = np.minimum(index + (distance[:, 0] < 0.3), len(self.points) - 1)
        velocity = error * 3 / distance.clip(min=1.5)
        acc = (4 * (velocity - view.states["vel"])).clip(-5, 5)
        return api.Command(view.drone.mass * acc - [0, 0, view.drone.weight])


class Gambler(Waypoints):
    """Fly some of the races into the first gate's top bar, by draws that never repeat."""

    def __init__(self):
        super().__init__(LINED_UP, FINISH)
        self.rng = np.random.default_rng(0)

    def warm_up(self, view):
        count = len(view.states)
        is_doomed = np.arange(count) % 10 == 9
        self.up_m = 0.8 * is_doomed + self.rng.uniform(0, 0.1, count)

    def offset(self, view):
        return np.outer(self.up_m, [0, 0, -1])


class Repeater(Gambler):
    def warm_up(self, view):
        self.rng = np.random.default_rng(0)
        super().warm_up(view)


def evaluate(folder, *args, **options):
    row = api.evaluate(*args, out=folder, **options)
    return row, pd.read_csv(row["csv"])


def read_record(path):
    return parse_record(path, path.read_text())


def check_contacts_are_recorded(folder, table):
    """Each record shows its line's start, and its first contact within a step of the line's."""
    for race in table.dropna(subset="record").itertuples():
        record = read_record(folder / race.record)
        assert record.columns("x", "y", "z")[0] == pytest.approx(
            [race.start_x, race.start_y, race.start_z], abs=0.001
        )
        hit = record.columns("touched").argmax()
        assert -0.001 <= record.columns("t")[hit] - race.failure_time_s <= 0.022
        step = record.columns("t", "x", "y", "z", "vx", "vy", "vz")[hit - 1]
        place = step[1:4] + step[4:] * (race.failure_time_s - step[0])
        assert place == pytest.approx([race.failure_x, race.failure_y, race.failure_z], abs=0.01)
        assert record.result["collisions"] == record.columns("collisions")[-1] == race.collisions
        assert record.result["ending"] == race.ending


@pytest.mark.parametrize(
    ("points", "cause", "gate", "heading_for", "place"),
    [
        ([LINED_UP, (0, 9, -3), (0, 10, 4)], "floor", 2, 2, {"z": 0.5 - RADIUS_M}),
        ([(0, 2, -12)], "ceiling", 1, 1, {"z": -8 + RADIUS_M}),
        # The top bar of gate 2, whose face is 0.1 m before its centre.
        ([LINED_UP, (0, 8, -3), (0, 10, -3.93), (0, 30, -3.93)], "frame", 2, 2, {"y": 13.6}),
        # Back into a post of the gate that it has passed.
        ([LINED_UP, (0, 9, -3), (0.93, 9, -3), (0.93, 0, -3)], "frame", 1, 2, {"y": 6.4}),
        # Round gate 1, and into a post of gate 2.
        ([(3, 4, -3), (3, 9, -3), (0.93, 10, -3), (0.93, 30, -3)], "frame", 2, 1, {"y": 13.6}),
        # Round gate 2, which is forfeited at gate 3, in the race's last step.
        (
            [LINED_UP, (0, 8, -3), (3, 12, -3), (3, 16, -3), (0, 18, -3), FINISH],
            "missed-gate",
            2,
            2,
            {"y": 22},
        ),
        # Round gate 1, through gate 2, and only then into the floor.
        ([(3, 4, -3), (3, 8, -3), (0, 10, -3), (0, 17, -3), (0, 18, 4)], "missed-gate", 1, 1, {}),
        ([LINED_UP, (0, 9, -3)], "stuck", 2, 2, {"y": 9}),
    ],
)
def test_a_race_counts_once_by_its_first_failure(tmp_path, points, cause, gate, heading_for, place):
    row, table = evaluate(tmp_path, Waypoints(*points), HALL, races=7)
    assert row["failures"] == [{"cause": cause, "gate": gate, "count": 7}]
    causes = table[["cause", "gate", "heading_for_gate"]].to_numpy().tolist()
    assert causes == [[cause, gate, heading_for]] * 7
    for axis, expected in place.items():
        assert table[f"failure_{axis}"].tolist() == pytest.approx([expected] * 7, abs=0.02)
    assert table["record"].notna().tolist() == [True] * 5 + [False] * 2
    if cause in ("frame", "floor", "ceiling"):
        check_contacts_are_recorded(tmp_path, table)


def test_the_time_limit_ends_a_race_that_is_going_well(tmp_path):
    controller = Waypoints(LINED_UP, FINISH)
    assert api.evaluate(controller, HALL, races=3)["failures"] == []
    row, table = evaluate(tmp_path, controller, HALL, races=3, time_limit=5)
    assert row["failures"] == [{"cause": "time-limit", "gate": 2, "count": 3}]
    assert table["failure_time_s"].tolist() == pytest.approx([5.01] * 3, abs=0.011)
    assert table["time_s"].isna().all()


def test_a_frame_that_is_used_again_is_named_by_the_nearest_pass():
    lap = [LINED_UP, (0, 24, -3), (3, 24, -3), (3, 2, -3)]
    controller = Waypoints(*lap, (0, 3, -3.93), (0, 30, -3.93))
    row = api.evaluate(controller, replace(HALL, laps=2), races=2)
    assert row["failures"] == [{"cause": "frame", "gate": 4, "count": 2}]


def test_a_drone_that_skims_the_floor_into_a_post_hit_the_post():
    """At the step after its bounce, it can be nearer to the floor than to the post."""

    class Skimmer:
        def thrust(self, view):
            pos = view.states["pos"]
            vel = view.states["vel"]
            acc = 30 * ([0.93, 0, -0.6] - pos) - 10 * vel
            acc[:, 1] = 3 * (view.time_s > 3)
            return acc.clip(-5, 5) - [0, 0, view.drone.weight]

    gate = api.Gate((0, 15, -1), heading_deg=90)
    track = api.Track("low", api.Start((0, 0, -0.56), 90), [gate], floor_z=-0.25)
    row = api.evaluate(Skimmer(), track, races=20)
    assert row["failures"] == [{"cause": "frame", "gate": 1, "count": 20}]


@pytest.mark.parametrize("options", [{}, {"recovery": True}, {"delay_ms": 40, "jitter_ms": 10}])
def test_random_tracks_add_up_and_out_changes_no_figure(tmp_path, options):
    options = {"random_tracks": 30, "races": 2, "conditions": "wide", **options}
    row, table = evaluate(tmp_path, "hjb-rl", **options)
    assert row.items() >= api.evaluate("hjb-rl", **options).items()
    assert json.loads(json.dumps(row)) == row

    counts = {(one["cause"], one["gate"]): one["count"] for one in row["failures"]}
    assert sum(counts.values()) == 60 - row["clean"] > 0
    assert list(counts.values()) == sorted(counts.values(), reverse=True)
    assert table.groupby(["cause", "gate"]).size().to_dict() == counts
    assert table["clean"].tolist() == table["cause"].isna().tolist()
    complete = table.query("ending == 'finished' and gates_missed == 0")
    assert complete["total_s"].mean() == pytest.approx(row["time_s_mean"], abs=0.001)

    tracks = random_tracks(30, 0)
    first_failures = table.dropna(subset="cause").head(5)
    assert [str(tmp_path / name) for name in first_failures["record"]] == row["records"]
    for race in first_failures.itertuples():
        recorded = read_record(tmp_path / race.record).header.track.to_track()
        assert recorded.name == race.track == tracks[(race.race - 1) // 2].name
        assert recorded.gates[-1].position == tracks[(race.race - 1) // 2].gates[-1].position
    check_contacts_are_recorded(tmp_path, table.query("cause in ('frame', 'floor', 'ceiling')"))


def test_races_keep_their_order_when_tracks_have_different_policies(tmp_path, monkeypatch):
    diver = Entrant("diver", api.load_policy(Waypoints((0, 2, -2), (0, 3, 9))).controller)
    sound = api.load_policy("lookahead")
    monkeypatch.setattr(batches, "prepare", lambda *_: [sound, diver, sound, diver])
    monkeypatch.setattr("hjb_racer.commands.evaluate._draw_tracks", lambda *_: [HALL] * 4)
    _, table = evaluate(tmp_path, "best", random_tracks=4, races=2)
    assert table["policy"].tolist() == (["lookahead"] * 2 + ["diver"] * 2) * 2
    assert table.dropna(subset="record")["race"].tolist() == [3, 4, 7, 8]
    check_contacts_are_recorded(tmp_path, table)


def test_the_conditions_are_those_that_were_flown(tmp_path):
    class FullThrottle:
        def command(self, view):
            return api.Command(rates=np.zeros((len(view.states), 3)), throttle=1.0)

    _, table = evaluate(tmp_path, FullThrottle(), HALL, races=50, conditions="wide")
    acc = api.Drone().max_thrust * table["thrust_scale"] - api.Drone().weight
    # This is a climb from rest against quadratic drag, for a mass of 1 kg.
    drag = api.Drone().drag[2] * table["drag_scale"]
    climb_s = np.arccosh(np.exp(drag * (8 - RADIUS_M))) / np.sqrt(acc * drag)
    lag_s = table["failure_time_s"] - climb_s - table["delay_ms"] / 1000
    assert lag_s.between(0, 0.025).all()
    assert np.ptp(lag_s) < 0.005
    drift = table[["failure_x", "failure_y"]].to_numpy() - table[["start_x", "start_y"]].to_numpy()
    assert np.corrcoef(drift.ravel(), table[["wind_x", "wind_y"]].to_numpy().ravel())[0, 1] > 0.9


def test_a_record_is_of_the_counted_race_though_the_controller_never_repeats(tmp_path):
    row, table = evaluate(tmp_path, Gambler(), HALL, races=60)
    assert table.dropna(subset="record")["race"].tolist() == [10, 20, 30, 40, 50]
    check_contacts_are_recorded(tmp_path, table)
    reported = api.report(row["records"], out=tmp_path / "report")
    assert [one["collisions"] for one in reported] == table["collisions"][9:50:10].tolist()


def test_failures_beyond_the_memory_are_flown_again_or_left_without_a_record(tmp_path, monkeypatch):
    whole, _ = evaluate(tmp_path / "whole", Repeater(), HALL, races=60, time_limit=12)
    monkeypatch.setattr(traces, "MAX_BYTES", 1_200_000)  # It holds the first 15 races.
    short, _ = evaluate(tmp_path / "short", Repeater(), HALL, races=60, time_limit=12)
    assert len(whole["records"]) == 5
    for paths in zip(whole["records"], short["records"], strict=True):
        np.testing.assert_array_equal(*(read_record(Path(path)).table for path in paths))

    with pytest.warns(UserWarning, match="does not fly the same way twice"):
        _, table = evaluate(tmp_path, Gambler(), HALL, races=60, time_limit=12)
    assert table.dropna(subset="record")["race"].tolist() == [10]
    check_contacts_are_recorded(tmp_path, table)


def test_rows_share_a_table_and_nothing_is_overwritten(tmp_path):
    policies = [Waypoints((0, 2, -12)), "sl"]
    first = api.evaluate(policies, HALL, races=2, out=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    second = api.evaluate(policies, HALL, races=2, out=tmp_path)
    assert all(path.read_bytes() == content for path, content in before.items())
    assert len(list(tmp_path.iterdir())) == 2 * len(before)
    assert first[0]["csv"] == first[1]["csv"] != second[0]["csv"]
    lines = pd.read_csv(second[0]["csv"])[["row", "policy", "race"]].to_numpy().tolist()
    assert lines == [[1, "Waypoints", 1], [1, "Waypoints", 2], [2, "sl", 1], [2, "sl", 2]]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("-2", "'-2"),
        ('a;"+1,=2', "a;'\"+1,'=2"),
        ("\t=1\n=2", r"\t=1\n=2"),
        ("Côte-d'Or, 門", "Côte-d'Or, 門"),
    ],
)
def test_a_name_never_becomes_a_formula(tmp_path, name, cell):
    entrant = replace(api.load_policy("sl"), name=name)
    row = api.evaluate(entrant, replace(HALL, name=name), races=1, out=tmp_path)
    with Path(row["csv"]).open(encoding="utf-8", newline="") as file:
        [line] = csv.DictReader(file)
    assert line["policy"] == line["track"] == cell


def test_a_bad_folder_or_time_limit_is_refused_before_flying(tmp_path):
    class Grounded:
        def thrust(self, view):
            pytest.fail("It flew.")

    file = tmp_path / "file"
    file.touch()
    for wrong, message in [
        ({"out": file}, "is a file"),
        ({"out": file / "folder"}, "Cannot write"),
        ({"out": 3}, "Give a path"),
        ({"time_limit": 0}, "time_limit must be"),
        ({"time_limit": float("nan")}, "time_limit must be"),
    ]:
        with pytest.raises(api.InputError, match=message):
            api.evaluate(Grounded(), **wrong)
