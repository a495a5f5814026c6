"""The environment of `gym.make`."""

from typing import Any

import gymnasium as gym

from hjb_racer.environment.options import RENDER_MODES, Options, check_reset_options
from hjb_racer.environment.rendering import FRAMES_PER_S, pictures
from offline.envs.episodes import Episodes
from policies.agent import checked_actions
from tracks.base.arrays import Array

NOT_BEGUN = "No episode has begun. Call reset() first."


class RaceEnv(gym.Env[Array, Array]):
    """One drone races from its pad. The keywords are those of `Options`."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": FRAMES_PER_S}  # noqa: RUF012

    def __init__(self, track: Any = None, **keywords: Any) -> None:
        self._options = Options(track=track, **keywords)
        self._episodes: Episodes | None = None
        self.render_mode = self._options.render_mode
        self.observation_space = self._options.observation_space
        self.action_space = self._options.action_space
        self._action_shape = self._options.action_space.shape

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Put the drone on its pad, and return the observation and the info."""
        check_reset_options(options)
        super().reset(seed=seed)
        if self._episodes and self._episodes.rng is self.np_random:
            self._episodes.restart(self._episodes.everyone)
        else:
            self._episodes = self._options.episodes(1, self.np_random)
        return _observed(self._episodes)

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Fly one decision of 42 ms. Each component of the action is clipped to ±1."""
        episodes = self._begun()
        reward, terminated, truncated, over = episodes.step(
            checked_actions(action, self._action_shape)
        )
        obs, info = _observed(episodes)
        if len(over):
            [is_success], [lap_time_s] = episodes.finishes()
            if is_success:
                info |= {"is_success": True, "lap_time_s": float(lap_time_s)}
        return obs, reward.item(), terminated.item(), truncated.item(), info

    def render(self) -> Any:
        """Return a (height, width, 3) picture from behind the drone, if there is a render mode."""
        return pictures(self._begun())[0] if self.render_mode else None

    def _begun(self) -> Episodes:
        if self._episodes is None:
            raise gym.error.ResetNeeded(NOT_BEGUN)
        return self._episodes


def _observed(episodes: Episodes) -> tuple[Array, dict[str, Any]]:
    obs, state, gate, time_s, track = episodes.observe()
    info = {
        "state": state[0],
        "gate": gate.item(),
        "time_s": time_s.item(),
        "track": track.item(),
        "is_success": False,
    }
    return obs[0], info
