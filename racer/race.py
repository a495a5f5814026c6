"""Races on a simulator, from its address to the flight records."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from policies.belief import Belief
from policies.catalog import BEST, GENERAL, RACING_LINE, PolicyChoice, enter
from policies.control.supervisor import rate_gains_for
from policies.controller import Controller
from policies.drone import Drone
from policies.entrant import Entrant, Setup, unrehearsed
from racer.adrl.client import Client
from racer.adrl.feed import Timing
from racer.adrl.level import join_race, line_up, open_level
from racer.adrl.link import AdrlLink
from racer.adrl.wire import Endpoint
from racer.clearance import least_clearance_m
from racer.early_rehearsal import EarlyRehearsal
from racer.experience import Experience
from racer.link import Reading
from racer.loop import TIME_LIMIT_S, Step, fly, warm_up
from racer.record import RecordWriter
from racer.results import Ending, Results
from racer.summaries import RaceResult, RaceSummary, SeriesResult
from racer.viewer import viewing
from tracks.base.errors import InputError, RacerError
from tracks.base.progress import progress_bar, say
from tracks.courses import pack
from tracks.files import load_track
from tracks.track import Track

MAX_DELAY_S = 0.13
"""This is the longest round trip at which we have measured races to stay clean."""
_NOTABLE_DELAY_S = 0.01


@dataclass(frozen=True)
class RaceOptions:
    """Who races, how, and where the records go."""

    policy: PolicyChoice = GENERAL
    vehicle: str = "drone_1"
    tier: int = 1
    join: bool = False
    view: bool = False
    races: int = 1
    time_limit: float = TIME_LIMIT_S
    takeoff_height: float = 0.0
    """Transit climbs this many metres over the pad before the policy flies."""
    drone: Drone | None = None
    """This is the drone that the simulator flies, where that is known."""
    out: Path = Path("runs")
    prepare: Callable[[Entrant, Sequence[Track], Setup], list[Entrant]] = unrehearsed
    """This says who flies each track for a policy. One that rehearses needs our own simulator."""

    def __post_init__(self) -> None:
        if self.tier != 1:
            raise InputError(
                f"Tier {self.tier} must find the gates with the camera, which hjb-racer cannot do. "
                "Race tier 1, which runs on any level."
            )
        if self.join and self.races > 1:
            raise InputError("With --join the other client starts each race. Leave out --races.")


def race(
    address: Endpoint, wanted: Track | str | None, options: RaceOptions
) -> RaceResult | SeriesResult:
    """Race on the simulator at that address, and return what `race --json` prints.

    `wanted` is a level to load, or a track whose floor and ceiling go with the gates that are
    there, or None for those gates as they are.
    """
    entrant = enter(options.policy)
    if options.takeoff_height and entrant.controller.flies_routes:
        raise InputError(f"{entrant.name} plans its own take-off. Leave out --takeoff-height.")
    if options.view and not address.is_real_time:
        raise InputError("In lockstep there is no time to watch. Leave out --view or --lockstep.")
    with (
        closing(Client(address, options.vehicle)) as client,
        viewing(address, options.vehicle) if options.view else nullcontext(),
    ):
        say(f"Connected to {address}; reading the level")
        chosen, links = (_join if options.join else _line_up)(client, wanted, entrant, options)
        first = next(links)
        track = first.track
        gates = len(track.passes)
        if chosen.why:
            say(f"{BEST} chose {chosen.name}. {chosen.why}")
        say(f"{chosen.name} races {track.name}: {gates} gates, {track.length_m:.0f} m")

        experience = Experience(track, (options.drone or chosen.controller.drone).radius)
        flown: list[tuple[Results, RaceResult]] = []
        with progress_bar("race", gates * options.races, timed=options.races > 1) as update:

            def show(step: Step) -> None:
                done = gates * len(flown) + step.scores["next_gate"][0]
                update(done, _progress_note(step, gates))

            for link in chain([first], links):
                flown.append(_fly_and_record(client, link, chosen, experience, options, show))
                if experience.discoveries.has_news and len(flown) < options.races:
                    setup = _setup(entrant, link.timing, options)
                    chosen = experience.adopt(chosen, partial(_again, entrant, setup, options))

    each = [result for _, result in flown]
    if options.races == 1:
        return each[0]
    together = Results.join([results for results, _ in flown])
    series: SeriesResult = {
        "policy": chosen.name,
        "why": chosen.why,
        "track": track.name,
        **together.statistics(),
        "disqualified": int((together.endings == Ending.DISQUALIFIED).sum()),
        "results": each,
    }
    return series


def _line_up(
    client: Client, wanted: Track | str | None, entrant: Entrant, options: RaceOptions
) -> tuple[Entrant, Iterator[AdrlLink]]:
    """Return who flies, and the links, each of which is made once the race before it is over."""
    level = open_level(client, wanted)
    first = line_up(client, level)
    _check_delay(entrant, first.timing.delay_s)
    chosen = _prepared(entrant, _setup(entrant, first.timing, options), options, first.track)
    return chosen, chain([first], (line_up(client, level) for _ in range(options.races - 1)))


def _join(
    client: Client, wanted: Track | str | None, entrant: Entrant, options: RaceOptions
) -> tuple[Entrant, Iterator[AdrlLink]]:
    """Return who flies, and the link for the race that another client starts.

    The clock of that race does not wait, so all is compiled and rehearsed while it is awaited.
    """
    stand_in = enter(RACING_LINE) if entrant.rehearses else entrant
    warm_up(stand_in.controller, Belief(pack([load_track()]), stand_in.controller.drone))
    if entrant.rehearses:  # A compiler in the background would stall the race.
        _prepared(entrant, Setup(), options, load_track())
    rehearsal = EarlyRehearsal()

    def get_ready(tracks: Sequence[Track], timing: Timing) -> None:
        _check_delay(entrant, timing.delay_s)
        if entrant.rehearses:
            rehearsal.begin(
                tracks, partial(_prepared, entrant, _setup(entrant, timing, options), options)
            )
        say("Waiting for another client to start a race")

    link = join_race(client, wanted, get_ready)
    if chosen := rehearsal.entrant_for(link.track):
        return chosen, iter([link])
    if entrant.rehearses:
        say("No rehearsal from this pad was ready, so the racing line is flown with wide margins")
    return stand_in.on([link.track], _setup(entrant, link.timing, options)), iter([link])


def _setup(entrant: Entrant, timing: Timing, options: RaceOptions) -> Setup:
    delay_ms = 1000 * timing.delay_s if timing.delay_s > _NOTABLE_DELAY_S else 0.0
    return Setup(options.drone or entrant.controller.drone, options.takeoff_height, delay_ms)


def _prepared(entrant: Entrant, setup: Setup, options: RaceOptions, track: Track) -> Entrant:
    return options.prepare(entrant, [track], setup)[0]


def _again(entrant: Entrant, setup: Setup, options: RaceOptions, track: Track) -> Entrant | None:
    """Return who flies a track whose obstacles have changed, or None if that changes nothing."""
    return _prepared(entrant, setup, options, track) if entrant.rehearses else None


def _fly_and_record(
    client: Client,
    link: AdrlLink,
    entrant: Entrant,
    experience: Experience,
    options: RaceOptions,
    show: Callable[[Step], None],
) -> tuple[Results, RaceResult]:
    gains = rate_gains_for(entrant.controller)
    record = RecordWriter(
        options.out,
        experience.believed(link.track),
        entrant.name,
        options.vehicle,
        gains,
        why=entrant.why,
        line=entrant.planned_path,
        is_dated=link.is_real_time,
    )
    kept = f"The flight so far is in {record.path}"

    def watch(step: Step) -> None:
        record.add(step)
        show(step)

    try:
        with closing(record):
            results, summary = _fly_and_measure(
                link, entrant.controller, experience, options, watch
            )
            record.finish(summary)
    except RacerError as error:
        raise RacerError(f"{error} {kept}") from error
    except KeyboardInterrupt:
        client.hand_back()
        raise RacerError(
            f"Interrupted. The drone was stopped and control handed back. {kept}"
        ) from None
    result: RaceResult = {
        **summary,
        "record": str(record.path),
        "policy": entrant.name,
        "why": entrant.why,
        "track": link.track.name,
        "learned_track": experience.save_beside(record.path),
    }
    return results, result


def _fly_and_measure(
    link: AdrlLink,
    controller: Controller,
    experience: Experience,
    options: RaceOptions,
    watch: Callable[[Step], None],
) -> tuple[Results, RaceSummary]:
    readings: list[Reading] = []
    next_gates: list[int] = []

    def keep(step: Step) -> None:
        watch(step)
        readings.append(step.reading)
        next_gates.append(int(step.scores["next_gate"][0]))

    results = fly(
        link,
        controller,
        believed=pack([experience.believed(link.track)]),
        discoveries=[experience.discoveries],
        takeoff_height_m=options.takeoff_height,
        limit_s=options.time_limit,
        stop=True,
        watch=keep,
    )
    summary = results.summary(0)
    path = np.array([one.states["pos"][0] for one in readings if one.time_s < one.ended_s])
    radius_m = (options.drone or controller.drone).radius
    clearance_m = least_clearance_m(link.courses, path, np.array(next_gates), radius_m)
    summary["tier"] = options.tier
    summary["wall_time_s"] = (
        _wall_time_s(readings, summary["time_s"]) if link.is_real_time else None
    )
    summary["min_clearance_m"] = 0.0 if summary["collisions"] else round(clearance_m, 3)
    return results, summary


def _wall_time_s(readings: list[Reading], time_s: float | None) -> float | None:
    """Return what a wall clock showed at that simulated time."""
    if time_s is None:
        return None
    times_s, walls_s = np.array([(reading.time_s, reading.wall_s) for reading in readings]).T
    return round(float(np.interp(time_s, times_s, walls_s)), 3)


def _check_delay(entrant: Entrant, delay_s: float) -> None:
    if entrant.controller.flies_routes:
        return
    trip = f"The round trip to the simulator takes {1000 * delay_s:.0f} ms of simulated time"
    if delay_s > MAX_DELAY_S:
        raise RacerError(
            f"{trip}, and policies can take {1000 * MAX_DELAY_S:.0f}. Run closer to it, lower its "
            "ClockSpeed, or use --policy spline."
        )
    if delay_s > _NOTABLE_DELAY_S:
        say(f"{trip}; predicting that far ahead")


def _progress_note(step: Step, gates: int) -> str:
    score = step.scores[0]
    speed = np.linalg.norm(step.reading.states["vel"][0])
    time_s = score["gate_s"] if score["next_gate"] == gates else step.reading.time_s
    return (
        f"gate {score['next_gate']:2}/{gates}  {time_s:6.2f} s  {speed:4.1f} m/s  "
        f"contacts {score['collisions']}"
    )
