"""The race as a Gymnasium environment, with `lookahead`'s observation."""

import warnings
from pathlib import Path
from typing import Any, Literal

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from offline.envs.batch_env import BatchEnv
from offline.envs.race_task import RaceTask, RewardWeights
from offline.sim.conditions import STANDARD
from policies.observations.catalog import GATE_SEQUENCE
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.files import DEFAULT_TRACK, load_track
from tracks.plausibility import check_raceable
from tracks.track import Track

Actions = Literal["thrust", "rates"]

_MOST_ENVS = 1_000_000
_REWARD = RewardWeights(crash=-0.3, margin_m=0.15, graze=-0.1, first_severity=1.0, per_second=-0.1)
"""It is mild, since a beginner that is punished more learns to stay put, or to crash at once."""
_OBSERVATIONS = gym.spaces.Box(-10, 10, (GATE_SEQUENCE.size,), np.float32)
"""Only a speed of over 66 m/s would leave this box, and drag holds the drone under 45."""
THRUST_SPAN = 1.6
"""An action of −1 or 1 asks for this many full thrusts beyond hover, which reaches every limit."""
_RATES_SPAN = np.array([8, 8, 2, 0.5], np.float32)
_RATES_MIDDLE = np.array([0, 0, 0, 0.5], np.float32)


class RaceVectorEnv(VectorEnv[Array, Array, Array]):
    """Many drones, each of which races the same track by itself.

    An episode starts on the pad. It terminates at the finish, a contact or a skipped gate, and is
    truncated after 25 s without a gate. The next begins in the same step.

    Args:
        num_envs: The number of drones.
        track: A `Track`, a built-in track's name or a track file.
        actions: Whether an action is a thrust vector, or body rates and throttle.
        render_mode: Nothing is rendered, so any mode but None gets a warning.
    """

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        track: Track | str | Path = DEFAULT_TRACK,
        actions: Actions = "thrust",
        render_mode: str | None = None,
    ) -> None:
        if not (np.issubdtype(type(num_envs), np.integer) and 1 <= num_envs <= _MOST_ENVS):
            raise InputError(f"num_envs is {num_envs!r}. Give an integer from 1 to {_MOST_ENVS}.")
        if not isinstance(track, Track | str | Path):
            raise InputError(f"track is {track!r}. Give a Track, a built-in name or a file.")
        if actions not in ("thrust", "rates"):
            raise InputError(f"actions is {actions!r}. Give 'thrust' or 'rates'.")
        if render_mode is not None:
            # It is no error, because Stable-Baselines3 asks every environment for "rgb_array".
            warnings.warn(f"This environment cannot render as {render_mode!r}.", stacklevel=2)
        num_envs = int(num_envs)
        self.num_envs = num_envs
        self._by_rates = actions == "rates"
        self._env: BatchEnv | None = None
        track = track if isinstance(track, Track) else load_track(track)
        check_raceable(track)
        self._task = RaceTask([track], num_envs, _REWARD, STANDARD, from_pads_only=True)
        self.single_observation_space = _OBSERVATIONS
        self.single_action_space = gym.spaces.Box(-1, 1, (3 + self._by_rates,), np.float32)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Put every drone on its pad, and return the observations and an empty info."""
        super().reset(seed=seed)
        self._env = BatchEnv(self._task, self.num_envs, self.np_random)
        self._env.ages_s[:] = 0
        return self._env.observe(), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Fly one decision of 42 ms. Each component of the actions is clipped to ±1."""
        if self._env is None:
            raise gym.error.ResetNeeded("No episode has begun. Call reset() before step().")
        actions = np.minimum(np.maximum(actions, -1, dtype=np.float32), 1)
        if actions.shape != self.action_space.shape or np.isnan(actions).any():
            raise InputError(f"Actions must be numbers of shape {self.action_space.shape}.")
        scaled = actions * _RATES_SPAN + _RATES_MIDDLE if self._by_rates else actions * THRUST_SPAN
        result, truncated, over, last_view = self._env.step(scaled)
        terminated = result.succeeded | result.failed
        info: dict[str, Any] = {}
        if len(over):
            ended = terminated | truncated
            final = np.zeros((self.num_envs, GATE_SEQUENCE.size), np.float32)
            final[over] = GATE_SEQUENCE.observe(last_view)
            info = {
                "final_obs": final,
                "_final_obs": ended,
                "is_success": result.succeeded,
                "_is_success": ended,
            }
        return self._env.observe(), result.reward, terminated, truncated, info


class RaceEnv(gym.Env[Array, Array]):
    """One drone that races a track, with the episodes and the arguments of `RaceVectorEnv`."""

    def __init__(
        self,
        track: Track | str | Path = DEFAULT_TRACK,
        actions: Actions = "thrust",
        render_mode: str | None = None,
    ) -> None:
        self._batch = RaceVectorEnv(1, track, actions, render_mode)
        self.observation_space = _OBSERVATIONS
        self.action_space = self._batch.single_action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Put the drone on its pad, and return the observation and an empty info."""
        super().reset(seed=seed)
        return self._batch.reset(seed=int(self.np_random.integers(2**62)))[0][0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Fly one decision of 42 ms. Each component of the action is clipped to ±1."""
        obs, reward, terminated, truncated, info = self._batch.step(np.asarray(action)[None])
        ending = {"is_success": bool(info["is_success"][0])} if info else {}
        return (
            info.get("final_obs", obs)[0],
            float(reward[0]),
            bool(terminated[0]),
            bool(truncated[0]),
            ending,
        )
