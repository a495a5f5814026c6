"""Flights from the logs that ADRL writes of its races."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from racer.report.flights import Flight, unfinished
from tracks.files import builtin_name, load_track
from tracks.jit import Array
from tracks.track import Track

_LOG_LINE = re.compile(r"^(\S+) time (\d+) (\w+) (\S+)$", re.MULTILINE)


def read_log(path: Path, text: str) -> list[Flight]:
    level = re.search(r"HEADER Level level_(\S+)", text)
    track = load_track(level[1]) if level and builtin_name(level[1]) else None
    series: dict[str, dict[str, dict[int, str]]] = defaultdict(lambda: defaultdict(dict))
    for vehicle, ms, key, value in _LOG_LINE.findall(text[: text.rfind("\n")]):
        series[vehicle][key][int(ms)] = value
    logged = [_logged_flight(path, track, vehicle, facts) for vehicle, facts in series.items()]
    if not (flights := [flight for flight in logged if flight]):
        raise ValueError("no vehicle in it flew")
    # Unreal's origin differs from level to level, and the first vehicle's pad shows by how much.
    if track:
        lower = track.start.position[2] - flights[0].pos[0, 2]
        for flight in flights:
            flight.pos[:, 2] += lower
    return flights


def _logged_flight(
    path: Path, track: Track | None, vehicle: str, facts: dict[str, dict[int, str]]
) -> Flight | None:
    """Up to its first `finished`: ADRL goes on counting penalties after that."""
    end_ms = min(facts["finished"], default=np.inf)
    poses = {ms: pose for ms, pose in facts["odometry_XYZRPY"].items() if ms <= end_ms}
    if len(set(poses.values())) < 2:
        return None
    ms = np.array(list(poses))
    table = np.loadtxt([pose.strip("()") for pose in poses.values()], delimiter=",")

    def running(key: str) -> Array:
        changes = [(at, int(value)) for at, value in facts[key].items() if at <= end_ms]
        times, values = np.array([(-1, 0), *changes]).T
        return np.asarray(values[np.searchsorted(times, np.append(ms[:-1], np.inf), "right") - 1])

    passed, missed = running("gates_passed"), running("gates_missed")
    result = unfinished(
        int(passed[-1]), int(missed[-1]), int(running("collision_count")[-1]), track
    )
    if facts["finished"] and not running("disqualified")[-1]:
        result |= {"finished": True, "time_s": end_ms / 1000}
        result["clean"] = not (result["collisions"] or result["gates_missed"])
        result["total_s"] = round(result["time_s"] + result["penalty_s"], 3)
    t, pos = ms / 1000, table[:, :3] * (0.01, 0.01, -0.01)
    turns = Rotation.from_euler("xyz", table[:, 3:], degrees=True)
    # Frames come unevenly, so differences are taken over several.
    before, after = (np.clip(np.arange(len(t)) + shift, 0, len(t) - 1) for shift in (-4, 4))
    span = (t[after] - t[before])[:, None]
    return Flight(
        f"{vehicle} ({path.stem[:19]})",
        track,
        result | {"policy": None, "vehicle": vehicle, "record": str(path)},
        t,
        pos,
        (pos[after] - pos[before]) / span,
        turns.as_quat(scalar_first=True),
        (turns[before].inv() * turns[after]).as_rotvec() / span,
        np.full(len(t), np.nan),
        passed + missed,
    )
