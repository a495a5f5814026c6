import inspect
import json
import os
import pydoc
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import msgspec
import numpy as np
import pytest

import cli
import hjb_racer as api
from policies.catalog import SHIPPED
from policies.checkpoint import load_checkpoint
from racer.summaries import RaceResult, ReportRow, SeriesResult
from tracks.files import BUILTIN

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_released_network_finishes_the_vector_environment():
    env = gym.make_vec("hjb_racer:HjbRacer-v0", 8)
    policy = api.load_policy(Path(__file__).parent / "data" / "v1" / "lookahead.npz").controller
    obs, _ = env.reset(seed=0)
    finishes = np.zeros(8)
    for _ in range(300):
        obs, _, _, _, info = env.step(policy.actions(obs) / 1.6)
        finishes += info.get("is_success", 0)
    assert finishes.tolist() == [1] * 8


def test_a_policy_file_may_be_named_policies_py(hjb_racer, tmp_path):
    shutil.copy(EXAMPLES / "own_policy.py", tmp_path / "policies.py")
    [row] = json.loads(
        hjb_racer("evaluate", "--policy", "policies.py:Chaser", "--races", 2, "--json").stdout
    )
    assert (row["clean"], row["policy_share"]) == (2, 1)
    assert "no class Missing" in hjb_racer("race", "--policy", "policies.py:Missing").stderr


def test_race_takes_objects_and_a_wrong_shape_is_explained(sprint, tmp_path):
    class Flat:
        def thrust(self, view):
            return [0, 0, -10]

    assert api.race(api.load_policy("sl"), sprint, lockstep=True, out=tmp_path)["clean"]
    with pytest.raises(api.RacerError, match=r"Flat.thrust must return .* \(5, 3\)"):
        api.evaluate(Flat(), races=5)


def test_paths_are_taken_and_bad_arguments_are_refused():
    assert api.evaluate(SHIPPED["sl"], BUILTIN["Soccer_Field_Easy"], races=2)["finished"] == 2
    for call in (lambda: api.evaluate(races=0), lambda: api.evaluate(3), lambda: api.Drone(mass=0)):
        with pytest.raises(api.RacerError):
            call()


VERBS = ["race", "evaluate", "train", "adapt", "optimum", "reproduce", "doctor", "report"]
VERBS += ["inspect", "export"]


@pytest.mark.parametrize("verb", VERBS)
def test_a_verb_takes_every_option_of_its_command_and_explains_it(verb):
    singular = {"policies": "policy", "tracks": "track"}
    options = {singular.get(one.name, one.name) for one in cli.cli.commands[verb].params}
    function = getattr(api, verb)
    assert set(inspect.signature(function).parameters) == options - {"as_json"}
    assert all(f"  {name}: " in function.__doc__ for name in options - {"as_json"})


def test_help_lists_the_api_and_its_version():
    text = pydoc.render_doc(api, renderer=pydoc.plaintext)
    assert all(f"    {name}(" in text or f"class {name}(" in text for name in api.__all__)
    assert f"VERSION\n    {api.__version__}" in text


@pytest.mark.parametrize(
    "wrong",
    [
        {"out": None},
        {"out": 3},
        {"out": __file__},
        {"takeoff_height": None},
        {"takeoff_height": "1"},
        {"takeoff_height": -1},
        {"sim": 41451},
        {"races": 0},
        {"races": True},
        {"time_limit": float("nan")},
        {"vehicle": None},
        {"view": "no"},
        {"tier": "1"},
        {"track": 3},
    ],
    ids=lambda wrong: next(iter(wrong)),
)
def test_race_names_a_wrong_argument_before_any_connection(monkeypatch, dead_port, wrong):
    monkeypatch.setattr(socket, "socket", lambda *_, **__: pytest.fail("It opened a socket."))
    for sim in (None, f"127.0.0.1:{dead_port}"):
        with pytest.raises(api.InputError, match=f"^{next(iter(wrong))} "):
            api.race(**{"sim": sim} | wrong)


