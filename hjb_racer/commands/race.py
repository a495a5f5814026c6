"""`race`: fly over RPC, on a running simulator or on the mock."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from hjb_racer.arguments import (
    DroneChoice,
    PathChoice,
    TrackChoice,
    as_drone,
    as_flag,
    as_folder,
    as_integer,
    as_text,
    as_track,
    flown_drone,
)
from hjb_racer.commands.simulators import SimChoice, as_endpoint, check_one_simulator, private_mock
from hjb_racer.printing import print_line, print_table
from offline.rehearsal.preparation import prepare
from policies.catalog import BEST, PolicyChoice, enter
from racer.loop import MAX_TIME_LIMIT_S, TIME_LIMIT_S
from racer.race import RaceOptions
from racer.race import race as race_at
from racer.summaries import RaceResult, SeriesResult
from racer.wording import aid_cells, count_cells, flown_by, lap_cells, outcome, race_cells
from tracks.base.errors import InputError
from tracks.base.values import checked_number
from tracks.files import builtin_name, level_name
from tracks.plausibility import check_raceable
from tracks.track import Track

_MAX_TAKEOFF_M = 50


def race(
    policy: PolicyChoice = BEST,
    track: TrackChoice | None = None,
    *,
    sim: "SimChoice | None" = None,
    drone: DroneChoice | None = None,
    vehicle: str = "drone_1",
    tier: int = 1,
    view: bool = False,
    join: bool = False,
    races: int = 1,
    time_limit: float = TIME_LIMIT_S,
    takeoff_height: float = 0.0,
    lockstep: bool = False,
    seed: int | None = None,
    out: PathChoice = "runs",
) -> RaceResult | SeriesResult:
    """Fly a race over RPC, in real time or in lockstep, and write its flight record.

    Args:
        policy: A shipped policy's name, a checkpoint file, "file.py:Class", what `load_policy`
            returns, or an object with a `command` or a `thrust` method.
        track: A `Track`, a built-in track's name or a track file, or with `sim` the name of any
            ADRL level. By default it is the simulator's present level, or Soccer_Field_Easy.
        sim: The "HOST" or "HOST:PORT" of a running simulator, or a `Mock`. Without it, a mock is
            started.
        drone: The mock's `Drone`, or a drone file. By default it is the policy's own. With `sim`,
            it tells "best" and "racing-line" what that simulator flies.
        vehicle: The drone's name in ADRL's settings.json.
        tier: ADRL's race tier. Only 1 is flown.
        view: Whether to show the drone's camera in a window.
        join: Whether to enter a race that another client loads and starts.
        races: How many races to fly, without reloading the level. Each plans round the obstacles
            that those before it touched.
        time_limit: The longest that a race may take, in simulated seconds.
        takeoff_height: How many metres to climb first, as over the walls of a start box.
        lockstep: Whether the mock's clock moves only while the client waits for it. The race is
            then many times quicker than real time, and its record is the same on every run.
        seed: With a seed, the mock draws each race's thrust, drag and delay as `evaluate` does.
        out: The folder for the flight records.

    Returns:
        A dict with `finished`, `clean`, `ending`, `time_s` (simulated seconds, or None),
        `penalty_s`, `gates_passed`, `collisions`, `min_clearance_m`, the `record`'s path and more.
        For several races it has `evaluate`'s figures instead, and each race under `results`.
    """
    address = as_endpoint(sim)
    given_drone = as_drone(drone)
    entrant = enter(policy)  # A typo should not wait for a level to load.
    check_one_simulator(address, lockstep=as_flag("lockstep", lockstep), seed=seed)
    if not entrant.rehearses:
        check_one_simulator(address, drone=given_drone)
    options = RaceOptions(
        policy=entrant,
        vehicle=as_text("vehicle", vehicle),
        tier=as_integer("tier", tier, 1, 3),
        join=as_flag("join", join),
        view=as_flag("view", view),
        races=as_integer("races", races),
        time_limit=checked_number("time_limit", time_limit, 1, MAX_TIME_LIMIT_S),
        takeoff_height=checked_number("takeoff_height", takeoff_height, 0, _MAX_TAKEOFF_M),
        drone=given_drone,
        out=as_folder("out", out),
        prepare=prepare,
    )
    if address and join and not address.is_real_time:
        raise InputError("In lockstep no other client can start a race. Leave out join.")
    if address:
        wanted = _level_or_track(track)
        if isinstance(wanted, Track):
            check_raceable(wanted, (given_drone or entrant.controller.drone).radius)
        return race_at(address, wanted, options)
    if join:
        raise InputError(
            "--join enters a race on a running simulator. Give its address with --sim."
        )
    served = as_track(track)
    flown = flown_drone(entrant, given_drone)
    check_raceable(served, flown.radius)
    with private_mock(served, flown, lockstep=lockstep, seed=seed) as mock:
        return race_at(mock, served, replace(options, drone=flown))


def _level_or_track(track: object) -> Track | str | None:
    """Return what to ask of a running simulator: a level's name, a track, or nothing."""
    if isinstance(track, str):
        if name := level_name(track):
            return name
        if track.isidentifier() and not (builtin_name(track) or Path(track).exists()):
            return track
    return None if track is None else as_track(track)


def each_race(result: RaceResult | SeriesResult) -> list[RaceResult]:
    """Return the single races in what `race` returned."""
    return cast(SeriesResult, result)["results"] if "results" in result else [result]


def print_race(result: RaceResult | SeriesResult) -> None:
    """Print what `race` returned, for one race or for several."""
    if "results" in result:
        _print_series(cast(SeriesResult, result))
        return
    print_line(outcome(result))
    if (wall_time_s := result["wall_time_s"]) is not None:
        simulated = f" for {result['time_s']:.3f} simulated" if result["finished"] else ""
        print_line(f"  wall time {wall_time_s:.3f} s{simulated}; ADRL's timer counts wall time")
    print_line(f"  gates     {result['gates_passed']} of {result['gates_total']}")
    print_line(f"  contacts  {result['collisions']}")
    if (clearance_m := result["min_clearance_m"]) is not None:
        print_line(f"  clearance {clearance_m:.2f} m at the least")
    print_line(f"  flown by  {flown_by(result)}")
    print_line(f"  record    {result['record']}")
    _print_learned([result])


def _print_series(series: SeriesResult) -> None:
    disqualified = {"disqualified": str(series["disqualified"])}
    together = count_cells(series) | disqualified | lap_cells(series) | aid_cells(series)
    print_table([together], left=("policy", "track"))
    print_line()
    rows = [race_cells(one) | {"record": one["record"]} for one in series["results"]]
    print_table(rows, left=("flown by", "record"))
    _print_learned(series["results"])


def _print_learned(results: list[RaceResult]) -> None:
    if paths := [result["learned_track"] for result in results if result["learned_track"]]:
        print_line(f"The drone found obstacles. To plan round them, give --track {paths[-1]}")
