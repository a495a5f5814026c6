"""The keywords of `gym.make` and `gym.make_vec`, checked and turned into a task."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np

from hjb_racer.arguments import (
    DroneChoice,
    TrackChoice,
    as_drone,
    as_random_kind,
    as_track,
)
from offline.envs.episodes import Episodes
from offline.envs.race_task import FROM_PADS, RaceTask, RewardWeights
from offline.sim.conditions import NAMED_CONDITIONS, STANDARD, Conditions
from policies.agent import agent_interface
from policies.drone import ADRL_DRONE
from policies.observations.catalog import GATE_SEQUENCE
from tracks.base.errors import InputError
from tracks.base.settings import changed, check_keys, values_of
from tracks.base.values import as_choice, describe
from tracks.generator import TRAINING
from tracks.plausibility import check_raceable
from tracks.track import Track

_Settings = TypeVar("_Settings")

RENDER_MODES = ["rgb_array"]
REWARD = RewardWeights(crash=-0.3, margin_m=0.15, graze=-0.1, per_second=-0.1)
"""It is mild, since a beginner that is punished more learns to stay put, or to crash at once."""
_INPUT_BOUND = 10
"""Only a speed of over 66 m/s would pass this, and drag holds ADRL's drone under 45."""


@dataclass(kw_only=True)
class Options:
    """What an environment races, and how.

    Attributes:
        track: A `Track`, a built-in track's name, a track file, or a list of them. By default it
            is Soccer_Field_Easy, or with `random_tracks` none. Each episode draws one.
        random_tracks: How many random tracks to draw from as well. `evaluate` races other ones.
        random_kind: Their kind, which is "plain", "circuits" or "scenery".
        drone: The `Drone`, or a drone file, in place of ADRL's.
        conditions: "standard", "wide", or a dict of changes to the standard conditions.
        reward: A dict of changes to the reward's weights.
        actions: "thrust" for a thrust vector, or "rates" for body rates and throttle.
        observation: "gate_sequence", "gate_sequence_body" or "gate_context".
        render_mode: "rgb_array", or None.
    """

    track: TrackChoice | Sequence[TrackChoice] | None = None
    random_tracks: int = 0
    random_kind: str = "plain"
    drone: DroneChoice | None = None
    conditions: str | Mapping[str, float] = "standard"
    reward: Mapping[str, float] | None = None
    actions: str = "thrust"
    observation: str = GATE_SEQUENCE.name
    render_mode: str | None = None

    def __post_init__(self) -> None:
        self._drone = as_drone(self.drone) or ADRL_DRONE
        self._observation, action_size = agent_interface(self.observation, self.actions)
        self._conditions = _conditions(self.conditions)
        self._reward = _with_changes("reward", REWARD, {} if self.reward is None else self.reward)
        if self.render_mode is not None:
            as_choice("render_mode", self.render_mode, RENDER_MODES)
        self.tracks = self._tracks()
        size = self._observation.size
        self.observation_space = gym.spaces.Box(-_INPUT_BOUND, _INPUT_BOUND, (size,), np.float32)
        self.action_space = gym.spaces.Box(-1, 1, (action_size,), np.float32)

    def episodes(
        self, count: int, rng: np.random.Generator, most_steps: int | None = None
    ) -> Episodes:
        """Return so many drones on their pads, whose tracks and conditions come from `rng`."""
        task = RaceTask(
            self.tracks, count, self._reward, self._conditions, FROM_PADS, self._observation
        )
        return Episodes(task, self._drone, most_steps or sys.maxsize, rng)

    def _tracks(self) -> list[Track]:
        draw, count = as_random_kind(self.random_kind, self.random_tracks)
        given = self.track if isinstance(self.track, list | tuple) else [self.track]
        tracks = [] if count and self.track is None else list(map(as_track, given))
        for track in tracks:
            check_raceable(track, self._drone.radius)
        if not (tracks or count):
            raise InputError("The list of tracks is empty. Give one or more.")
        return tracks + draw(count, 0, TRAINING)


def check_reset_options(options: Mapping[str, Any] | None, *known: str) -> None:
    """Refuse an option of `reset` that would do nothing."""
    if unknown := [key for key in options or () if key not in known]:
        raise InputError(
            f"reset has no option {describe(unknown[0])}. The track, the drone and the conditions "
            "are keywords of gym.make."
        )


def _conditions(given: object) -> Conditions:
    if isinstance(given, Mapping):
        return _with_changes("conditions", STANDARD, given)
    return NAMED_CONDITIONS[as_choice("conditions", given, NAMED_CONDITIONS)]


def _with_changes(name: str, defaults: _Settings, changes: Any) -> _Settings:
    if not isinstance(changes, Mapping):
        raise InputError(f"{name} is {describe(changes)}. Give a dict of the values to change.")
    keyed = {f"{name}.{key}": value for key, value in changes.items()}
    check_keys(keyed, {f"{name}.{key}": value for key, value in values_of(defaults).items()})
    return changed(defaults, keyed, f"{name}.")
