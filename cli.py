"""The command line. A command imports `hjb_racer` as it runs, so that `--help` is instant."""

import io
import json
import math
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from offline.mock.quirks import Quirk
from offline.training.stages import METHODS, STAGES
from tracks.base.errors import InputError, RacerError
from tracks.base.text import printable

_Result = TypeVar("_Result")

_FILE = click.Path(dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)
_TRACK_HELP = "A built-in track's name, or a track file.  [default: Soccer_Field_Easy]"
_POLICY_HELP = (
    "best, racing-line, lookahead, hjb-rl, sl, hjb, rl, pd, bang-bang, cautious, spline, "
    "spline-all, a checkpoint, or file.py:Class."
)


class _Number(click.FloatRange):
    """A range of finite numbers. Click's own lets NaN through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """Return the option's value as a number, or fail with a usage error."""
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def _share(text: str) -> float:
    number = float(text.removesuffix("%"))
    is_percent = text.endswith("%")
    if not (0 <= number <= 100 if is_percent else 0 <= number < 1):
        raise ValueError(f"{text} is no share. Write it as 0.01 or 1%, up to 100%.")
    return number / 100 if is_percent else number


_drone = click.option("--drone", type=_FILE, help="A drone file, in place of ADRL's own drone.")
_flown_drone = click.option(
    "--drone", type=_FILE, help="A drone file, in place of the drone that the policy is made for."
)
_random_kind = click.option(
    "--random-kind",
    type=click.Choice(["plain", "circuits", "scenery"]),
    default="plain",
    show_default=True,
    help="The kind of random track. circuits has ladders and laps, and scenery has obstacles.",
)
_seed = click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), default=0, help="Repeats a run exactly."
)
_mock_seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**63 - 1),
    help="Draw each race's thrust, drag and delay on the mock.  [default: none is drawn]",
)
_track = click.option("--track", default="Soccer_Field_Easy", help=_TRACK_HELP, show_default=False)
_records = click.option("--out", type=_FOLDER, default="runs", help="Where the flight record goes.")
_iterations = click.option("--iterations", type=click.IntRange(1), help="In place of the default.")
_minutes = click.option(
    "--minutes", type=_Number(0, min_open=True), help="Stop early after this long."
)
_time_limit = click.option(
    "--time-limit", type=_Number(1, 86_400), default=300.0, help="In simulated seconds."
)
_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
_SPAN_MS = _Number(0, 1000)
_delay = click.option("--delay-ms", type=_SPAN_MS, default=0, help="A slow link's round trip.")
_jitter = click.option(
    "--jitter-ms", type=_SPAN_MS, default=0, help="It varies by up to this, either way."
)
_stall = click.option(
    "--stall-ms", type=_SPAN_MS, default=0, help="It stalls this long, every 2 s."
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="hjb-racer", prog_name="hjb-racer")
def cli() -> None:
    """Race drones in AirSim Drone Racing Lab (ADRL) with policies trained by HJB-RL.

    \b
    Examples:
      hjb-racer race
      hjb-racer race --sim localhost --track Qualifier_Tier_1
      hjb-racer evaluate --policy best --policy hjb-rl
      hjb-racer train lookahead --track my-track.json --out runs/mine
      hjb-racer report runs/race-20270102-120000.csv --video
    """
    from tracks.base.progress import show_remarks

    show_remarks()


def _print(result: _Result, as_json: bool, for_people: Callable[[_Result], None]) -> None:
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        for_people(result)


@cli.command()
@click.option("--track", help=f"{_TRACK_HELP} With --sim, any ADRL level.")
@click.option("--policy", default="best", help=_POLICY_HELP)
@click.option("--sim", metavar="HOST[:PORT]", help="A running simulator. Without it, the mock.")
@_flown_drone
@click.option("--vehicle", default="drone_1", help="Its name in ADRL's settings.json.")
@click.option(
    "--tier", type=click.IntRange(1, 3), default=1, help="ADRL's race tier. Only 1 is flown."
)
@click.option("--view", is_flag=True, help="Show the drone's camera in a window.")
@click.option("--join", is_flag=True, help="Enter a race that another client loads and starts.")
@click.option(
    "--races", type=click.IntRange(1), default=1, help="Repeat, without reloading the level."
)
@_time_limit
@click.option(
    "--takeoff-height",
    type=_Number(0, 50),
    default=0.0,
    metavar="M",
    help="Climb this many metres first, as over the walls of a start box.",
)
@click.option(
    "--lockstep", is_flag=True, help="Race the mock exactly, and far faster than real time."
)
@_mock_seed
@_records
@_json
def race(as_json: bool, **options: Any) -> None:
    """Fly one race over RPC. Exits with 0 if the simulator counts every gate."""
    from hjb_racer.commands.race import each_race, print_race, race

    result = race(**options)
    _print(result, as_json, print_race)
    sys.exit(any(not one["finished"] or one["gates_missed"] for one in each_race(result)))


