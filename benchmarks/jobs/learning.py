"""The recipe of `train quick`, until it laps under the record. Takes a seed."""

import sys

import numpy as np
import torch

from benchmarks.record_watch import RecordWatch
from offline.training.rl.lookahead import quick_trainer
from tracks.files import load_track

seed, watch = int(sys.argv[1]), RecordWatch()
torch.manual_seed(seed)
trainer = quick_trainer(load_track(), np.random.default_rng(seed))
while trainer.progress < 1 and not watch.is_over(trainer.actor.policy):
    trainer.iterate()
watch.print_result()
