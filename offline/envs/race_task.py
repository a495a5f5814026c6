"""The task behind `lookahead`: race whole tracks, fast and without touching anything."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from offline.envs.batch_env import DECISION_S, StepResult
from offline.envs.resets import Starts, random_attitudes
from offline.sim.conditions import Conditions
from policies.controller import View
from policies.observations.catalog import GATE_SEQUENCE, Observation
from policies.state import STATE, on_pads
from tracks.base.arrays import Array
from tracks.base.jit import f32, inlined, kernel
from tracks.base.vectors import Vec, as_vec, clip, norm
from tracks.courses import COURSE, pack
from tracks.distance import EVERYTHING, nearest_surface
from tracks.geometry import nearby, way_to_gate
from tracks.track import Track

_MOMENT = np.dtype([("course", COURSE), ("state", STATE), ("next_gate", "i4"), ("valid", "?")])
_SEVERE_BY_PROGRESS = 0.8
_SAMPLE_M = 0.15
_REPLAY_SIZE = 4096
_SNAPSHOT_DECISIONS = 24
"""A failure is replayed from between one and two times this far before it."""
_PAD_SHARE, _REPLAY_SHARE = 0.45, 0.35
"""The other episodes start slowly, in some gate's opening."""


class Reward(NamedTuple):
    crash: float
    """For a contact or a skipped gate, either of which ends the episode."""
    margin_m: float
    graze: float
    """For each metre flown that all but touches something. It fades to nothing at the margin,
    and tells the policy of danger far more often than a crash does."""
    first_severity: float
    """The part of `crash` and `graze` that counts at first. It grows to one: a policy that fears
    the frames from the start learns speed very slowly."""
    per_metre: float = 0.1
    per_second: float = -0.5
    per_gate: float = 0.3
    finish: float = 3.0
    """About what the rest of a race is worth, so that the last gate is flown like the others."""


@dataclass
class RaceTask:
    tracks: Sequence[Track]
    drones: int
    reward: Reward
    conditions: Conditions
    from_pads_only: bool = False
    observation: Observation = GATE_SEQUENCE

    limit_s = 25.0

    def __post_init__(self) -> None:
        self.gates, self._courses = pack(self.tracks)
        self._failures = np.zeros(_REPLAY_SIZE, _MOMENT)
        self._snapshots = np.zeros(2 * self.drones, _MOMENT)
        self._counts = np.zeros(2, int)  # of decisions, and of failures
        self._severity = np.array([self.reward.first_severity])
        self.memory = [self._failures, self._snapshots, self._counts, self._severity]

    def starts(self, rng: np.random.Generator, count: int) -> Starts:
        courses = self._courses[rng.integers(len(self._courses), size=count)]
        self.conditions.shift_pads(courses, rng)
        kind = rng.random(count) * (not self.from_pads_only)
        next_gate = rng.integers(courses["count"]) * (kind >= _PAD_SHARE)
        states, flying = on_pads(courses), next_gate > 0

        passed = self.gates[(courses["first"] + next_gate - 1)[flying]]
        states["pos"][flying] = passed["centre"]
        states["vel"][flying] = passed["normal"] * rng.uniform(0.5, 3, (len(passed), 1))
        states["quat"][flying] = random_attitudes(rng, len(passed), np.full(len(passed), 0.3))

        moments = self._failures[
            rng.integers(np.clip(self._counts[1], 1, _REPLAY_SIZE), size=count)
        ]
        again = (kind > 1 - _REPLAY_SHARE) & moments["valid"]
        for column, field in ((courses, "course"), (states, "state"), (next_gate, "next_gate")):
            column[again] = moments[field][again]
        return Starts(courses, states, next_gate, ~flying & ~again)

    def judge(self, before: View, after: View, scores: Array) -> StepResult:
        verdict = StepResult(*_judge(self.reward, self._severity[0], before, after, scores))
        if not self.from_pads_only:
            self._remember(before, verdict.failed, verdict.failed | verdict.succeeded)
        return verdict

    def _remember(self, view: View, failed: Array, ended: Array) -> None:
        older, newer = self._snapshots.reshape(2, -1)
        worth_replaying = older[failed & older["valid"]]
        self._failures[(self._counts[1] + np.arange(len(worth_replaying))) % _REPLAY_SIZE] = (
            worth_replaying
        )
        self._counts += (1, len(worth_replaying))
        if self._counts[0] % _SNAPSHOT_DECISIONS == 0:
            older[:] = newer
            newer["course"], newer["state"], newer["valid"] = view.courses, view.states, True
            newer["next_gate"] = view.next_gate - view.courses["first"]
        older["valid"][ended] = newer["valid"][ended] = False

    def review(self, success_rate: float, progress: float) -> None:
        self._severity[0] = self.reward.first_severity ** max(1 - progress / _SEVERE_BY_PROGRESS, 0)


@inlined
def _danger(view: View, i: int, start: Vec, end: Vec, margin_m: float) -> float:
    """Return from 0, for a path that keeps the margin, to 1, for one that touches all along."""
    gates = view.gates
    course = view.courses[i]
    flown = norm(end - start)
    safe_m = view.drone.radius + f32(margin_m)
    middle = (start + end) * 0.5
    near_m = safe_m + flown * f32(0.5)
    frames = nearby(gates, course, view.next_gate[i], middle, near_m)
    danger = f32(0)
    if nearest_surface(gates, course, frames, middle, near_m, EVERYTHING).distance < near_m:
        samples = math.ceil(flown / _SAMPLE_M) + 1
        for sample in range(samples):
            point = start + (end - start) * ((sample + 0.5) / samples)
            distance = nearest_surface(gates, course, frames, point, safe_m, EVERYTHING).distance
            danger += ((safe_m - distance) / f32(margin_m)) ** 2 / f32(samples)
    return danger


@kernel
def _judge(
    reward: Reward, severity: float, before: View, after: View, scores: Array
) -> tuple[Array, Array, Array]:
    rewards = np.empty(len(scores), np.float32)
    finished, failed = np.empty(len(scores), np.bool_), np.empty(len(scores), np.bool_)
    for i, score in enumerate(scores):
        start, end = as_vec(before.states[i].pos), as_vec(after.states[i].pos)
        course, gate, flown = after.courses[i], after.gates[after.next_gate[i]], norm(end - start)
        failed[i] = score.collisions + score.missed > 0
        finished[i] = score.next_gate >= course.count and not failed[i]
        # Going round a frame makes the way jump, and a jump is no progress.
        progress = clip(way_to_gate(gate, start) - way_to_gate(gate, end), -2 * flown, 2 * flown)
        danger = _danger(after, i, start, end, reward.margin_m)
        rewards[i] = (
            reward.per_metre * progress
            + reward.per_second * DECISION_S
            + reward.per_gate * (after.next_gate[i] > before.next_gate[i])
            + reward.finish * finished[i]
            + severity * (reward.graze * danger * max(flown, _SAMPLE_M) + reward.crash * failed[i])
        )
    return rewards, finished, failed
