"""The command line. Each command imports what it needs, so that `--help` is instant."""

import functools
import io
import json
import math
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from offline.mock.quirks import Quirk, named
from tracks.base.errors import InputError, RacerError
from tracks.base.extras import require
from tracks.base.text import printable
from tracks.track import Track

_FILE = click.Path(dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)
_TRACK_HELP = "A built-in track's name, or a track file.  [default: Soccer_Field_Easy]"
_POLICY_HELP = (
    "best, lookahead, hjb-rl, sl, hjb, rl, pd, bang-bang, cautious, spline, spline-all, "
    "a checkpoint, or file.py:Class."
)


class _Number(click.FloatRange):
    """A range that NaN is outside of."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


_drone = click.option("--drone", type=_FILE, help="A drone file, in place of ADRL's own drone.")
_seed = click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), default=0, help="Repeats a run exactly."
)
_track = click.option("--track", default="Soccer_Field_Easy", help=_TRACK_HELP, show_default=False)
_records = click.option("--out", type=_FOLDER, default="runs", help="Where the flight record goes.")
_iterations = click.option("--iterations", type=click.IntRange(1), help="In place of the default.")
_minutes = click.option(
    "--minutes", type=_Number(0, min_open=True), help="Stop early after this long."
)
_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def _network(command: Callable[..., None]) -> Callable[..., None]:
    """Three options, which reach the command as one `network`."""
    span = _Number(0, 1000)

    @click.option("--delay-ms", type=span, default=0, help="A slow link's round trip.")
    @click.option("--jitter-ms", type=span, default=0, help="It varies by up to this, either way.")
    @click.option("--stall-ms", type=span, default=0, help="It stalls this long, every 2 s.")
    @functools.wraps(command)
    def with_network(delay_ms: float, jitter_ms: float, stall_ms: float, **options: Any) -> None:
        from offline.sim.slow_link import Latency

        command(network=Latency(delay_ms, jitter_ms, stall_ms), **options)

    return with_network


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


def _report(result: Any, as_json: bool, for_people: Callable[[Any], None]) -> None:
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        for_people(result)


@cli.command()
@click.option("--track", help=f"{_TRACK_HELP} With --sim, any ADRL level.")
@click.option("--policy", default="best", help=_POLICY_HELP)
@click.option("--sim", metavar="HOST[:PORT]", help="A running simulator. Without it, the mock.")
@_drone
@click.option("--vehicle", default="drone_1", help="Its name in ADRL's settings.json.")
@click.option(
    "--tier", type=click.IntRange(1, 3), default=1, help="ADRL's race tier. Only 1 is flown."
)
@click.option("--view", is_flag=True, help="Show the drone's camera in a window.")
@click.option("--join", is_flag=True, help="Enter a race that another client loads and starts.")
@click.option(
    "--races", type=click.IntRange(1), default=1, help="Repeat, without reloading the level."
)
@click.option("--time-limit", type=_Number(1, 86_400), default=300.0, help="In simulated seconds.")
@click.option(
    "--takeoff-height",
    type=_Number(0, 50),
    default=0.0,
    metavar="M",
    help="Climb this many metres first, as over the walls of a start box.",
)
@_records
@_json
def race(
    track: str | None, sim: str | None, drone: Path | None, as_json: bool, **entry: Any
) -> None:
    """Fly one race over RPC, in real time. Exits with 0 if the simulator counts every gate."""
    from hjb_racer.printing import print_race
    from hjb_racer.racing import race_on
    from policies.drone import load_drone
    from racer.race import RaceOptions

    result = race_on(sim, track, load_drone(drone) if drone else None, RaceOptions(**entry))
    _report(result, as_json, print_race)
    races = result.get("results", [result])
    sys.exit(any(not one["finished"] or one["gates_missed"] for one in races))


@cli.command()
@_track
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=41451, help="0 takes a free one.")
@_drone
@click.option("--clock-speed", type=_Number(0.01, 50), default=1.0, help="As ADRL's ClockSpeed.")
@click.option("--logs", type=_FOLDER, default="runs/race-logs", help="Where ADRL's race logs go.")
@click.option(
    "--padded-names",
    is_flag=True,
    help="Name gates Gate00, Gate01, ..., as the official opponent needs.",
)
@click.option(
    "--quirk",
    "quirks",
    type=click.Choice([*map(str, Quirk), "all"]),
    multiple=True,
    help="Show one of the real simulator's traps. Repeatable.",
)
@_network
def sim(
    track: str, host: str, port: int, drone: Path | None, quirks: list[str], **options: Any
) -> None:
    """Serve the mock ADRL until Ctrl-C."""
    from offline.mock.options import Options
    from offline.mock.server import serve_until_interrupted
    from offline.mock.world import World
    from policies.drone import load_drone
    from racer.adrl.wire import Address
    from tracks.files import load_track

    world = World(load_track(track), load_drone(drone), Options(quirks=named(quirks), **options))
    serve_until_interrupted(world, Address(host, port))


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
@click.option(
    "--races", type=click.IntRange(1), help="On each track.  [default: 200; on random tracks, 1]"
)
@_network
@click.option("--gap", is_flag=True, help="Show the median gap to the time-optimal lap.")
@click.option("--recovery", is_flag=True, help="Let recovery step in, as it does in a race.")
@_drone
@_seed
@_json
def evaluate(
    policies: list[str], tracks: list[str], drone: Path | None, as_json: bool, **options: Any
) -> None:
    """Fly many seeded races in this process, under the standard conditions."""
    from hjb_racer.evaluation import Evaluation, evaluate
    from hjb_racer.printing import print_statistics
    from policies.drone import load_drone
    from tracks.files import load_track

    loaded = list(map(load_track, tracks)) if tracks or options["random_tracks"] else [load_track()]
    rows = evaluate(policies, loaded, Evaluation(drone=load_drone(drone), **options))
    _report(rows, as_json, print_statistics)


@cli.command()
@_track
@_drone
@_records
@_json
def optimum(track: str, drone: Path | None, out: Path, as_json: bool) -> None:
    """Solve for the time-optimal lap of a point mass with the drone's thrust and drag."""
    require("casadi", "optimum")
    from offline.optimum.record import record_optimum
    from policies.drone import load_drone
    from tracks.files import load_track

    result = record_optimum(load_track(track), load_drone(drone), out)
    line = "The optimal lap of {track} takes {time_s:.3f} s. Record: {record}"
    _report(result, as_json, lambda _: print(printable(line.format(**result))))


