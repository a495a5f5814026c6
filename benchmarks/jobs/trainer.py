"""Decisions per second of the trainer. Under torchrun, each rank is pinned to a core of its own."""

import json
import os
import sys
import time

if "LOCAL_RANK" in os.environ:
    os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[int(os.environ["LOCAL_RANK"])]])

import numpy as np

from offline.training.rl import ranks, recipes
from offline.training.rl.networks import Actor
from policies.catalog import find_checkpoint
from policies.drone import ADRL_DRONE
from policies.observations.catalog import RACE_OBSERVATIONS
from tracks.generator import TRAINING, random_tracks

ITERATIONS = 10

with ranks.joined():
    recipe = getattr(recipes, sys.argv[1])
    rng = np.random.default_rng(0)
    tracks = random_tracks(20, 0, TRAINING)
    if recipe.imitation:
        actor = Actor.from_checkpoint(find_checkpoint("lookahead"), RACE_OBSERVATIONS, ADRL_DRONE)
    else:
        actor = recipe.new_actor(None, tracks, rng)
    trainer = recipe.trainer(actor, tracks, rng)
    trainer.iteration = recipe.optimiser.warm_up
    trainer.iterate()
    began = time.perf_counter()
    for _ in range(ITERATIONS):
        trainer.iterate()
    decisions = ITERATIONS * recipe.optimiser.drones * recipe.optimiser.horizon
    if ranks.rank() == 0:
        print(json.dumps(decisions / (time.perf_counter() - began)))