@cli.command()
@_track
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=41451, help="0 takes a free one.")
@_drone
@click.option(
    "--settings",
    type=click.Path(dir_okay=False),
    help="AirSim's settings.json, for its vehicles, cameras, sensors and ClockSpeed.",
)
@click.option(
    "--clock-speed",
    type=_Number(0.01, 50),
    help="As ADRL's ClockSpeed.  [default: the settings', or 1]",
)
@click.option("--logs", type=_FOLDER, default="runs/race-logs", help="Where ADRL's race logs go.")
@click.option(
    "--quirk",
    "quirks",
    type=click.Choice([*map(str, Quirk), "all"]),
    multiple=True,
    help="Show one of the real simulator's traps. Repeatable.",
)
@_delay
@_jitter
@_stall
@_mock_seed
@_json
def sim(**options: Any) -> None:
    """Serve the mock ADRL until Ctrl-C."""
    from hjb_racer.commands.sim import serve_mock

    serve_mock(**options)


@cli.command()
@click.option(
    "--policy", "policies", multiple=True, default=["best"], help=f"{_POLICY_HELP} Repeatable."
)
@click.option("--track", "tracks", multiple=True, help=f"{_TRACK_HELP} Repeatable.")
@click.option(
    "--random-tracks",
    type=click.IntRange(0, 100_000),
    default=0,
    help="Also race this many random tracks.",
)
@_random_kind
@click.option(
    "--races", type=click.IntRange(1), help="On each track.  [default: 200; on random tracks, 1]"
)
@_delay
@_jitter
@_stall
@click.option(
    "--conditions",
    type=click.Choice(["standard", "wide"]),
    default="standard",
    help="wide has thrust ±6 %, drag ±20 % and up to 2 m/s of wind, unknown to the policy.",
)
@click.option("--gap", is_flag=True, help="Show the median gap to the time-optimal lap.")
@click.option("--recovery", is_flag=True, help="Let recovery step in, as it does in a race.")
@_time_limit
@click.option(
    "--out", type=_FOLDER, help="Write a CSV file of the races here, and the first failed flights."
)
@_flown_drone
@_seed
@_json
def evaluate(policies: Sequence[str], tracks: Sequence[str], as_json: bool, **options: Any) -> None:
    """Fly many seeded races in this process, and count their failures by cause and gate."""
    from hjb_racer.commands.evaluate import evaluate, print_evaluation

    _print(evaluate(list(policies), list(tracks), **options), as_json, print_evaluation)


@cli.command()
@_track
@_drone
@_records
@_json
def optimum(as_json: bool, **options: Any) -> None:
    """Solve for the time-optimal lap of a point mass with the drone's thrust and drag."""
    from hjb_racer.commands.optimum import optimum, print_optimum

    _print(optimum(**options), as_json, print_optimum)


@cli.command()
@click.argument("stage", type=click.Choice(list(STAGES)))
@click.option("--out", type=_FOLDER, help="The folder for this run's checkpoints.  [required]")
@click.option("--config", metavar="FILE", help="Settings from a TOML file, or from a checkpoint.")
@click.option(
    "--set", metavar="KEY=VALUE", multiple=True, help="One setting, as reward.crash=-2. Repeatable."
)
@click.option("--print-config", is_flag=True, help="Only print the settings, as a TOML file.")
@click.option("--track", help="For lookahead, quick and pd: train for this track.")
@_drone
@click.option("--init", help="Start from this policy, and skip the earlier stages.")
@_iterations
@_minutes
@click.option("--learning-rate", type=_Number(0, 1, min_open=True), help="In place of its own.")
@click.option("--grid", type=_Number(0.2, 100), help="For hjb: nodes on each axis, times this.")
@click.option("--method", type=click.Choice(METHODS), help="For pd.  [default: cma]")
@click.option("--sim", metavar="HOST[:PORT]", help="For pd: fly the episodes on this simulator.")
@click.option("--resume", is_flag=True, help="Go on with the run in --out.")
@_seed
@_json
def train(as_json: bool, **options: Any) -> None:
    """Train a stage, after the earlier ones that it needs."""
    from hjb_racer.commands.train import print_training, train

    if result := train(**options):
        _print(result, as_json, print_training)


@cli.command()
@click.argument("records", type=_FILE, nargs=-1, required=True)
@click.option("--policy", default="best", help="best, lookahead, or a checkpoint from them.")
@click.option("--track", help="The track to race.  [default: that of the records]")
@click.option("--out", type=_FOLDER, required=True, help="The folder for the checkpoint.")
@click.option(
    "--risk", type=_share, default="1%", metavar="SHARE", help="Of sampled races, unsafe at most."
)
@click.option(
    "--sampling",
    type=click.Choice(["pathwise", "step-by-step", "mean"]),
    default="pathwise",
    help="The last two are baselines, which understate the risk.",
)
@_iterations
@_minutes
@_seed
@_json
def adapt(as_json: bool, **options: Any) -> None:
    """Fit a policy to the drone that flew these records. Exits with 1 if it is over --risk."""
    from hjb_racer.commands.adapt import adapt, check_risk_is_met, print_adaptation

    result = adapt(**options)
    _print(result, as_json, print_adaptation)
    check_risk_is_met(result)