@cli.command()
@click.argument(
    "stage",
    type=click.Choice(["hjb", "sl", "hjb-rl", "rl", "lookahead", "quick", "pd", "bang-bang"]),
)
@click.option("--out", type=_FOLDER, required=True, help="The folder for this run's checkpoints.")
@click.option("--track", help="For lookahead, quick and pd: train for this track.")
@click.option("--init", help="Start from this policy, and skip the earlier stages.")
@_iterations
@_minutes
@click.option("--learning-rate", type=_Number(0, 1, min_open=True), help="In place of its own.")
@click.option("--grid", type=_Number(0.2, 100), help="For hjb: nodes on each axis, times this.")
@click.option(
    "--method",
    type=click.Choice(["cma", "finite-differences", "policy-gradient"]),
    help="For pd.  [default: cma]",
)
@click.option("--sim", metavar="HOST[:PORT]", help="For pd: fly the episodes on this simulator.")
@click.option("--resume", is_flag=True, help="Go on with the run in --out.")
@_seed
@_json
def train(track: str | None, as_json: bool, **run: Any) -> None:
    """Train a stage, after the earlier ones that it needs."""
    from offline.training import runner as stages
    from offline.training.run_folder import Run
    from tracks.files import load_track

    if checkpoint := stages.train(Run(track=load_track(track) if track else None, **run)):
        _report(
            {"checkpoint": str(checkpoint)},
            as_json,
            lambda _: print(printable(f"Wrote {checkpoint}")),
        )


def _share(text: str) -> float:
    number, is_percent = float(text.removesuffix("%")), text.endswith("%")
    if not (0 <= number <= 100 if is_percent else 0 <= number < 1):
        raise ValueError(f"{text} is no share. Write it as 0.01 or 1%, up to 100%.")
    return number / 100 if is_percent else number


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
def adapt(records: list[Path], track: str | None, as_json: bool, **options: Any) -> None:
    """Fit a policy to the drone that flew these records. Exits with 1 if it is over --risk."""
    require("gpytorch", "adapt")
    from hjb_racer.printing import print_adaptation
    from offline.training.adaptation.stage import Adaptation, adapt
    from tracks.files import load_track

    result = adapt(records, Adaptation(track=load_track(track) if track else None, **options))
    _report(result, as_json, print_adaptation)
    if not result["met"]:
        raise RacerError(
            f"No policy was shown to lap under a risk of {100 * result['risk_limit']:g} %. Record "
            "more flight, give more --iterations, or start from --policy lookahead."
        )


