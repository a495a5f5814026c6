"""The pictures of `render_mode="rgb_array"`."""

import numpy as np

from offline.envs.batch_env import DECISION_S
from offline.envs.episodes import Episodes
from tracks.base.arrays import Array
from tracks.base.extras import require
from tracks.base.vectors import Quat, Vec, level
from tracks.scenery import own_tree

FRAMES_PER_S = round(1 / DECISION_S)
_LEAN_M_S = 2.0
"""The camera looks along the velocity plus this much toward the next gate's heading."""


def pictures(episodes: Episodes) -> tuple[Array, ...]:
    """Return an RGB picture for each drone, with the views from behind it and from its camera."""
    require("cv2", "pictures")
    from racer.chase_view import both_views
    from racer.drawing import ground_under

    gates, courses, scenery = episodes.courses
    images = []
    for state, course, behind in zip(
        episodes.states, courses, episodes.observe().gate, strict=True
    ):
        passes = gates[course["first"] :][: course["count"]]
        frames = passes[np.unique(passes["frame"])]
        floor_z = course["floor"] if np.isfinite(course["floor"]) else None
        ground_z = ground_under(floor_z, max(frames["centre"][:, 2].max(), course["pad"][2]))
        north, east, _ = state["vel"] + _LEAN_M_S * passes[min(behind, len(passes) - 1)]["heading"]
        heading = level(np.arctan2(east, north))
        tree = own_tree(scenery, course)
        image = both_views(
            frames, tree, ground_z, Vec(*state["pos"]), Quat(*state["quat"]), heading
        )
        images.append(image[..., ::-1].copy())
    return tuple(images)
