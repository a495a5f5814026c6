"""Races that check on a policy while it trains."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from offline.sim.conditions import STANDARD, Conditions
from offline.sim.link import LocalLink
from offline.training.rl import ranks
from policies.control.supervisor import Aids
from policies.controller import Controller
from racer.loop import fly, time_limit_s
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
    """Races without noise or recovery, on draws of their own, which choose the policy to keep."""

    tracks: Sequence[Track]
    times: int
    """The races are flown this many times in a run."""
    unclean_weight: float
    """One per cent of unclean races is as bad as this many per cent of lap time."""
    selects: bool = True
    """If not, the races are only shown, and the latest policy is kept."""
    conditions: Conditions = STANDARD

    def measure(self, policy: Controller) -> dict[str, float]:
        """Return the `clean` share of the races, the `policy_share` of their steps and a `cost`.

        The policy flies its own drone. If any race is clean, `time_s` is the mean time of those.
        """
        length_m = float(np.median([track.length_m for track in self.tracks]))
        limit_s = time_limit_s(length_m, _SLOWEST_M_S)
        tracks = self.tracks[: math.ceil(len(self.tracks) / math.ceil(length_m / _LONG_M))]
        own_tracks = tracks[ranks.rank() % len(tracks) :: ranks.count()]
        rng = np.random.default_rng([ranks.rank(), VALIDATION])
        link = LocalLink(pack(own_tracks), rng, policy.drone, self.conditions)
        own_results = fly(link, policy, aids=Aids.TRANSIT, limit_s=limit_s, abort_if=unclean)
        results = Results.join(ranks.from_each(own_results))
        clean = float(results.clean.mean())
        time_s = float(results.time_s[results.clean].mean()) if clean else limit_s
        cost = time_s * (1 + self.unclean_weight * (1 - clean))
        figures = {"clean": clean, "policy_share": results.shares()["policy_share"], "cost": cost}
        return figures | {"time_s": time_s} if clean else figures


def describe(figures: dict[str, float]) -> str:
    """Put what `Validation.measure` returned into words."""
    if "time_s" not in figures:
        return "no race clean"
    text = "{clean:.1%} of races clean, {time_s:.2f} s, {policy_share:.0%} flown by the policy"
    return text.format(**figures)