def test_evaluate_gives_a_list_for_lists_and_takes_a_slow_link(sprint):
    rows = api.evaluate(["sl", "hjb"], sprint, races=2, random_tracks=1, delay_ms=20)
    assert [(row["policy"], row["track"]) for row in rows] == [
        (policy, track) for track in ("sprint", "1 random") for policy in ("sl", "hjb")
    ]
    assert rows[0] != api.evaluate("sl", sprint, races=2)
    assert [api.evaluate(random_tracks=2)] == api.evaluate(["best"], random_tracks=2)


def test_results_hold_just_what_their_types_say(sprint, tmp_path):
    series = api.race("sl", sprint, races=2, time_limit=1, lockstep=True, out=tmp_path)
    one = series["results"][0]
    [row] = api.report(one["record"], out=tmp_path)
    for result, schema in ((series, SeriesResult), (one, RaceResult), (row, ReportRow)):
        assert msgspec.json.decode(json.dumps(result), type=schema) == result
    assert one.pop("learned_track") is None
    assert row.items() >= one.items()


def test_race_and_evaluate_are_silent_until_the_logger_is_enabled(tmp_path):
    script = """
import logging, sys
import hjb_racer as h
track = h.Track("t", h.Start((0, 0, 0), 90), [h.Gate((0, 5, -1))])
assert h.race("sl", track, lockstep=True)["finished"]
h.evaluate("sl", random_tracks=501)
print("now", file=sys.stderr)
logging.basicConfig(level=logging.INFO)
h.race("sl", track, lockstep=True)
"""
    done = run_script(tmp_path, script)
    before, after = done.stderr.split("now\n")
    assert (done.returncode, done.stdout, before) == (0, "", "")
    assert "INFO:hjb_racer:sl races t: 1 gates" in after


def run_script(folder, script):
    """Run a user's script, whose own folder comes first on Python's path."""
    (folder / "script.py").write_text(script)
    environment = os.environ | {"PYTHONPATH": str(EXAMPLES.parent)}
    command = [sys.executable, "script.py"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("file", ["policies.py", "tracks.py", "racer/__init__.py", "offline.py"])
def test_a_users_module_that_hides_a_package_is_named(tmp_path, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("raise SystemExit('It must not run.')")
    line = run_script(tmp_path, "import hjb_racer").stderr.splitlines()[-1]
    assert line.startswith(f"ImportError: {tmp_path / Path(file).parts[0]} hides hjb-racer's own")


def test_a_folder_of_track_files_hides_nothing(tmp_path):
    (tmp_path / "tracks").mkdir()
    assert run_script(tmp_path, "import hjb_racer; hjb_racer.load_track()").returncode == 0


def test_a_policy_flies_its_own_drone_unless_another_is_given(sprint, tmp_path, remarks):
    light = api.Drone(mass=0.8)
    shipped = load_checkpoint(SHIPPED["lookahead"])
    path = tmp_path / "light.npz"
    shipped._replace(header=msgspec.structs.replace(shipped.header, drone=light)).save(path)

    given = api.evaluate(path, sprint, races=2, drone=light, gap=True)
    assert not remarks.messages
    assert api.evaluate(path, sprint, races=2, gap=True) == given
    assert remarks.messages == [f"{path} flies the drone that it is made for, which is not ADRL's."]
    with pytest.warns(UserWarning, match="made for another drone"):
        on_adrls = api.evaluate(path, sprint, races=2, drone=api.Drone(), gap=True)
    assert on_adrls["optimum_s"] > given["optimum_s"]
    raced_s = api.race(path, sprint, lockstep=True, out=tmp_path)["time_s"]
    assert raced_s == pytest.approx(given["time_s_mean"], abs=0.08)


def test_a_gate_that_the_floor_shuts_for_the_flown_drone_is_refused(sprint):
    for verb in (api.race, api.evaluate):
        with pytest.raises(api.InputError, match=r"(?i)gate 1"):
            verb("sl", sprint, drone=api.Drone(radius=0.9))
