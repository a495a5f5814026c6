"""What a set of gains costs: whole races, in this process or on a simulator."""

import numpy as np

from offline.sim.conditions import Conditions
from offline.sim.link import LocalLink
from offline.training.search.optimisers import Costs
from policies.control.supervisor import Aids
from policies.drone import ADRL_DRONE, Drone
from policies.line_follower import LineFollower
from racer.adrl.client import Client
from racer.adrl.level import line_up
from racer.adrl.scene import Level
from racer.loop import fly, time_limit_s
from racer.results import Results
from tracks.base.arrays import Array
from tracks.courses import pack
from tracks.track import Track

RACES_EACH = 16
WIDER = Conditions(start_shift_m=0.25, delay_s=0.026, thrust_spread=0.05, drag_spread=0.15)
"""These are wider than the standard conditions, so that gains which pass have some margin."""
_SLOWEST_M_S = 6.0
_LOST_AFTER_S = 60.0
"""A race is given up after this long without a gate. The longest legs take 50 s at the slowest."""
_LOST_GATE_S = 3.0
_UNCLEAN_S = 15.0


def _limit_s(track: Track) -> float:
    return time_limit_s(track.length_m, _SLOWEST_M_S)


def _is_lost(scores: Array) -> Array:
    return np.asarray(scores["seen_s"] - scores["gate_s"] > _LOST_AFTER_S)


def _cost(results: Results, track: Track) -> Array:
    """Return each race's cost in seconds, by which clean comes before fast.

    Each gate that is not passed adds more, so that failures have a slope.
    """
    lost = results.gates_total - results.scores["passed"]
    time_s = np.where(lost == 0, results.time_s, _limit_s(track) + _LOST_GATE_S * lost)
    return np.asarray(time_s + _UNCLEAN_S * ~results.clean)


def in_process(
    track: Track,
    rng: np.random.Generator,
    drone: Drone = ADRL_DRONE,
    conditions: Conditions = WIDER,
) -> Costs:
    """Return the costs of a population that flies in one unaided batch, in the same conditions."""

    def costs(population: Array) -> Array:
        courses = pack([track]).take(np.zeros(len(population) * RACES_EACH, int))
        link = LocalLink(courses, rng, drone, conditions)
        link.repeat_conditions(RACES_EACH)
        policy = LineFollower(np.repeat(population, RACES_EACH, axis=0), drone=drone)
        results = fly(link, policy, aids=Aids.NONE, limit_s=_limit_s(track), abort_if=_is_lost)
        return np.asarray(_cost(results, track).reshape(-1, RACES_EACH).mean(axis=1))

    return costs


def on_simulator(client: Client, level: Level, drone: Drone = ADRL_DRONE) -> Costs:
    """Return the costs of a population whose members each fly one race on a simulator, in turn.

    `drone` is the policy's model. Recovery is off, and the other aids stop the drone each time.
    """

    def cost(gains: Array) -> float:
        link = line_up(client, level)
        policy = LineFollower(gains, drone=drone)
        results = fly(link, policy, aids=Aids.TRANSIT, limit_s=_limit_s(link.track), stop=True)
        return float(_cost(results, link.track)[0])

    return lambda population: np.array([cost(gains) for gains in population])
