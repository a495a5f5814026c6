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
from tracks.base.settings import Number, Positive, PositiveShare, Share
from tracks.base.vectors import as_vec, clip, norm
from tracks.courses import COURSE, pack
from tracks.distance import (
    EVERYTHING,
    near_path,
    nearest_surface,
)
from tracks.geometry import way_to_gate
from tracks.track import Track

_SNAPSHOT = np.dtype([("course", COURSE), ("state", STATE), ("next_gate", "i4"), ("valid", "?")])
_SEVERE_BY_PROGRESS = 0.8
_SAMPLE_M = 0.15
_REPLAY_SIZE = 4096
_SNAPSHOT_DECISIONS = 24
"""A failure is replayed from between one and two times this far before it."""


class RewardWeights(NamedTuple):
    """What each part of a race is worth.

    Attributes:
        crash: The reward for a contact or a skipped gate, either of which ends the episode.
        margin_m: The clearance beyond which `graze` is nothing.
        graze: The reward for each metre flown that all but touches something. It tells the policy
            of danger far more often than a crash does.
        per_metre: The reward for each metre of progress toward the next gate.
        per_second: The reward for each second.
        per_gate: The reward for each gate that is passed, but for the last.
        finish: The reward for the last gate. It is about what the rest of a race is worth, so
            that the last gate is flown like the others.
    """

    crash: Number
    margin_m: Positive
    graze: Number
    per_metre: Number = 0.1
    per_second: Number = -0.5
    per_gate: Number = 0.3
    finish: Number = 3.0


class Curriculum(NamedTuple):
    """How training makes a race easier to learn.

    Attributes:
        first_severity: The part of the rewards `crash` and `graze` that counts at first. It grows
            to one, since a policy that fears the frames from the start learns speed very slowly.
        pad_share: The part of the episodes that start on the pad.
        replay_share: The part that start shortly before a recent failure, as far as `pad_share`
            leaves room. The rest start slowly, in a gate's opening.
    """

    first_severity: PositiveShare = 1.0
    pad_share: Share = 0.45
    replay_share: Share = 0.35


FROM_PADS = Curriculum(pad_share=1.0, replay_share=0.0)
"""With this, every episode is a whole race under the full penalties."""


@dataclass
class RaceTask:
    """Whole races on these tracks, by so many drones at once."""

    tracks: Sequence[Track]
    drones: int
    weights: RewardWeights
    conditions: Conditions
    curriculum: Curriculum = FROM_PADS
    observation: Observation = GATE_SEQUENCE

    limit_s = 25.0

    def __post_init__(self) -> None:
        self.gates, self.courses, self.scenery = pack(self.tracks)
        self._replay_share = min(self.curriculum.replay_share, 1 - self.curriculum.pad_share)
        self._failures = np.zeros(_REPLAY_SIZE, _SNAPSHOT)
        self._snapshots = np.zeros(2 * self.drones, _SNAPSHOT)
        self._decision_count = np.zeros(1, int)
        self._failure_count = np.zeros(1, int)
        self._severity = np.array([self.curriculum.first_severity])
        self.state = [
            self._failures,
            self._snapshots,
            self._decision_count,
            self._failure_count,
            self._severity,
        ]

    def starts(self, rng: np.random.Generator, count: int) -> Starts:
        """Draw starts on the pad, in a gate's opening, and shortly before a recent failure."""
        courses = self.courses[rng.integers(len(self.courses), size=count)]
        self.conditions.shift_pads(courses, rng)
        kind = rng.random(count)
        next_gate = rng.integers(courses["count"]) * (kind >= self.curriculum.pad_share)
        states = on_pads(courses)
        flying = next_gate > 0

        passed = self.gates[(courses["first"] + next_gate - 1)[flying]]
        states["pos"][flying] = passed["centre"]
        states["vel"][flying] = passed["normal"] * rng.uniform(0.5, 3, (len(passed), 1))
        states["quat"][flying] = random_attitudes(rng, len(passed), np.full(len(passed), 0.3))

        stored = np.clip(self._failure_count[0], 1, _REPLAY_SIZE)
        snapshots = self._failures[rng.integers(stored, size=count)]
        replayed = (kind > 1 - self._replay_share) & snapshots["valid"]
        for column, field in ((courses, "course"), (states, "state"), (next_gate, "next_gate")):
            column[replayed] = snapshots[field][replayed]
        return Starts(courses, states, next_gate, ~flying & ~replayed)

    def reward(self, before: View, after: View, scores: Array) -> StepResult:
        """Return what one decision earned, and store what led up to each failure for replay."""
        result = StepResult(*race_rewards(self.weights, self._severity[0], before, after, scores))
        if self._replay_share:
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
        self._severity[0] = self.curriculum.first_severity**remaining


@inlined
def _grazed_m(before: View, after: View, i: int, weights: RewardWeights) -> float:
    """Return the metres flown, each counted from 0 where it keeps the margin to 1 at a touch."""
    gates = after.gates
    scenery = after.scenery
    course = after.courses[i]
    start = as_vec(before.states[i].pos)
    end = as_vec(after.states[i].pos)
    flown = norm(end - start)
    margin_m = f32(weights.margin_m)
    safe_m = after.drone.radius + margin_m
    frames, is_close = near_path(gates, scenery, course, after.next_gate[i], start, end, safe_m)
    samples = math.ceil(flown / _SAMPLE_M) + 1
    danger = f32(0)
    for sample in range(samples if is_close else 0):
        point = start + (end - start) * ((sample + 0.5) / samples)
        distance = nearest_surface(
            gates, scenery, course, frames, point, safe_m, EVERYTHING
        ).distance
        danger += ((safe_m - distance) / margin_m) ** 2 / f32(samples)
    return danger * max(flown, _SAMPLE_M)


@kernel
def race_rewards(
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
        rewards[i] = (
            weights.per_metre * progress
            + weights.per_second * DECISION_S
            + weights.per_gate * (after.next_gate[i] > before.next_gate[i])
            + weights.finish * finished[i]
            + severity * weights.crash * failed[i]
        )
    # The search for near frames is hard to predict, and would hold up the loop above.
    for i in range(len(scores)):
        rewards[i] += severity * weights.graze * _grazed_m(before, after, i, weights)
    return rewards, finished, failed
