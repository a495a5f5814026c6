"""What the HJB start buys: `lookahead` learns Soccer Field from the cloned table and from nothing.

Run from the checkout: OMP_NUM_THREADS=1 python -m benchmarks.hjb_start
"""

import time

import numpy as np
import torch

from offline.sim.link import LocalLink
from offline.training.rl.lookahead import GENERAL
from policies.catalog import load_controller
from racer.loop import fly
from tracks.courses import pack
from tracks.files import load_track

ITERATIONS, CHECK_EVERY, RACES, SEEDS = 60, 4, 200, (1, 2, 3)
TRACK = load_track()


def measure(actor) -> tuple[float, float]:
    """The share of races that are clean with no aid's help, and their mean time."""
    link = LocalLink(pack([TRACK] * RACES), np.random.default_rng(12345))
    results = fly(link, actor.policy(), limit_s=30)
    clean = results.clean & (results.steps[:, 1:3].sum(axis=1) == 0)
    return clean.mean(), results.time_s[clean].mean() if clean.any() else np.nan


def learn(table, seed: int) -> str:
    torch.manual_seed(seed)
    rng, began = np.random.default_rng(seed), time.process_time()
    trainer = GENERAL.trainer(GENERAL.new_actor(table, [TRACK], rng), [TRACK], rng, ITERATIONS)
    spent, first_clean = time.process_time() - began, np.nan
    while trainer.iteration < ITERATIONS:
        if (
            np.isnan(first_clean)
            and trainer.iteration % CHECK_EVERY == 0
            and measure(trainer.actor)[0] >= 0.99
        ):
            first_clean = spent
        began = time.process_time()
        trainer.iterate()
        spent += time.process_time() - began
    clean, lap_s = measure(trainer.actor)
    return f"clean after {first_clean:3.0f} s; after {spent:.0f} s, {clean:.1%} in {lap_s:.2f} s"


if __name__ == "__main__":
    hjb = load_controller("hjb")
    GENERAL.trainer(
        GENERAL.new_actor(hjb, [TRACK], np.random.default_rng()),
        [TRACK],
        np.random.default_rng(),
        1,
    ).iterate()
    for name, table in (("HJB start", hjb), ("random start", None)):
        for seed in SEEDS:
            print(f"{name:12} seed {seed}: {learn(table, seed)}", flush=True)
