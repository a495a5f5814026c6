"""Lockstep, `hjb_racer.mock`, its pytest fixture and `sim --json`, as a user's CI has them."""

import asyncio
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import hjb_racer as api
from racer.adrl.wire import Address
from tracks.files import save_track

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.filterwarnings("ignore:(The simulator gave no|This build lacks)")


def record_of(result):
    return Path(result["record"]).read_bytes()


class Dawdler:
    """It flies as `lookahead` does, but takes its time now and then, as on a busy machine."""

    def __init__(self, pause_s):
        self.pause_s = pause_s
        self.policy = api.load_policy("lookahead")
        self.period = self.policy.period

    def command(self, view):
        assert not view.is_real_time
        time.sleep(self.pause_s * (view.step % 40 == 10))
        return self.policy.command(view)


@pytest.mark.parametrize("trouble", [{}, {"quirks": "all"}, {"delay_ms": 60, "jitter_ms": 20}])
def test_the_record_is_the_same_however_long_the_client_thinks(trouble, sprint, tmp_path):
    def record(pause_s):
        with api.mock(sprint, lockstep=True, seed=3, **trouble) as sim:
            result = api.race(Dawdler(pause_s), sprint, sim=sim, out=tmp_path)
        assert (result["gates_passed"], result["wall_time_s"]) == (2, None)
        return record_of(result)

    assert record(0) == record(0.08)


def test_the_command_gives_the_record_that_python_does(hjb_racer, sprint, tmp_path):
    save_track(sprint, tmp_path / "t.json")
    done = hjb_racer("race", "--track", "t.json", "--lockstep", "--seed", 7, "--json")
    written = tmp_path / json.loads(done.stdout)["record"]
    again = api.race(track=tmp_path / "t.json", lockstep=True, seed=7, out=tmp_path / "again")
    assert (done.returncode, written.read_bytes()) == (0, record_of(again))
    assert api.report(written, out=tmp_path)[0]["time_s"] == again["time_s"]


def test_a_seed_draws_each_race_as_evaluate_does_and_without_one_they_are_alike(sprint, tmp_path):
    def times(**options):
        series = api.race("lookahead", sprint, races=12, lockstep=True, out=tmp_path, **options)
        return np.array([result["time_s"] for result in series["results"]])

    drawn = times(seed=1)
    row = api.evaluate("lookahead", sprint)
    assert times().std() < 0.2 * row["time_s_std"]
    assert drawn.std() == pytest.approx(row["time_s_std"], rel=0.5)
    assert drawn.mean() == pytest.approx(row["time_s_mean"], abs=row["time_s_std"])
    assert drawn.tolist() != times(seed=2).tolist()


def test_it_runs_inside_an_event_loop_as_in_a_notebook(sprint, tmp_path):
    async def cell():
        result = api.race("lookahead", sprint, lockstep=True, out=tmp_path)
        await asyncio.sleep(0)
        return result

    assert asyncio.run(cell())["clean"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lockstep": True, "sim": "127.0.0.1:{port}"}, "Leave out --lockstep or --sim"),
        ({"seed": 0, "sim": "127.0.0.1:{port}"}, "Leave out --seed or --sim"),
        ({"lockstep": True, "view": True}, "Leave out --view"),
        ({"seed": -1}, "seed is -1"),
        ({"sim": 3}, "sim is 3"),
    ],
)
def test_what_lockstep_cannot_do_is_refused(options, message, dead_port, tmp_path):
    if isinstance(options.get("sim"), str):
        options = options | {"sim": options["sim"].format(port=dead_port)}
    with pytest.raises(api.InputError, match=message):
        api.race("sl", out=tmp_path, **options)


def test_the_mock_serves_quietly_for_its_block_and_keeps_its_notes(connect, capfd, tmp_path):
    with api.mock(quirks=["stray-actors"]) as sim:
        assert (sim.host, sim.address) == ("127.0.0.1", f"127.0.0.1:{sim.port}")
        connection = connect(Address.parse(sim.address))
        assert "GateSpawner" in connection.call("simListSceneObjects", ".*")
        with pytest.raises(api.RacerError, match="refused"):
            connection.call("fly")
    assert ["fly" in note for note in sim.notes] == [True]
    assert tuple(capfd.readouterr()) == ("", "")
    with pytest.raises(api.RacerError, match="Lost the simulator"):
        connection.call("ping")


def test_wrong_options_of_the_mock_are_named():
    with pytest.raises(api.InputError, match="A quirk is 'slow'"), api.mock(quirks="slow"):
        pass
    with api.mock(lockstep=True) as sim, pytest.raises(api.InputError, match="no port"):
        _ = sim.port


def test_sim_prints_its_address_as_json(connect, tmp_path):
    command = [sys.executable, ROOT / "cli.py", "sim", "--port", "0", "--json"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as sim:
        try:
            place = json.loads(sim.stdout.readline())
            assert connect(Address(place["host"], place["port"])).call("ping")
        finally:
            sim.terminate()
        assert sim.stdout.read() == ""
    assert (place["address"], place["track"]) == (f"127.0.0.1:{place['port']}", "Soccer_Field_Easy")


FAILING_TEST = """
from racer.adrl.wire import Connection

def test_typo(adrl_mock):
    Connection(adrl_mock.endpoint).call("simGetImgae")
"""


def test_the_fixture_serves_the_example_and_shows_its_notes_on_a_failure(tmp_path):
    (tmp_path / "test_typo.py").write_text(FAILING_TEST)
    (tmp_path / "test_example.py").write_bytes((ROOT / "examples" / "test_in_ci.py").read_bytes())
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert "1 failed, 3 passed" in done.stdout
    assert "simGetImgae" in done.stdout.split("Captured mock ADRL call")[1].splitlines()[1]


def test_the_plugin_leaves_other_projects_alone():
    script = "import sys, pytest_hjb_racer; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert not {"hjb_racer", "numpy"} & set(loaded)


def test_what_lockstep_cannot_do_is_refused_at_once(tmp_path):
    with api.mock(lockstep=True) as sim, pytest.raises(api.InputError, match="join"):
        api.race("lookahead", sim=sim, join=True, out=tmp_path)
    with pytest.raises(api.RacerError, match="has stopped"):
        api.race("lookahead", sim=sim, out=tmp_path)
    for wrong in ({"lockstep": True, "port": 5000}, {"on_note": 3}):
        with pytest.raises(api.InputError), api.mock(**wrong):
            pass
