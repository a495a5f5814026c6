"""How long a process takes, from its start, to have a policy that beats Soccer Field's record."""

import json
import time

import numpy as np
import psutil

from offline.sim.link import LocalLink
from policies.control.supervisor import Aids
from racer.loop import fly
from racer.referee import unclean
from tracks.courses import pack
from tracks.files import load_track

RECORD_S = 10.382
CLEAN = 0.99
RACES = 1000
CHECK_EVERY_S = 0.25
GIVE_UP_S = 120


class RecordWatch:
    """A stopwatch that stands still while it races the policy, unaided and on draws of its own."""

    def __init__(self):
        self._checking_s = 0.0
        self._checked_at = 0.0
        self._result = {}

    def is_over(self, current_policy) -> bool:
        """Return whether the policy that `current_policy` gives beats the record, or time is up."""
        if (now := time.time()) - self._checked_at < CHECK_EVERY_S:
            return False
        age_s = (
            time.clock_gettime(time.CLOCK_BOOTTIME)
            + psutil.boot_time()
            - psutil.Process().create_time()
        )
        spent_s = age_s - self._checking_s
        self._result["time_s"] = spent_s
        self._result["reached"] = all(self._beats(current_policy(), n) for n in (32, RACES))
        self._checked_at = time.time()
        self._checking_s += self._checked_at - now
        return self._result["reached"] or spent_s > GIVE_UP_S

    def print_result(self) -> None:
        """Print the last check's `time_s` and `reached` as JSON."""
        print(json.dumps(self._result))

    def _beats(self, policy, races: int) -> bool:
        link = LocalLink(pack([load_track()] * races), np.random.default_rng(2027))
        results = fly(link, policy, aids=Aids.NONE, limit_s=12, abort_if=unclean)
        clean = results.clean.mean()
        lap_s = np.mean(results.time_s[results.clean].tolist() or np.inf)
        return bool(clean >= CLEAN and lap_s < RECORD_S)
