"""The command line. Each command imports what it needs, so that `--help` is instant."""

import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tracks.errors import InputError, RacerError

_FILE = click.Path(dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)
_TRACK_HELP = "A built-in track's name, or a track file.  [default: Soccer_Field_Easy]"
_POLICY_HELP = "best, lookahead, hjb-rl, sl, hjb, or a checkpoint file."

_drone = click.option("--drone", type=_FILE, help="A drone file, in place of ADRL's own drone.")
_seed = click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), default=0, help="Repeats a run exactly."
)
_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
def cli() -> None:
    """Race drones in AirSim Drone Racing Lab (ADRL) with policies trained by HJB-RL."""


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
@click.option("--tier", type=click.IntRange(1, 3), default=1, help="ADRL's race tier.")
@click.option("--out", type=_FOLDER, default="runs", help="Where the flight record goes.")
@_json
def race(
    track: str | None, sim: str | None, drone: Path | None, as_json: bool, **entry: Any
) -> None:
    """Fly one race over RPC, in real time. Exits with 0 if every gate was passed."""
    from offline.racing import race_on
    from racer.console import print_race
    from racer.race import Entry

    result = race_on(sim, track, drone, Entry(**entry))
    _report(result, as_json, print_race)
    sys.exit(0 if result["gates_passed"] == result["gates_total"] else 1)


@cli.command()
@click.option("--track", default="Soccer_Field_Easy", help=_TRACK_HELP, show_default=False)
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=41451, help="0 takes a free one.")
@_drone
def sim(track: str, host: str, port: int, drone: Path | None) -> None:
    """Serve the mock ADRL until Ctrl-C."""
    from offline.mock.server import serve_until_interrupted
    from offline.mock.world import World
    from policies.drone import load_drone
    from racer.adrl.wire import Address
    from tracks.files import load_track

    serve_until_interrupted(World(load_track(track), load_drone(drone)), Address(host, port))


@cli.command()
@click.option(
    "--policy", "policies", multiple=True, default=["best"], help=f"{_POLICY_HELP} Repeatable."
)
@click.option("--track", "tracks", multiple=True, help=f"{_TRACK_HELP} Repeatable.")
@click.option("--races", type=click.IntRange(1, 1_000_000), default=200, help="On each track.")
@_drone
@_seed
@_json
def evaluate(
    policies: list[str], tracks: list[str], races: int, drone: Path | None, seed: int, as_json: bool
) -> None:
    """Fly many seeded races in this process, under the standard conditions."""
    from offline import evaluation
    from policies.drone import load_drone
    from racer.console import print_statistics
    from tracks.files import DEFAULT_TRACK, load_track

    loaded = [load_track(track) for track in tracks or [DEFAULT_TRACK]]
    rows = evaluation.evaluate(policies, loaded, races, seed, load_drone(drone))
    _report(rows, as_json, print_statistics)


@cli.command()
@click.argument("stage", type=click.Choice(["hjb", "sl", "hjb-rl", "lookahead"]))
@click.option("--out", type=_FOLDER, required=True, help="The folder for this run's checkpoints.")
@click.option("--track", help="For lookahead: tune the general policy to this track.")
@click.option("--init", help="Start from this policy, and skip the earlier stages.")
@click.option("--iterations", type=click.IntRange(1), help="In place of the stage's own number.")
@click.option(
    "--minutes", type=click.FloatRange(0, min_open=True), help="Stop early after this long."
)
@click.option("--resume", is_flag=True, help="Go on with the run in --out.")
@_seed
@_json
def train(track: str | None, as_json: bool, **run: Any) -> None:
    """Train a stage, and the earlier ones that it needs: hjb > sl > hjb-rl, or hjb > lookahead."""
    from offline import stages
    from offline.run_folder import Run
    from tracks.files import load_track

    result = {
        "checkpoint": str(stages.train(Run(track=load_track(track) if track else None, **run)))
    }
    _report(result, as_json, lambda _: print(f"Wrote {result['checkpoint']}"))


@cli.group()
def track() -> None:
    """Look at tracks."""


@track.command("list")
@_json
def list_tracks(as_json: bool) -> None:
    """List the built-in tracks."""
    from racer.console import print_tracks
    from tracks.files import BUILTIN, load_track

    _report([load_track(name).summary() for name in BUILTIN], as_json, print_tracks)


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"Note: {message}\n"
    try:
        cli()
    except RacerError as error:
        click.echo(f"Error: {' '.join(str(error).splitlines())}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)


if __name__ == "__main__":
    main()
