"""The race loop: link → state and next gate → policy → thrust → attitude loop → link."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from policies.attitude import attitude_commands
from policies.pilot import Mode, Pilot
from policies.policy import Policy, View
from racer.link import Link, Reading
from racer.referee import Referee
from racer.results import Results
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


def _rehearse(link: Link, policy: Policy) -> None:
    """Run every kernel once, so that none is compiled or loaded on the race clock."""
    reading = link.read()
    referee = Referee(link.courses, reading)
    referee.judge(reading)
    pilot = Pilot(policy, len(reading.states))
    thrust, _ = pilot.steer(view_of(reading, referee), reading.touched, referee.finished)
    attitude_commands(reading.states, thrust)


def fly(
    link: Link,
    policy: Policy,
    *,
    limit_s: float = TIME_LIMIT_S,
    stop: bool = False,
    watch: Callable[[Step], None] = lambda step: None,
) -> Results:
    """Race each drone to its last gate or the time limit; with `stop`, on to a halt."""
    _rehearse(link, policy)
    reading = link.start()
    drones = np.arange(len(reading.states))
    referee, pilot = Referee(link.courses, reading), Pilot(policy, len(drones))
    steps = np.zeros((len(drones), len(Mode)), np.int64)

    def command(done: Array) -> Reading:
        thrust, modes = pilot.steer(view_of(reading, referee), reading.touched, done)
        commands = attitude_commands(reading.states, thrust)
        steps[drones, modes] += 1
        watch(Step(reading, referee.scores, modes, thrust, commands))
        return link.step(commands)

    while reading.time_s < limit_s and not (finished := referee.finished).all():
        reading = command(finished)
        referee.judge(reading)

    give_up_s = reading.time_s + _STOPPING_LIMIT_S
    while stop and reading.time_s < give_up_s:
        reading = command(np.ones(len(drones), bool))
        referee.judge(reading)
        stop = np.linalg.norm(reading.states["vel"], axis=1).max() > _STOPPED_M_S
    return Results(referee.scores, link.courses.rows["count"], steps)
