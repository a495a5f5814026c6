"""What the HJB start buys: `quick` learns Soccer Field from the cloned table and from nothing.

Run from the checkout: OMP_NUM_THREADS=1 python -m benchmarks.hjb_start
"""

import time

import numpy as np
import torch

from offline.sim.link import LocalLink
from offline.training.rl.recipes import QUICK
from policies.catalog import load_controller
from policies.control.supervisor import Aids
from racer.loop import fly
from tracks.courses import pack
from tracks.files import load_track

ITERATIONS = 240
CHECK_EVERY = 16
RACES = 200
SEEDS = (1, 2, 3)
TRACK = load_track()
RECIPE = QUICK.for_run(ITERATIONS)


def measure(actor) -> tuple[float, float]:
    """Return the share of races that are clean without any aid, and their mean time."""
    link = LocalLink(pack([TRACK] * RACES), np.random.default_rng(12345))
    results = fly(link, actor.policy(), aids=Aids.NONE, limit_s=30)
    clean = results.clean
    return clean.mean(), results.time_s[clean].mean() if clean.any() else np.nan


def new_trainer(table, rng):
    """Return the trainer of a network that is cloned from the table, or without one is random."""
    return RECIPE.trainer(RECIPE.new_actor(table, [TRACK], rng), [TRACK], rng)


def learn(table, seed: int) -> str:
    """Train once, and say how much processor time it took until 99 % of the races were clean."""
    torch.manual_seed(seed)
    began = time.process_time()
    trainer = new_trainer(table, np.random.default_rng(seed))
    spent = time.process_time() - began
    first_clean = np.nan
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
    new_trainer(hjb, np.random.default_rng()).iterate()  # This compiles the kernels off the clock.
    for name, table in (("HJB start", hjb), ("random start", None)):
        for seed in SEEDS:
            print(f"{name:12} seed {seed}: {learn(table, seed)}", flush=True)
