"""The environment of `gym.make_vec`."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from hjb_racer.arguments import as_integer
from hjb_racer.environment.options import Options, check_reset_options
from hjb_racer.environment.rendering import pictures
from hjb_racer.environment.single import NOT_BEGUN, RaceEnv
from offline.envs.episodes import Episodes
from policies.agent import checked_actions
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.base.values import as_choice

_MOST_ENVS = 1_000_000
_MODES = {mode.value: mode for mode in AutoresetMode}
_NOBODY = np.zeros(0, int)


class RaceVectorEnv(VectorEnv[Array, Array, Array]):
    """Many drones, each of which races by itself.

    Args:
        num_envs: The number of drones.
        autoreset_mode: When an episode that has ended makes way for the next, as Gymnasium's
            `AutoresetMode` or its value: "NextStep", "SameStep" or "Disabled".
        max_episode_steps: An episode is truncated after this many steps.
        **keywords: Those of `Options`.
    """

    metadata = RaceEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **keywords: Any,
    ) -> None:
        self.num_envs = as_integer("num_envs", num_envs, 1, _MOST_ENVS)
        mode_name = getattr(autoreset_mode, "value", autoreset_mode)
        self._mode = _MODES[as_choice("autoreset_mode", mode_name, _MODES)]
        if max_episode_steps is not None:
            max_episode_steps = as_integer("max_episode_steps", max_episode_steps, 1, 10**18)
        self._most_steps = max_episode_steps
        self._options = Options(**keywords)
        self._episodes: Episodes | None = None
        self._awaiting_reset = _NOBODY
        self.metadata = self.metadata | {"autoreset_mode": self._mode}
        self.render_mode = self._options.render_mode
        self.single_observation_space = self._options.observation_space
        self.single_action_space = self._options.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._action_shape = (self.num_envs, *self._options.action_space.shape)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Put every drone on its pad, or only those that `options["reset_mask"]` marks."""
        check_reset_options(options, "reset_mask")
        if options:
            return self._reset_some(np.asarray(options["reset_mask"]), seed)
        super().reset(seed=seed)
        self._episodes = self._options.episodes(self.num_envs, self.np_random, self._most_steps)
        self._awaiting_reset = _NOBODY
        return self._observed(self._episodes)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Fly one decision of 42 ms. Each component of the actions is clipped to ±1."""
        episodes = self._begun()
        resetting = self._awaiting_reset
        if len(resetting) and self._mode is AutoresetMode.DISABLED:
            raise gym.error.ResetNeeded("An episode has ended. Reset it with a reset_mask.")
        decision = episodes.step(checked_actions(actions, self._action_shape))
        reward, terminated, truncated, over = decision
        if len(resetting):  # What these drones did in this step counts for nothing.
            episodes.restart(resetting)
            reward[resetting] = terminated[resetting] = truncated[resetting] = 0
            [over] = (terminated | truncated).nonzero()
        obs, info = self._observed(episodes)
        self._awaiting_reset = over
        if len(over):
            info["is_success"], lap_time_s = episodes.finishes()
            info |= _masked(info["is_success"], lap_time_s=lap_time_s)
            if self._mode is AutoresetMode.SAME_STEP:
                obs, info = self._begin_at_once(episodes, obs, info, terminated | truncated)
        return obs, reward, terminated, truncated, info

    def render(self) -> Any:
        """Return a picture from behind each drone, if there is a render mode."""
        return pictures(self._begun()) if self.render_mode else None

    def _begin_at_once(
        self, episodes: Episodes, obs: Array, info: dict[str, Any], ended: Array
    ) -> tuple[Array, dict[str, Any]]:
        """Restart the drones whose episodes ended, and move what they last saw into the info."""
        episodes.restart(self._awaiting_reset)
        self._awaiting_reset = _NOBODY
        final_info = {key: value & ended if key[0] == "_" else value for key, value in info.items()}
        new_obs, new_info = self._observed(episodes)
        finishes = {key: info[key] for key in ("is_success", "lap_time_s", "_lap_time_s")}
        return new_obs, new_info | finishes | _masked(ended, final_obs=obs, final_info=final_info)

    def _reset_some(self, mask: Array, seed: int | None) -> tuple[Array, dict[str, Any]]:
        episodes = self._begun()
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise InputError(f"reset_mask must be {self.num_envs} booleans.")
        if seed is not None:
            raise InputError("The drones share one generator, so give no seed with a reset_mask.")
        episodes.restart(np.flatnonzero(mask))
        self._awaiting_reset = self._awaiting_reset[~mask[self._awaiting_reset]]
        return self._observed(episodes)

    def _observed(self, episodes: Episodes) -> tuple[Array, dict[str, Any]]:
        obs, state, gate, time_s, track = episodes.observe()
        everyone = np.ones(self.num_envs, bool)
        return obs, _masked(
            everyone, state=state, gate=gate, time_s=time_s, track=track, is_success=~everyone
        )

    def _begun(self) -> Episodes:
        if self._episodes is None:
            raise gym.error.ResetNeeded(NOT_BEGUN)
        return self._episodes


def _masked(mask: Array, **values: Any) -> dict[str, Any]:
    """Return the values as Gymnasium wants them in an info: each with a mask of whom it is for."""
    return values | {f"_{key}": mask for key in values}
