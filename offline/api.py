"""`race` and `evaluate` for Python. Each returns what its command prints with `--json`."""

from pathlib import Path
from typing import Any

from offline import evaluation
from offline.racing import race_on
from policies.catalog import BEST, PolicyChoice
from policies.drone import ADRL_DRONE, Drone
from racer.race import Entry
from tracks.files import DEFAULT_TRACK, load_track
from tracks.track import Track


def race(
    policy: PolicyChoice = BEST,
    track: Track | str | Path | None = None,
    *,
    sim: str | None = None,
    drone: Drone | None = None,
    out: str | Path = "runs",
) -> dict[str, Any]:
    """One race over RPC, in real time: on the simulator at `sim`, or else on the mock."""
    track = load_track(track) if isinstance(track, Path) else track
    return race_on(sim, track, drone, Entry(policy, out=Path(out)))


def evaluate(
    policy: PolicyChoice = BEST,
    track: Track | str | Path = DEFAULT_TRACK,
    *,
    races: int = 200,
    seed: int = 0,
    drone: Drone = ADRL_DRONE,
) -> dict[str, Any]:
    """Seeded races in this process, under the standard conditions."""
    track = track if isinstance(track, Track) else load_track(track)
    return evaluation.evaluate(
        [policy], [track], evaluation.Evaluation(races, seed=seed, drone=drone)
    )[0]