@cli.command()
@click.option("--out", type=_FOLDER, default="runs/paper", help="A new or empty folder.")
@click.option(
    "--retrain",
    is_flag=True,
    help="Train everything from nothing, at the paper's two learning rates too.",
)
@_seed
@_json
def reproduce(as_json: bool, **options: Any) -> None:
    """Redo the HJB-RL paper's tables and figures."""
    from hjb_racer.commands.reproduce import print_tables, reproduce

    _print(reproduce(**options), as_json, print_tables)


@cli.command()
@click.option("--sim", metavar="HOST[:PORT]", help="A running simulator. Without it, the mock.")
@_drone
@click.option(
    "--write-settings", type=_FILE, help="Only write the settings.json that ADRL needs, here."
)
@_json
def doctor(as_json: bool, **options: Any) -> None:
    """Check a simulator's set-up, and fly a few seconds to compare its drone with our model."""
    from hjb_racer.commands.doctor import doctor, print_checks

    rows = doctor(**options)
    _print(rows, as_json, print_checks)
    sys.exit(not all(row["ok"] for row in rows))


@cli.command()
@click.argument("files", type=_FILE, nargs=-1, required=True)
@click.option("--out", type=_FOLDER, default="runs", help="Where the page and pictures go.")
@click.option("--video", is_flag=True, help="Also write each flight as an MP4.")
@_json
def report(as_json: bool, **options: Any) -> None:
    """Make a page on flight records or ADRL's race logs. Several overlay."""
    from hjb_racer.commands.report import print_report, report

    _print(report(**options), as_json, print_report)


@cli.command()
@click.argument("policy")
@_json
def inspect(as_json: bool, **options: Any) -> None:
    """Say what a checkpoint is, and give the command that makes it again."""
    from hjb_racer.commands.inspect import inspect, print_inspection

    _print(inspect(**options), as_json, print_inspection)


@cli.command()
@click.argument("policy")
@click.option("--out", type=_FILE, required=True, help="The ONNX file to write.")
@_json
def export(as_json: bool, **options: Any) -> None:
    """Write a network as an ONNX file. POLICY is its name, or its checkpoint."""
    from hjb_racer.commands.export import export, print_export

    _print(export(**options), as_json, print_export)


@cli.group()
def track() -> None:
    """List, draw and make tracks."""


@track.command("list")
@_json
def list_tracks(as_json: bool) -> None:
    """List the built-in tracks."""
    from hjb_racer.commands.track import list_tracks, print_tracks

    _print(list_tracks(), as_json, print_tracks)


@track.command()
@click.option("--out", type=_FILE, required=True, help="The track file to write.")
@click.option("--gates", type=click.IntRange(1, 10_000), help="[default: 6 to 14]")
@_random_kind
@_seed
@_json
def generate(as_json: bool, **options: Any) -> None:
    """Write a random track."""
    from hjb_racer.commands.track import generate_track, print_track

    _print(generate_track(**options), as_json, print_track)


@track.command()
@click.argument("name", default="Soccer_Field_Easy")
@click.option("--out", type=_FILE, help="The picture to write.  [default: NAME.png]")
@_drone
@_json
def show(as_json: bool, **options: Any) -> None:
    """Draw a built-in track or a track file, with its racing line."""
    from hjb_racer.commands.track import print_picture, show_track

    _print(show_track(**options), as_json, print_picture)


@track.command("import")
@click.argument("csv_file", type=_FILE, required=False)
@click.option("--sim", metavar="HOST[:PORT]", help="Read a running simulator's gates instead.")
@click.option("--level", help="With --sim: load this level first.")
@click.option(
    "--columns", metavar="x,y,z,...", help="What the columns of a file without a header hold."
)
@click.option(
    "--start", type=(float, float, float), help="The pad.  [default: 4 m before the first gate]"
)
@click.option("--out", type=_FILE, required=True, help="The track file to write.")
@_json
def import_track(as_json: bool, **options: Any) -> None:
    """Make a track file from a CSV list of gates, or from a running simulator."""
    from hjb_racer.commands.track import import_track, print_track

    _print(import_track(**options), as_json, print_track)


def main() -> None:
    """Run the command line. An error is one line, with status 2 for bad input and 1 otherwise."""
    warnings.formatwarning = lambda message, *_, **__: f"Note: {printable(str(message))}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):  # A redirect on Windows lacks most characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        cli()
    except (RacerError, OSError, UnicodeError) as error:
        click.echo(f"Error: {printable(' '.join(str(error).splitlines()))}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)


if __name__ == "__main__":
    main()
