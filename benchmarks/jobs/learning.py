"""The recipe of `train quick`, until it laps under the record. It takes a seed."""

import sys

import numpy as np
import torch

from benchmarks.record_watch import RecordWatch
from offline.training.rl.recipes import QUICK
from tracks.files import load_track

seed = int(sys.argv[1])
watch = RecordWatch()
torch.manual_seed(seed)
trainer = QUICK.trainer_from_nothing(load_track(), np.random.default_rng(seed))
while trainer.progress < 1 and not watch.is_over(trainer.actor.policy):
    trainer.iterate()
watch.print_result()