@cli.command()
@click.option("--out", type=_FOLDER, default="runs/paper", help="A new or empty folder.")
@click.option(
    "--retrain",
    is_flag=True,
    help="Train everything from nothing, at the paper's two learning rates too.",
)
@_seed
@_json
def reproduce(out: Path, retrain: bool, seed: int, as_json: bool) -> None:
    """Redo the HJB-RL paper's tables and figures."""
    require("matplotlib", "pictures")
    from hjb_racer.printing import print_tables
    from offline.paper.reproduce import reproduce

    _report(reproduce(out, retrain, seed), as_json, print_tables)


@cli.command()
@click.option("--sim", metavar="HOST[:PORT]", help="A running simulator. Without it, the mock.")
@_drone
@click.option(
    "--write-settings", type=_FILE, help="Only write the settings.json that ADRL needs, here."
)
@_json
def doctor(sim: str | None, drone: Path | None, write_settings: Path | None, as_json: bool) -> None:
    """Check a simulator's set-up, and fly a few seconds to compare its drone with our model."""
    from hjb_racer import doctor
    from hjb_racer.printing import print_checks
    from hjb_racer.racing import simulator
    from policies.drone import load_drone

    if write_settings:
        rows = [doctor.write_settings(write_settings)]
    else:
        with simulator(sim, None, load_drone(drone) if drone else None) as (address, _):
            rows = doctor.examine(address)
    _report(rows, as_json, print_checks)
    sys.exit(not all(row["ok"] for row in rows))


@cli.command()
@click.argument("files", type=_FILE, nargs=-1, required=True)
@click.option("--out", type=_FOLDER, default="runs", help="Where the page and pictures go.")
@click.option("--video", is_flag=True, help="Also write each flight as an MP4.")
@_json
def report(files: list[Path], out: Path, video: bool, as_json: bool) -> None:
    """Make a page on flight records or ADRL's race logs. Several overlay."""
    for module in ("plotly", "matplotlib", "cv2"):
        require(module, "pictures")
    from hjb_racer.printing import print_report
    from racer.report.folder import report

    _report(report(files, out, video), as_json, print_report)


@cli.group()
def track() -> None:
    """List, draw and make tracks."""


@track.command("list")
@_json
def list_tracks(as_json: bool) -> None:
    """List the built-in tracks."""
    from hjb_racer.printing import print_tracks
    from tracks.files import BUILTIN, load_track

    _report([load_track(name).summary() for name in BUILTIN], as_json, print_tracks)


@track.command()
@click.option("--out", type=_FILE, required=True, help="The track file to write.")
@click.option("--gates", type=click.IntRange(1, 10_000), help="[default: 6 to 14]")
@_seed
@_json
def generate(out: Path, gates: int | None, seed: int, as_json: bool) -> None:
    """Write a random track."""
    from tracks.generator import random_tracks

    _write_track(random_tracks(1, seed, gates=gates)[0], out, as_json)


@track.command()
@click.argument("name", default="Soccer_Field_Easy")
@click.option("--out", type=_FILE, help="The picture to write.  [default: NAME.png]")
@_json
def show(name: str, out: Path | None, as_json: bool) -> None:
    """Draw a built-in track or a track file."""
    require("matplotlib", "pictures")
    from racer.report.pictures import lap_picture, save_new
    from tracks.files import load_track

    shown, out = load_track(name), out or Path(f"{Path(name).stem}.png")
    save_new(
        lap_picture(shown, f"{shown.name}: {len(shown.gates)} gates, {shown.length_m:.0f} m"), out
    )
    _report(
        shown.summary() | {"picture": str(out)}, as_json, lambda _: print(printable(f"Wrote {out}"))
    )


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
def import_track(
    csv_file: Path | None,
    sim: str | None,
    level: str | None,
    out: Path,
    as_json: bool,
    **layout: Any,
) -> None:
    """Make a track file from a CSV list of gates, or from a running simulator."""
    from hjb_racer.racing import read_level
    from tracks.gate_lists import read_gate_list

    if csv_file and not (sim or level):
        _write_track(read_gate_list(csv_file, **layout), out, as_json)
    elif sim and not (csv_file or any(layout.values())):
        _write_track(read_level(sim, level), out, as_json)
    else:
        raise InputError("Give a CSV file (with --columns, --start), or --sim (with --level).")


def _write_track(made: Track, out: Path, as_json: bool) -> None:
    from hjb_racer.printing import print_tracks
    from tracks.files import save_track

    save_track(made, out)
    _report(made.summary() | {"file": str(out)}, as_json, lambda row: print_tracks([row]))


def main() -> None:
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
