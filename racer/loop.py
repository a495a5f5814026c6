"""The race loop: link → state and next gate → policy → thrust → attitude loop → link."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from policies.attitude import attitude_commands
from policies.pilot import Mode, Pilot
from policies.policy import Policy, View
from policies.spline import Navigator, SplinePolicy
from racer.link import Link, Reading
from racer.referee import Referee
from racer.results import Results
from tracks.courses import Courses
from tracks.jit import Array

TIME_LIMIT_S = 300.0
"""ADRL ends a race here."""
_STOPPED_M_S = 0.3
_STOPPING_LIMIT_S = 5.0


class Step(NamedTuple):
    """What N drones saw and sent at one control step. The next step reuses the arrays."""

    reading: Reading
    scores: Array
    modes: Array
    thrust: Array
    commands: Array


def view_of(reading: Reading, referee: Referee) -> View:
    """A drone that has finished is still shown its last gate."""
    gates, courses = referee.courses
    number = np.minimum(referee.scores["next_gate"], courses["count"] - 1)
    return View(reading.states, gates, courses, courses["first"] + number)


def _if_thrust(policy: Policy | SplinePolicy) -> Policy | None:
    return None if isinstance(policy, SplinePolicy) else policy


def rehearse(courses: Courses, reading: Reading, policy: Policy | SplinePolicy) -> None:
    """Run every kernel once, so that none is compiled or loaded on the race clock."""
    referee, pilot = Referee(courses, reading), Pilot(_if_thrust(policy), len(reading.states))
    referee.judge(reading)
    thrust, _ = pilot.steer(view_of(reading, referee), reading.touched, referee.finished)
    attitude_commands(reading.states, thrust)


def fly(
    link: Link,
    policy: Policy | SplinePolicy,
    *,
    aids: bool = True,
    limit_s: float = TIME_LIMIT_S,
    stop: bool = False,
    watch: Callable[[Step], None] = lambda step: None,
) -> Results:
    """Race each drone to its last gate or the time limit; with `stop`, on to a halt."""
    drones = np.arange(len(link.courses.rows))
    navigator = Navigator(policy, len(drones)) if isinstance(policy, SplinePolicy) else None
    rehearse(link.courses, link.read(), policy)
    reading = link.start()
    referee, pilot = Referee(link.courses, reading), Pilot(_if_thrust(policy), len(drones), aids)
    steps = np.zeros((len(drones), len(Mode)), np.int64)

    def command(done: Array) -> Reading:
        view = view_of(reading, referee)
        if on_routes := navigator and not done.all():
            assert navigator
            for drone, route in navigator.new_routes(view, link.following, done):
                link.follow(drone, route)
            thrust, commands = np.full((len(drones), 3), np.nan), np.full((len(drones), 4), np.nan)
            modes = np.where(done, Mode.STOP, Mode.POLICY)
        else:
            thrust, modes = pilot.steer(view, reading.touched, done)
            commands = attitude_commands(reading.states, thrust)
        steps[drones, modes] += 1
        watch(Step(reading, referee.scores, modes, thrust, commands))
        return link.step(None if on_routes else commands)

    while reading.time_s < limit_s and not (finished := referee.finished).all():
        reading = command(finished)
        referee.judge(reading)

    give_up_s = reading.time_s + _STOPPING_LIMIT_S
    while stop and reading.time_s < give_up_s:
        reading = command(np.ones(len(drones), bool))
        referee.judge(reading)
        stop = np.linalg.norm(reading.states["vel"], axis=1).max() > _STOPPED_M_S
    return Results(referee.scores, link.courses.rows["count"], steps)
