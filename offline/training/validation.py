"""Races that check on a policy while it trains."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from offline.sim.link import LocalLink
from offline.training import ranks
from policies.policy import Policy
from racer.loop import fly
from racer.referee import unclean
from racer.results import Results
from tracks.courses import pack
from tracks.generator import VALIDATION
from tracks.track import Track

_SLOWEST_M_S = 3.0
_LONG_M = 1000.0
"""On longer tracks there are fewer races, each of which says more."""


@dataclass(frozen=True)
class Validation:
    """Noise-free races, by which the checkpoint to keep is chosen. They use draws of their own."""

    tracks: Sequence[Track]
    times: int
    """How often in a run."""
    unclean_weight: float
    """One per cent of unclean races is as bad as this many per cent of lap time."""
    selects: bool = True
    """If not, the races are only shown, and the latest policy is kept."""

    def measure(self, policy: Policy) -> dict[str, float]:
        length_m = float(np.median([track.length_m for track in self.tracks]))
        limit_s, tracks = (
            20 + length_m / _SLOWEST_M_S,
            self.tracks[:: math.ceil(length_m / _LONG_M)],
        )
        own = tracks[ranks.mine() % len(tracks) :: ranks.count()]
        link = LocalLink(pack(own), np.random.default_rng([ranks.mine(), VALIDATION]))
        results = Results.join(
            ranks.from_each(fly(link, policy, limit_s=limit_s, hopeless=unclean))
        )
        clean = float(results.clean.mean())
        time_s = float(results.time_s[results.clean].mean()) if clean else limit_s
        cost = time_s * (1 + self.unclean_weight * (1 - clean))
        return {"clean": clean, "time_s": time_s, "cost": cost}
