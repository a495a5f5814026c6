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
from offline.envs.race_cost import Prices
from offline.envs.race_task import RaceTask
from offline.training.rl.networks import Actor
from offline.training.rl.pathwise import PathwiseSettings
from offline.training.rl.policy_gradient import Trainer
from offline.training.rl.recipes import NEAR_STANDARD, SPECIALIST
from policies.control.supervisor import Aids
from policies.drone import ADRL_DRONE, Drone
from policies.network import NetworkPolicy
from policies.observations.catalog import GATE_CONTEXT, Observation
from racer.loop import fly, time_limit_s
from racer.referee import unclean
from racer.results import Results
from tracks.base.arrays import Array
from tracks.courses import pack
from tracks.track import Track

_PATHWISE = PathwiseSettings(
    drones=256,
    weight=300.0,
    prices=Prices(margin_m=0.12, graze_s=0.3, aim_s=0.1, low_finish_s=0.15),
    steepest_s=5.0,
)
SETTINGS = replace(
    SPECIALIST.optimiser,
    iterations=100,
    learning_rate=5e-4,
    noise=(0.03, 0.008),
    pathwise=_PATHWISE,
)
_CHECKS = 12
_CHECK_RACES = 512
_CONFIDENCE = 0.95
_BATCH_RACES = 2048
_MOST_RACES = 40_960
LEAST_RISK = 1e-4
"""The most races that are flown cannot show a much smaller risk than this."""
_AIM = 0.4
"""Training aims at this part of the allowed risk, since one right at the limit cannot be shown."""
_MULTIPLIERS = (0.2, 6.0)
"""Even with no constraint a crash must cost something, or it is an easy way out of the race."""
_SLOWEST_M_S = 4.0


class Estimate(NamedTuple):
    """Races on sampled drones, without noise or recovery. One is unsafe unless it is clean."""

    races: int
    unsafe: int
    time_s: float
    """This is the mean time of the clean races, and is infinite if there are none."""
    policy_share: float
    """The policy flew this share of the steps, and transit flew the rest."""

    @property
    def risk(self) -> float:
        """The share of the races that were unsafe."""
        return self.unsafe / self.races

    @property
    def risk_bound(self) -> float:
        """Clopper and Pearson's upper confidence bound on the risk."""
        safe = self.races - self.unsafe
        return float(beta.ppf(_CONFIDENCE, self.unsafe + 1, safe)) if safe else 1.0


class Candidate(NamedTuple):
    """A network's weights after so many iterations, and how its sampled races went."""

    arrays: dict[str, Array]
    estimate: Estimate
    iterations: int


@dataclass(frozen=True)
class Problem:
    """The search for the fastest policy on a track whose risk is at most `risk`."""

    track: Track
    connect: Connect
    """Each link that it makes has fresh draws from the posterior."""
    risk: float
    drone: Drone = ADRL_DRONE
    """This is the policy's model of the drone."""
    observation: Observation = GATE_CONTEXT

    def estimate(self, arrays: dict[str, Array], races: int, rng: np.random.Generator) -> Estimate:
        """Race a network that many times, each on a fresh draw of the drone."""
        policy = NetworkPolicy.from_arrays(self.observation, arrays, self.drone)
        limit_s = time_limit_s(self.track.length_m, _SLOWEST_M_S)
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
        self, actor: Actor, iterations: int, rng: np.random.Generator
    ) -> Iterator[Candidate]:
        """Yield the policy as it is given, and then from time to time as it is trained."""
        settings = SETTINGS.for_run(iterations)
        task = RaceTask(
            [self.track],
            settings.own_drones,
            SPECIALIST.reward,
            NEAR_STANDARD,
            SPECIALIST.curriculum,
            self.observation,
        )
        trainer = Trainer(actor, task, settings, rng, self.connect)
        trainer.stagger(self.track.length_m)
        period = math.ceil(settings.iterations / _CHECKS)
        multiplier = 1.0
        while True:
            estimate = self.estimate(actor.arrays(), _CHECK_RACES, rng)
            yield Candidate(actor.arrays(), estimate, trainer.iteration)
            if trainer.iteration == settings.iterations:
                return
            excess = (estimate.unsafe + 0.5) / (_AIM * self.risk * estimate.races + 0.5)
            multiplier *= min(excess**0.2, 1.25) if self.risk < 1 else 0
            multiplier = float(np.clip(multiplier, *_MULTIPLIERS))
            _scale_penalties(trainer, task, multiplier)
            for _ in range(min(period, settings.iterations - trainer.iteration)):
                trainer.iterate()

    def choose(self, candidates: list[Candidate], rng: np.random.Generator) -> Candidate:
        """Return the fastest that is under the risk on many fresh draws, or else the safest."""
        races = int(np.clip(40 / self.risk, _BATCH_RACES, _MOST_RACES))
        likely = [c for c in candidates if c.estimate.risk <= 0.7 * self.risk or self.risk == 1]
        safest = min(candidates, key=lambda c: (c.estimate.risk, -c.iterations))
        tried = []
        for candidate in (*sorted(likely, key=lambda c: c.estimate.time_s)[:4], safest):
            tried.append(candidate._replace(estimate=self.estimate(candidate.arrays, races, rng)))
            if self.is_met_by(tried[-1]):
                return tried[-1]
        return min(tried, key=lambda c: c.estimate.risk)

    def is_met_by(self, candidate: Candidate) -> bool:
        """Return whether the candidate finishes, and its risk is shown to be under the limit."""
        return candidate.estimate.risk_bound <= self.risk and candidate.estimate.time_s < math.inf


def _scale_penalties(trainer: Trainer, task: RaceTask, multiplier: float) -> None:
    task.weights = SPECIALIST.reward._replace(crash=SPECIALIST.reward.crash * multiplier)
    prices = _PATHWISE.prices
    assert trainer.pathwise
    scaled = prices._replace(graze_s=prices.graze_s * multiplier, aim_s=prices.aim_s * multiplier)
    trainer.pathwise.settings = replace(_PATHWISE, prices=scaled)
