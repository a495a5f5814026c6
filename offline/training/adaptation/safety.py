"""The fastest policy whose sampled races stay under a risk, by the one trainer.

The constraint enters as a Lagrange multiplier on the penalties for crashes and near misses. It
rises while too many sampled races are unsafe, and falls while few are.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.stats import beta

from offline.envs.batch_env import Connect
from offline.envs.race_task import RaceTask, Reward
from offline.training.rl.lookahead import SPECIALIST
from offline.training.rl.networks import Actor
from offline.training.rl.policy_gradient import Trainer
from policies.control.supervisor import Aids
from policies.network import NetworkPolicy
from policies.observations.catalog import GATE_SEQUENCE
from racer.loop import fly
from racer.referee import unclean
from racer.results import Results
from tracks.base.arrays import Array
from tracks.courses import pack
from tracks.track import Track

SETTINGS = replace(SPECIALIST.settings, iterations=300, drones=1024, noise=(0.055, 0.015))
_CHECKS, _CHECK_RACES = 20, 512
_CONFIDENCE = 0.95
_BATCH_RACES, _MOST_RACES = 2048, 40_960
LEAST_RISK = 1e-4
"""So many races cannot show a much smaller one."""
_AIM = 0.4
"""Of the allowed risk. A policy right at the limit could not be shown to be under it."""
_MULTIPLIERS = (0.2, 6.0)
"""Even with no constraint a crash must cost something, or it is an easy way out of the race."""
_SLOWEST_M_S = 4.0


class Estimate(NamedTuple):
    """Races on sampled drones, without noise or recovery. One is unsafe unless it is clean."""

    races: int
    unsafe: int
    time_s: float
    """The mean of the clean ones; infinite if there are none."""
    policy_share: float
    """The share of the steps that the policy flew. Transit flew the rest."""

    @property
    def risk(self) -> float:
        return self.unsafe / self.races

    @property
    def risk_bound(self) -> float:
        """Clopper and Pearson's upper confidence bound."""
        safe = self.races - self.unsafe
        return float(beta.ppf(_CONFIDENCE, self.unsafe + 1, safe)) if safe else 1.0


class Candidate(NamedTuple):
    arrays: dict[str, Array]
    estimate: Estimate
    iterations: int


@dataclass(frozen=True)
class Problem:
    track: Track
    connect: Connect
    """Each link that it makes has fresh draws from the posterior."""
    risk: float

    def estimate(self, arrays: dict[str, Array], races: int, rng: np.random.Generator) -> Estimate:
        """Race a network that many times, each on a fresh draw of the drone."""
        policy = NetworkPolicy.from_arrays(GATE_SEQUENCE, arrays)
        limit_s = 10 + self.track.length_m / _SLOWEST_M_S
        batches = []
        for flown in range(0, races, _BATCH_RACES):
            courses = pack([self.track]).take(np.zeros(min(races - flown, _BATCH_RACES), int))
            link = self.connect(courses, rng)
            batches.append(fly(link, policy, aids=Aids.TRANSIT, limit_s=limit_s, abort_if=unclean))
        results = Results.join(batches)
        times = results.time_s[results.clean]
        time_s = float(times.mean()) if len(times) else math.inf
        return Estimate(races, races - len(times), time_s, results.shares()["policy_share"])

    def candidates(
        self, actor: Actor, iterations: int | None, rng: np.random.Generator
    ) -> Iterator[Candidate]:
        """The policy as it is given, and from time to time as it is trained."""
        settings, multiplier = SETTINGS.for_run(iterations, None), 1.0
        task = RaceTask([self.track], settings.own_drones, SPECIALIST.reward, SPECIALIST.conditions)
        trainer = Trainer(actor, task, settings, rng, self.connect)
        period, pace_m_s = math.ceil(settings.iterations / _CHECKS), _SLOWEST_M_S
        while True:
            estimate = self.estimate(actor.arrays(), _CHECK_RACES, rng)
            yield Candidate(actor.arrays(), estimate, trainer.iteration)
            if trainer.iteration == settings.iterations:
                return
            excess = (estimate.unsafe + 0.5) / (_AIM * self.risk * estimate.races + 0.5)
            multiplier *= min(excess**0.2, 1.25) if self.risk < 1 else 0
            multiplier = float(np.clip(multiplier, *_MULTIPLIERS))
            if estimate.unsafe < estimate.races:
                pace_m_s = self.track.length_m / estimate.time_s
            task.reward = _reward(multiplier, pace_m_s)
            for _ in range(min(period, settings.iterations - trainer.iteration)):
                trainer.iterate()

    def choose(self, candidates: list[Candidate], rng: np.random.Generator) -> Candidate:
        """The fastest that is under the risk on many fresh draws, or else the safest."""
        races = int(np.clip(40 / self.risk, _BATCH_RACES, _MOST_RACES))
        hopeful = [c for c in candidates if c.estimate.risk <= 0.7 * self.risk or self.risk == 1]
        safest = min(candidates, key=lambda c: (c.estimate.risk, -c.iterations))
        tried = []
        for candidate in (*sorted(hopeful, key=lambda c: c.estimate.time_s)[:4], safest):
            tried.append(candidate._replace(estimate=self.estimate(candidate.arrays, races, rng)))
            if self.is_met_by(tried[-1]):
                return tried[-1]
        return min(tried, key=lambda c: c.estimate.risk)

    def is_met_by(self, candidate: Candidate) -> bool:
        return candidate.estimate.risk_bound <= self.risk and candidate.estimate.time_s < math.inf


def _reward(multiplier: float, pace_m_s: float) -> Reward:
    """Time costs what progress earns at the present pace, so that values stay near zero."""
    base = SPECIALIST.reward
    return base._replace(
        crash=base.crash * multiplier,
        graze=base.graze * multiplier,
        first_severity=1.0,
        per_second=-base.per_metre * pace_m_s,
    )
