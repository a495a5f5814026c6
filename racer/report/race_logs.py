"""Flights from the logs that ADRL writes of its races."""

import re
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from racer.report.flights import Flight, shares
from racer.results import Ending, outcome_of
from racer.summaries import FlightResult
from tracks.base.arrays import Array
from tracks.files import builtin_name, load_track
from tracks.track import Track

_NUMBER = r"-?\d+(?:\.\d+)?"
_FACT = re.compile(r"(\S+)\s+time\s+(\d{1,12})\s+(\w+)\s+(\S+)")
_POSE = re.compile(rf"\({_NUMBER}(?:,{_NUMBER}){{5}}\)")
_COUNTS = ("gates_passed", "gates_missed", "collision_count", "disqualified", "finished")
_DIFFERENCE_FRAMES = 4
"""Frames come unevenly, so differences are taken over so many before and after."""

Facts = dict[str, dict[int, str]]
"""These are a vehicle's logged values, by key and then by millisecond."""


def _facts_by_vehicle(text: str) -> dict[str, Facts]:
    lines = [line.strip() for line in text.split("\n")]
    if not lines[-1].endswith(("finished 1", "disqualified 1")):
        lines.pop()  # It has no line end, so a crash may have cut it short.
    series: dict[str, Facts] = defaultdict(lambda: defaultdict(dict))
    for number, line in enumerate(lines, 1):
        if not line or line.startswith(("HEADER", "signature")):
            continue
        if not (fact := _FACT.fullmatch(line)):
            raise ValueError(f"line {number} is not `VEHICLE time MILLISECONDS KEY VALUE`")
        vehicle, ms, key, value = fact.groups()
        if (key in _COUNTS and not value.isdecimal()) or (
            key == "odometry_XYZRPY" and not _POSE.fullmatch(value)
        ):
            raise ValueError(f"line {number} has no valid {key}")
        series[vehicle][key][int(ms)] = value
    return series


def read_log(path: Path, text: str) -> list[Flight]:
    """Return a flight for each vehicle that moved."""
    level = re.search(r"HEADER\s+Level\s+level_(\S+)", text)
    track = load_track(level[1]) if level and builtin_name(level[1]) else None
    tier = re.search(r"HEADER\s+Tier\s+(\d+)", text)
    series = _facts_by_vehicle(text)
    logged = [_logged_flight(path, track, vehicle, facts) for vehicle, facts in series.items()]
    if not (flights := [flight for flight in logged if flight]):
        raise ValueError("no vehicle in it flew")
    for flight in flights:
        flight.result["tier"] = int(tier[1]) if tier else None
    # Unreal's origin differs from level to level, and the first vehicle's pad shows by how much.
    if track:
        offset_z = track.start.position[2] - flights[0].pos[0, 2]
        for flight in flights:
            flight.pos[:, 2] += offset_z
    return flights


def _first_ms(flags: dict[int, str]) -> float:
    return min((ms for ms, flag in flags.items() if int(flag)), default=np.inf)


def _logged_flight(path: Path, track: Track | None, vehicle: str, facts: Facts) -> Flight | None:
    """Read up to the vehicle's first `finished`: ADRL goes on counting penalties after that."""
    disqualified_ms = _first_ms(facts["disqualified"])
    disqualified = disqualified_ms < np.inf
    end_ms = min(_first_ms(facts["finished"]), disqualified_ms)
    poses = {ms: pose for ms, pose in sorted(facts["odometry_XYZRPY"].items()) if ms <= end_ms}
    if len(set(poses.values())) < 2:
        if disqualified:
            warnings.warn(
                f"{vehicle} in {path.name} was disqualified before it moved, and is left out.",
                stacklevel=1,
            )
        return None
    ms = np.array(list(poses))
    table = np.loadtxt([pose.strip("()") for pose in poses.values()], delimiter=",")

    def count_at_poses(key: str) -> Array:
        changes = [(at, int(value)) for at, value in sorted(facts[key].items()) if at <= end_ms]
        times, values = np.array([(-1, 0), *changes]).T
        return np.asarray(values[np.searchsorted(times, np.append(ms[:-1], np.inf), "right") - 1])

    passed = count_at_poses("gates_passed")
    missed = count_at_poses("gates_missed")
    collisions = count_at_poses("collision_count")
    time_s = None if disqualified or end_ms == np.inf else end_ms / 1000
    gates_total = len(track.passes) if track else None
    outcome = outcome_of(time_s, int(passed[-1]), int(missed[-1]), gates_total, int(collisions[-1]))
    outcome["disqualified"] = disqualified
    outcome["wall_time_s"] = time_s
    if disqualified:
        outcome["ending"] = Ending.DISQUALIFIED.label
    unknown = np.full(len(ms), np.nan)
    result: FlightResult = {
        "track": track.name if track else None,
        **outcome,
        **shares(unknown),
        "policy": None,
        "why": None,
        "vehicle": vehicle,
        "record": str(path),
    }

    t = ms / 1000
    pos = table[:, :3] * (0.01, 0.01, -0.01)  # Unreal's axes are in centimetres, with z up.
    attitudes = Rotation.from_euler("xyz", table[:, 3:], degrees=True)
    before = np.maximum(np.arange(len(t)) - _DIFFERENCE_FRAMES, 0)
    after = np.minimum(np.arange(len(t)) + _DIFFERENCE_FRAMES, len(t) - 1)
    span_s = (t[after] - t[before])[:, None]
    return Flight(
        track=track,
        result=result,
        t=t,
        pos=pos,
        vel=(pos[after] - pos[before]) / span_s,
        quat=attitudes.as_quat(scalar_first=True),
        rates=(attitudes[before].inv() * attitudes[after]).as_rotvec() / span_s,
        throttle=unknown,
        next_gate=passed + missed,
        gates_missed=missed,
        collisions=collisions,
        touched=np.diff(collisions, prepend=0) > 0,  # A log tells only of penalised contacts.
        modes=unknown,
    )
