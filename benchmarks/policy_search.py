"""Hand-set gains against three ways of tuning them, at equal numbers of episodes.

Run from the checkout: OMP_NUM_THREADS=1 python -m benchmarks.policy_search
"""

import numpy as np
from matplotlib.figure import Figure

from offline.sim.races import run_races
from offline.training.search.episodes import RACES_EACH
from offline.training.search.optimisers import OPTIMISERS, POPULATION
from offline.training.search.stage import POLICY_GRADIENT, gains_of, guesses
from policies.line_follower import HAND_SET, LineFollower
from tracks.files import load_track

GENERATIONS = 15
SEEDS = range(5)
RACES = 50
TRACK = load_track()
START = gains_of(HAND_SET)


def measure(history) -> tuple[np.ndarray, np.ndarray]:
    """Return each set of gains' mean time with penalties, and its share of clean races."""
    results = run_races(
        LineFollower(np.repeat(history, RACES, axis=0)), [TRACK], len(history) * RACES
    )
    times = np.where(results.complete, results.time_s, np.nan)
    mean_time_s = np.nanmean(times.reshape(-1, RACES), axis=1)
    return mean_time_s, results.clean.reshape(-1, RACES).mean(axis=1)


if __name__ == "__main__":
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    episodes = np.arange(GENERATIONS + 1) * POPULATION * RACES_EACH
    [hand_s], [hand_clean] = measure([START])
    print(f"hand-set: {hand_s:.2f} s, {hand_clean:.0%} clean")
    axes.axhline(hand_s, color="grey", linestyle=":", label="hand-set")
    for method in (*OPTIMISERS, POLICY_GRADIENT):
        runs = [
            [START, *guesses(method, TRACK, START, GENERATIONS, np.random.default_rng(s))]
            for s in SEEDS
        ]
        times, clean = np.array([measure(run) for run in runs]).transpose(1, 0, 2)
        last_s = times[:, -1]
        last_clean = clean[:, -1].mean()
        print(f"{method}: {last_s.mean():.2f} ± {last_s.std():.2f} s, {last_clean:.0%} clean")
        axes.plot(episodes, np.median(times, axis=0), label=method)
        axes.fill_between(episodes, times.min(axis=0), times.max(axis=0), alpha=0.15)
    axes.set(xlabel="episodes", ylabel="lap with penalties (s)", ylim=(9, 1.2 * hand_s))
    axes.legend(title="median and range of five seeds")
    figure.savefig("docs/policy-search.png")
