"""What a set of gains costs: whole races, in this process or on a simulator."""

import numpy as np

from offline.sim.conditions import Conditions
from offline.sim.link import LocalLink
from offline.training.search.optimisers import Costs
from policies.control.supervisor import Aids
from policies.line_follower import LineFollower
from racer.adrl.link import AdrlLink
from racer.loop import fly
from racer.results import Results
from tracks.base.arrays import Array
from tracks.courses import pack
from tracks.track import Track

RACES_EACH = 16
_WIDER = Conditions(start_shift_m=0.25, delay_s=0.026, thrust_spread=0.05, drag_spread=0.15)
"""Than the standard conditions, so that gains which pass a few races have some margin."""
_SLOWEST_M_S = 6.0
_LOST_AFTER_S = 60.0
"""Without a gate. The longest legs take 50 s at the slowest."""
_LOST_GATE_S, _UNCLEAN_S = 3.0, 15.0


def _limit_s(track: Track) -> float:
    return 3 + track.length_m / _SLOWEST_M_S


def _is_lost(scores: Array) -> Array:
    return np.asarray(scores["seen_s"] - scores["gate_s"] > _LOST_AFTER_S)


def _cost(results: Results, track: Track) -> Array:
    """Clean comes before fast. Each gate not passed adds more, so that failures have a slope."""
    lost = results.gates_total - results.scores["passed"]
    time_s = np.where(lost == 0, results.time_s, _limit_s(track) + _LOST_GATE_S * lost)
    return np.asarray(time_s + _UNCLEAN_S * ~results.clean)


def in_process(track: Track, rng: np.random.Generator) -> Costs:
    """The whole population flies in one batch, unaided, and all meet the same conditions."""

    def costs(population: Array) -> Array:
        courses = pack([track]).take(np.zeros(len(population) * RACES_EACH, int))
        link = LocalLink(courses, rng, conditions=_WIDER)
        link.repeat_conditions(RACES_EACH)
        policy = LineFollower(np.repeat(population, RACES_EACH, axis=0))
        results = fly(link, policy, aids=Aids.NONE, limit_s=_limit_s(track), abort_if=_is_lost)
        return np.asarray(_cost(results, track).reshape(-1, RACES_EACH).mean(axis=1))

    return costs


def on_simulator(link: AdrlLink) -> Costs:
    """One race each, in turn. Recovery is off, and the other aids stop the drone after each."""

    def cost(gains: Array) -> float:
        track = link.prepare()
        results = fly(
            link, LineFollower(gains), aids=Aids.TRANSIT, limit_s=_limit_s(track), stop=True
        )
        return float(_cost(results, track)[0])

    return lambda population: np.array([cost(gains) for gains in population])
