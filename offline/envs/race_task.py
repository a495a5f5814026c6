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

_SNAPSHOT = np.dtype([("course", COURSE), ("state", STATE), ("next_gate", "i4"), ("valid", "?")])
_SEVERE_BY_PROGRESS = 0.8
_SAMPLE_M = 0.15
_REPLAY_SIZE = 4096
_SNAPSHOT_DECISIONS = 24
"""A failure is replayed from between one and two times this far before it."""
_PAD_SHARE = 0.45
_REPLAY_SHARE = 0.35
"""The episodes that start neither on the pad nor as a replay start slowly, in a gate's opening."""


class RewardWeights(NamedTuple):
    """What each part of a race is worth.

    Attributes:
        crash: The reward for a contact or a skipped gate, either of which ends the episode.
        margin_m: The clearance beyond which `graze` is nothing.
        graze: The reward for each metre flown that all but touches something. It tells the policy
            of danger far more often than a crash does.
        first_severity: The part of `crash` and `graze` that counts at first. It grows to one,
            since a policy that fears the frames from the start learns speed very slowly.
        per_metre: The reward for each metre of progress toward the next gate.
        per_second: The reward for each second.
        per_gate: The reward for each gate that is passed.
        finish: The reward for the last gate. It is about what the rest of a race is worth, so
            that the last gate is flown like the others.
    """

    crash: float
    margin_m: float
    graze: float
    first_severity: float
    per_metre: float = 0.1
    per_second: float = -0.5
    per_gate: float = 0.3
    finish: float = 3.0


@dataclass
class RaceTask:
    """Whole races on these tracks, by so many drones at once."""

    tracks: Sequence[Track]
    drones: int
    weights: RewardWeights
    conditions: Conditions
    from_pads_only: bool = False
    observation: Observation = GATE_SEQUENCE

    limit_s = 25.0

    def __post_init__(self) -> None:
        self.gates, self._courses = pack(self.tracks)
        self._failures = np.zeros(_REPLAY_SIZE, _SNAPSHOT)
        self._snapshots = np.zeros(2 * self.drones, _SNAPSHOT)
        self._decision_count = np.zeros(1, int)
        self._failure_count = np.zeros(1, int)
        self._severity = np.array([self.weights.first_severity])
        self.state = [
            self._failures,
            self._snapshots,
            self._decision_count,
            self._failure_count,
            self._severity,
        ]

    def starts(self, rng: np.random.Generator, count: int) -> Starts:
        """Draw starts on the pad, in a gate's opening, and shortly before a recent failure."""
        courses = self._courses[rng.integers(len(self._courses), size=count)]
        self.conditions.shift_pads(courses, rng)
        kind = rng.random(count) * (not self.from_pads_only)
        next_gate = rng.integers(courses["count"]) * (kind >= _PAD_SHARE)
        states = on_pads(courses)
        flying = next_gate > 0

        passed = self.gates[(courses["first"] + next_gate - 1)[flying]]
        states["pos"][flying] = passed["centre"]
        states["vel"][flying] = passed["normal"] * rng.uniform(0.5, 3, (len(passed), 1))
        states["quat"][flying] = random_attitudes(rng, len(passed), np.full(len(passed), 0.3))

        stored = np.clip(self._failure_count[0], 1, _REPLAY_SIZE)
        snapshots = self._failures[rng.integers(stored, size=count)]
        replayed = (kind > 1 - _REPLAY_SHARE) & snapshots["valid"]
        for column, field in ((courses, "course"), (states, "state"), (next_gate, "next_gate")):
            column[replayed] = snapshots[field][replayed]
        return Starts(courses, states, next_gate, ~flying & ~replayed)

    def reward(self, before: View, after: View, scores: Array) -> StepResult:
        """Return what one decision earned, and store what led up to each failure for replay."""
        result = StepResult(*_rewards(self.weights, self._severity[0], before, after, scores))
        if not self.from_pads_only:
            self._store_failures(before, result.failed, result.failed | result.succeeded)
        return result

    def _store_failures(self, view: View, failed: Array, ended: Array) -> None:
        older, newer = self._snapshots.reshape(2, -1)
        worth_replaying = older[failed & older["valid"]]
        slots = (self._failure_count[0] + np.arange(len(worth_replaying))) % _REPLAY_SIZE
        self._failures[slots] = worth_replaying
        self._failure_count[0] += len(worth_replaying)
        self._decision_count[0] += 1
        if self._decision_count[0] % _SNAPSHOT_DECISIONS == 0:
            older[:] = newer
            newer["course"] = view.courses
            newer["state"] = view.states
            newer["next_gate"] = view.next_gate - view.courses["first"]
            newer["valid"] = True
        older["valid"][ended] = False
        newer["valid"][ended] = False

    def update_curriculum(self, success_rate: float, progress: float) -> None:
        """Raise the penalties for crashes and near misses toward their full size."""
        remaining = max(1 - progress / _SEVERE_BY_PROGRESS, 0)
        self._severity[0] = self.weights.first_severity**remaining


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
def _rewards(
    weights: RewardWeights, severity: float, before: View, after: View, scores: Array
) -> tuple[Array, Array, Array]:
    """Return each drone's reward for one decision, and whether it finished or failed."""
    rewards = np.empty(len(scores), np.float32)
    finished = np.empty(len(scores), np.bool_)
    failed = np.empty(len(scores), np.bool_)
    for i, score in enumerate(scores):
        start = as_vec(before.states[i].pos)
        end = as_vec(after.states[i].pos)
        flown = norm(end - start)
        gate = after.gates[after.next_gate[i]]
        failed[i] = score.collisions + score.missed > 0
        finished[i] = score.next_gate >= after.courses[i].count and not failed[i]
        # Going round a frame makes the way jump, and a jump is no progress.
        progress = clip(way_to_gate(gate, start) - way_to_gate(gate, end), -2 * flown, 2 * flown)
        danger = _danger(after, i, start, end, weights.margin_m)
        penalty = weights.graze * danger * max(flown, _SAMPLE_M) + weights.crash * failed[i]
        rewards[i] = (
            weights.per_metre * progress
            + weights.per_second * DECISION_S
            + weights.per_gate * (after.next_gate[i] > before.next_gate[i])
            + weights.finish * finished[i]
            + severity * penalty
        )
    return rewards, finished, failed
