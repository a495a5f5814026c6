"""`--config`, `--set` and `--print-config`, and the command that `inspect` gives."""

import json
import shlex
import shutil
import tomllib
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import cli
import hjb_racer as api
from offline.training.stages import STAGES
from policies.catalog import SHIPPED, find_checkpoint
from tests.small_training import COARSE_TABLE, FEW_DRONES, SMALL_LOOKAHEAD
from tracks.base.errors import InputError
from tracks.base.settings import flattened

pytestmark = pytest.mark.usefixtures("blank_pictures")

TINY = FEW_DRONES | {"optimiser.iterations": 2}
QUICK = TINY | COARSE_TABLE
LIGHT = api.Drone(mass=0.8)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tracks.base.progress.show_remarks", lambda: None)


def run(command):
    words = shlex.split(command)[1:]
    result = CliRunner().invoke(cli.cli, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def config_of(stage, **options):
    return flattened(api.train(stage, print_config=True, **options)["config"])


def trained(stage, out, changes, **options):
    return find_checkpoint(api.train(stage, out, set=changes, **options)["checkpoint"])


def are_equal(one, other):
    return all(np.array_equal(one.arrays[name], other.arrays[name]) for name in one.arrays)


@pytest.mark.parametrize("stage", STAGES)
def test_the_printed_config_is_a_file_that_changes_nothing_and_explains_each_key(stage, tmp_path):
    text = run(f"hjb-racer train {stage} --print-config")
    assert (
        tomllib.loads(text)
        == json.loads(run(f"hjb-racer train {stage} --print-config --json"))["config"]
    )
    (tmp_path / "all.toml").write_text(text)
    assert run(f"hjb-racer train {stage} --print-config --config all.toml") == text
    assert [path.name for path in tmp_path.iterdir()] == ["all.toml"]
    assert text.isascii()  # It then survives a redirect in any encoding.
    lines = text.splitlines()
    above_keys = [
        lines[at - 1] for at, line in enumerate(lines) if " = " in line and line[0] != "#"
    ]
    assert stage == "bang-bang" or all(line.startswith("# ") for line in above_keys)


def test_the_defaults_follow_the_track_and_the_start():
    rate = "optimiser.learning_rate"
    general = config_of("lookahead")
    specialist = config_of("lookahead", track="Qualifier_Tier_1")
    assert [general[rate], specialist[rate]] == [9e-4, 1.5e-4]
    assert config_of("lookahead", init="lookahead")[rate] == 3e-4
    assert "network.widths" in general.keys() - specialist.keys()
    assert "hjb.sigma" in config_of("hjb-rl").keys() - config_of("hjb-rl", init="sl").keys()


def test_set_overrides_the_file_and_so_does_an_option(tmp_path):
    (tmp_path / "a.toml").write_text("[reward]\ncrash = -2\ngraze = 0\n[optimiser]\niterations = 9")
    config = config_of("quick", config="a.toml", set=["reward.crash=-3"], iterations=7)
    assert [config[f"reward.{key}"] for key in ("crash", "graze", "finish")] == [-3, 0, 3]
    assert config["optimiser.iterations"] == 7
    assert config_of("quick", config={"reward": {"crash": np.float32(-2)}})["reward.crash"] == -2


def test_schedules_stretch_to_the_iterations_unless_they_are_given():
    short = config_of("lookahead", set={"optimiser.iterations": 20})
    assert short == config_of("lookahead", iterations=20)
    assert (short["optimiser.warm_up"], short["imitation.rounds"]) == (5, 1)
    assert (
        config_of("lookahead", iterations=20, set={"imitation.rounds": 9})["imitation.rounds"] == 9
    )


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("network.widths=[32, 16]", [32, 16]),
        ("network.widths=32,16", [32, 16]),
        ("optimiser.discount = .5", 0.5),
        ("optimiser.learning_rate=3e-4", 0.0003),
        ("optimiser.privileged_critic=true", True),
        ("optimiser.privileged_critic=True", True),
        ("optimiser.iterations=1e3", 1000),
    ],
)
def test_a_value_may_be_typed_in_the_usual_ways(typed, value):
    assert config_of("quick", set=[typed])[typed.partition("=")[0].strip()] == value


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"set": ["reward.crsh=1"]}, "Unknown key 'reward.crsh'. The nearest is 'reward.crash'"),
        ({"set": ["optimizer.learning-rate=1"]}, "nearest is 'optimiser.learning_rate'"),
        ({"set": ["sigma=1"]}, "nearest is 'hjb.sigma'"),
        ({"config": {"conditions": {"wind": 1}}}, "nearest is 'conditions.wind_m_s'"),
        ({"set": ["reward.crash"]}, "KEY=VALUE"),
        ({"set": "reward.crash=1"}, "Give a dict, or a list"),
        ({"set": ["reward.crash=lots"]}, "reward.crash cannot be 'lots'"),
        ({"set": ["reward.crash=nan"]}, "reward.crash cannot be 'nan'"),
        ({"set": ["reward.crash=-0,5"]}, r"reward.crash cannot be \(0, 5\)"),
        ({"set": ["optimiser.discount=1.5"]}, "<= 1"),
        ({"set": ["optimiser.drones=2.5"]}, "optimiser.drones cannot be 2.5"),
        ({"set": ["network.widths=[0]"]}, ">= 1"),
        ({"set": ["optimiser.run_length=5"]}, "must divide"),
        ({"set": ["optimiser.warm_up=600"]}, "never learns"),
        ({"set": ["optimiser.drones=1000000"]}, "over the limit"),
        ({"set": ["hjb.grid=20"]}, "Give a smaller grid"),
        ({"set": ["optimiser.iterations=3"], "iterations": 4}, "Give it once"),
        ({"init": "sl", "set": ["hjb.sigma=1"]}, "hjb.sigma would have no effect"),
        ({"config": "missing.toml"}, "Cannot read missing.toml"),
        ({"config": "pd"}, "holds no config"),
    ],
)
def test_a_wrong_setting_is_refused_before_anything_is_trained(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        api.train("hjb-rl", "out", **options)
    assert not list(tmp_path.rglob("*.npz"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[reward]\ncrash = -0,5", "line 2"),
        ("[reward]\ncrash = 1\ncrash = 2\n", "line 3"),
        ('"reward.crash" = 1\n[reward]\ncrash = 2', "given twice"),
        ("[reward]".encode("utf-16"), "not text in UTF-8"),
        ("#" * 200_000, "larger than 0.1 MB"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_used_names_its_fault(content, message, tmp_path):
    (tmp_path / "a.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=message):
        config_of("quick", config="a.toml")


def test_a_file_that_notepad_saved_is_read(tmp_path):
    (tmp_path / "a.toml").write_bytes("[reward]\r\ncrash = -2  # é\r\n".encode("utf-8-sig"))
    assert config_of("quick", config="a.toml")["reward.crash"] == -2


@pytest.mark.parametrize(
    ("stage", "common", "changes"),
    [
        (
            "quick",
            QUICK,
            {
                "reward.per_metre": -1,
                "curriculum.pad_share": 1,
                "conditions.wind_m_s": 5,
                "optimiser.discount": 0.5,
                "hjb.max_tilt_deg": 20,
                "cloning.batch": 64,
            },
        ),
        (
            "hjb-rl",
            QUICK,
            {"reward.crash": 5, "conditions.thrust_spread": 0.3, "hjb.target.half_size_m": 0.4},
        ),
        ("hjb", {"hjb.grid": 0.3}, {"hjb.sigma": 0.2, "hjb.drag_factor": 5}),
        ("pd", {"search.iterations": 1}, {"conditions.wind_m_s": 9}),
        ("bang-bang", {}, {"gains.push": 0.5}),
    ],
)
def test_each_section_reaches_the_training(stage, common, changes, keep_latest):
    plain = trained(stage, "plain", common)
    for key, value in changes.items():
        other = trained(stage, key, common | {key: value})
        assert flattened(other.header.config)[key] == value
        assert not are_equal(plain, other), key


@pytest.mark.parametrize("stage", ["quick", "hjb-rl", "rl"])
def test_the_network_has_the_widths_that_are_set(stage):
    changes = (TINY if stage == "rl" else QUICK) | {"network.widths": [9, 7]}
    path = api.train(stage, "out", set=changes)["checkpoint"]
    assert api.inspect(path)["layers"][1:] == [9, 7, 3]
    assert api.evaluate(path, races=1, time_limit=1)["races"] == 1


def test_an_earlier_stage_with_other_settings_is_not_taken_for_the_one_asked_for():
    api.train("hjb", "out", grid=0.2)
    with pytest.raises(InputError, match=r"hjb\.npz was not made with hjb\.grid=1"):
        api.train("sl", "out", set={"hjb.grid": 1})
    assert config_of("hjb-rl", out="out")["hjb.grid"] == 0.2
    assert trained("sl", "out", {"cloning.iterations": 3}).header.config["hjb"]["grid"] == 0.2


def test_more_pathwise_drones_than_fly_are_refused():
    with pytest.raises(InputError, match="only 64 drones fly"):
        config_of("lookahead", set={"optimiser.drones": 64})


def test_a_clone_that_diverges_says_so():
    with pytest.raises(api.RacerError, match="diverged"):
        api.train("sl", "out", iterations=30, learning_rate=1, set={"hjb.grid": 0.2})


def test_a_run_is_not_resumed_with_other_settings():
    api.train("rl", "out", set=TINY, minutes=1e-9)
    with pytest.raises(InputError, match=r"begun as .* --set optimiser\.drones=32"):
        api.train("rl", "out", set=TINY | {"reward.crash": -1}, resume=True)
    assert trained("rl", "out", TINY, resume=True).header.complete


def assert_repeats(path):
    found = api.inspect(path)
    assert found["notes"] == []
    assert found["command"] in run(shlex.join(["hjb-racer", "inspect", str(path)]))
    again = json.loads(run(f"{found['command']} --json"))["checkpoint"]
    first, second = (find_checkpoint(each) for each in (path, again))
    assert are_equal(first, second)
    for key in ("config", "track", "drone", "seed", "figures"):
        assert getattr(first.header, key) == getattr(second.header, key)


def test_a_checkpoint_alone_repeats_a_run_on_a_track_and_a_drone_of_ones_own(sprint, tmp_path):
    track = replace(sprint, name="it's $(mine)")
    changes = QUICK | {"reward.crash": -2.5}
    path = api.train("quick", "a", track=track, drone=LIGHT, seed=5, set=changes)["checkpoint"]
    shutil.move(path, "passed around.npz")
    shutil.rmtree("a")
    assert_repeats("passed around.npz")
    assert api.evaluate("sl", "passed around.npz", races=1)["track"] == track.name
    assert str(tmp_path) not in repr(find_checkpoint("passed around.npz").header)


@pytest.mark.parametrize("table_seed", [0, 1])
def test_a_run_repeats_that_built_on_stages_that_were_trained_apart(table_seed):
    api.train("hjb", "a", grid=0.2, seed=table_seed)
    api.train("sl", "a", iterations=4)
    path = api.train("hjb-rl", "a", set=TINY, learning_rate=0.01)["checkpoint"]
    assert ("--init" in api.inspect(path)["command"]) == bool(table_seed)
    assert_repeats(path)


def test_a_run_repeats_after_the_file_that_it_started_from_is_gone(sprint):
    start = api.train("pd", "first", track=sprint, iterations=1)["checkpoint"]
    path = api.train("pd", "a", track=sprint, iterations=1, init=start)["checkpoint"]
    shutil.rmtree("first")
    assert_repeats(path)
    shutil.rmtree("a/inputs")
    assert "pd.npz, which is not kept beside it" in api.inspect(path)["notes"][0]


def test_a_specialist_repeats_from_the_shipped_network(sprint, keep_latest):
    result = api.train("lookahead", "a", track=sprint, iterations=1, set=SMALL_LOOKAHEAD)
    path = result["checkpoint"]
    assert "--init lookahead " in api.inspect(path)["command"]
    assert_repeats(path)


def test_a_checkpoint_without_a_config_is_made_again_from_its_options():
    found = api.inspect("bang-bang")
    assert (found["version"], found["config"]) == (1, None)
    assert "today's defaults" in found["notes"][0]
    again = json.loads(run(f"{found['command']} --json"))["checkpoint"]
    assert are_equal(find_checkpoint("bang-bang"), find_checkpoint(again))


@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_checkpoint_has_a_command_that_the_command_line_takes(name):
    command = api.inspect(name)["command"].replace("PATH/TO/lookahead.npz", "lookahead")
    assert tomllib.loads(run(f"{command} --print-config"))
