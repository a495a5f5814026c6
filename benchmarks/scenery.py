"""What known obstacles cost: in lap time on random tracks, and in computing as they multiply."""

import time
from dataclasses import replace

import numpy as np

import hjb_racer
from benchmarks.processes import print_heading, print_row
from offline.evaluation.batches import Batch, Settings, fly_batch
from offline.sim.conditions import STANDARD
from offline.sim.slow_link import Latency
from policies.catalog import enter
from policies.drone import ADRL_DRONE
from racer.loop import TIME_LIMIT_S
from tracks.files import load_track
from tracks.generator import random_tracks
from tracks.scatter import random_scenery

TRACKS = 200
NEAR = 20


def laps(tracks):
    """Race the racing line once on each track, as `evaluate` does."""
    settings = Settings(
        seed=0,
        conditions=STANDARD,
        latency=Latency(),
        recovery=False,
        limit_s=TIME_LIMIT_S,
        records=0,
        refuses=False,
    )
    return fly_batch(enter("racing-line"), ADRL_DRONE, Batch("", tracks, 1), settings).results


def forest(count: int) -> hjb_racer.Track:
    """Return Soccer Field with a few trees 6 m to 8 m from a gate, and the rest from 60 m on."""
    track = load_track()
    rng = np.random.default_rng(0)
    gates = np.array([gate.position for gate in track.gates])
    middle = gates.mean(axis=0)
    near = middle + rng.uniform(-25, 25, (2000, 3)) * [1, 1, 0]
    gaps = np.linalg.norm(near[:, None] - gates, axis=2).min(axis=1)
    turns = rng.uniform(0, 2 * np.pi, count)
    far = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns]) * rng.uniform(
        60, 900, (count, 1)
    )
    places = [*near[(gaps > 6) & (gaps < 8)][:NEAR], *(middle + far)][:count]
    return replace(track, obstacles=[hjb_racer.Cylinder(place, 0.3, 10) for place in places])


def seconds(policy: str, track: hjb_racer.Track, races: int) -> str:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        hjb_racer.evaluate(policy, track, races=races)
        times.append(time.perf_counter() - began)
    return f"{min(times):.2f}"


def computing() -> None:
    print_heading("Obstacles", "1000 races of `lookahead` (s)", "Rehearsal and one race (s)")
    for count in (0, NEAR, 1000, 10_000):
        track = forest(count)
        print_row(count, seconds("lookahead", track, 1000), seconds("racing-line", track, 1))


def main() -> None:
    computing()
    plain = laps(random_tracks(TRACKS))
    among = laps(random_scenery(TRACKS))
    slower = np.where(among.complete, among.time_s, np.inf) / plain.time_s - 1
    print_heading("Tracks", "Clean", "Median slower", "90th percentile")
    print_row(TRACKS, among.clean.sum(), *(f"{x:.1%}" for x in np.percentile(slower, [50, 90])))
