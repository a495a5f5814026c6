"""Obstacles: their file entries, their distances, rays at them, and the generator."""

import json
from dataclasses import replace

import numpy as np
import pytest

from hjb_racer import Box, Cylinder, InputError, Sphere
from tracks.base.vectors import as_vec
from tracks.boxes import box_surface, gaps_between
from tracks.files import load_track, save_track
from tracks.generator import random_tracks
from tracks.plausibility import check_raceable
from tracks.scatter import random_scenery
from tracks.scenery import obstacles_near, pack_obstacles, tree_of
from tracks.sight import cast_at_obstacles
from tracks.track import waypoints

TURNED = Box((0, 0, 0), (2, 4, 6), (1, 0, 0, 1))
PILLAR = Cylinder((0, 0, -1), 1, 4)
BALL = Sphere((1, 1, 1), 2)


def test_obstacles_survive_a_file(sprint, tmp_path):
    track = replace(sprint, obstacles=[TURNED, PILLAR, BALL])
    save_track(track, tmp_path / "track.json")
    assert load_track(tmp_path / "track.json") == track


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"shape": "cone", "position": [0, 0, 0]}, r"'cone' - at `\$.obstacles\[0\].shape`"),
        ({"position": [0, 0, 0], "radius": 1}, "missing required field `shape`"),
        ({"shape": "sphere", "position": [0, 0, 0], "radius": -1}, r"radius .*obstacles\[0\]"),
        ({"shape": "box", "position": [0, 0, 0], "size": [1, 0, 1]}, "box's sizes"),
        ({"shape": "sphere", "position": [0, 0, 0], "radius": 1, "height": 1}, "`height`"),
    ],
)
def test_a_wrong_obstacle_is_named(tmp_path, entry, words):
    document = {"start": {"position": [0, 0, 0]}, "gates": [{"position": [5, 0, -1]}]}
    (tmp_path / "track.json").write_text(json.dumps(document | {"obstacles": [entry]}))
    with pytest.raises(InputError, match=words):
        load_track(tmp_path / "track.json")


@pytest.mark.parametrize(
    ("obstacle", "point", "distance", "normal"),
    [
        (TURNED, (5, 0, 0), 3, (1, 0, 0)),
        (TURNED, (0, -0.5, 0), -0.5, (0, -1, 0)),
        (PILLAR, (3, 4, 0), 4, (0.6, 0.8, 0)),
        (PILLAR, (0, 4, -7), 5, (0, 0.6, -0.8)),
        (PILLAR, (0, 0, -5), 2, (0, 0, -1)),
        (BALL, (1, 4, 5), 3, (0, 0.6, 0.8)),
    ],
)
def test_distances_by_hand(obstacle, point, distance, normal):
    [box] = pack_obstacles([obstacle]).view(np.recarray)
    surface = box_surface(box, as_vec(point))
    assert (surface.distance, *surface.normal) == pytest.approx((distance, *normal), abs=1e-5)


@pytest.fixture(scope="module")
def forest():
    rng = np.random.default_rng(0)
    places = rng.uniform(-30, 30, (100, 3, 3))
    return [
        obstacle
        for box, pillar, ball in places
        for obstacle in (
            Box(box, rng.uniform(0.2, 6, 3), rng.normal(size=4)),
            Cylinder(pillar, rng.uniform(0.2, 2), 8),
            Sphere(ball, rng.uniform(0.2, 3)),
        )
    ]


def test_the_tree_finds_what_a_search_of_everything_does(forest):
    tree = tree_of(forest)
    boxes = pack_obstacles(forest)
    for ends in np.random.default_rng(1).uniform(-30, 30, (10, 2, 1, 3)):
        gaps = np.array([gaps_between(box[None], *ends, 99.0)[0] for box in boxes])
        expected = boxes[np.argsort(gaps)[: (gaps < 4).sum()]]
        assert (obstacles_near(tree, *ends[:, 0], 4) == expected).all()


def test_a_ray_is_free_up_to_where_it_stops_on_a_surface(forest):
    rays = np.random.default_rng(2).normal(size=(300, 3))
    rays[:3] = np.eye(3)
    start = np.array([0.0, 0.0, -45.0])
    reaches, normals = cast_at_obstacles(tree_of(forest), start, rays, np.full(300, 200))
    has_hit = normals.any(axis=1)
    ends = start + rays * reaches[:, None]
    gaps = gaps_between(pack_obstacles(forest), start + 0 * ends, ends, 1.0)
    assert has_hit.sum() > 20
    assert np.abs(gaps[has_hit]).max() < 0.02
    assert gaps[~has_hit].min() > -0.02
    assert (np.vecdot(normals, rays)[has_hit] < 0).all()


@pytest.mark.parametrize(
    ("obstacle", "words"),
    [(Sphere((0, 0.5, 0), 0.4), "Obstacle 2 touches"), (Sphere((0, 12, -1), 1), "through gate 2")],
)
def test_an_obstacle_on_the_pad_or_in_a_gate_is_refused(sprint, obstacle, words):
    beside_the_opening = Sphere((0.8, 5, -1), 0.4)
    check_raceable(replace(sprint, obstacles=[beside_the_opening]))
    with pytest.raises(InputError, match=words):
        check_raceable(replace(sprint, obstacles=[beside_the_opening, obstacle]))


def test_random_scenery_stands_on_the_plain_tracks_and_blocks_some_legs():
    tracks = random_scenery(10, seed=3)
    assert tracks[7] == random_scenery(1, seed=3, first=7)[0]
    blocked = 0
    for track, plain in zip(tracks, random_tracks(10, seed=3), strict=True):
        assert track.gates == plain.gates
        check_raceable(track)
        corners = np.array(waypoints(track.start, track.gates))
        gaps = gaps_between(pack_obstacles(track.obstacles), corners[:-1], corners[1:], 1.0)
        blocked += (gaps < 0).sum()
    assert blocked >= 15
    assert {type(one) for track in tracks for one in track.obstacles} == {Box, Cylinder, Sphere}
