"""The race loop: link → state and next gate → policy → thrust → attitude loop → link."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from policies.attitude import attitude_commands
from policies.pilot import Mode, Pilot
from policies.policy import Policy, View
from policies.prediction import TRAINED_LAG_S, Predictor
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


def view_of(states: Array, referee: Referee) -> View:
    """A drone that has finished is still shown its last gate."""
    gates, courses = referee.courses
    number = np.minimum(referee.scores["next_gate"], courses["count"] - 1)
    return View(states, gates, courses, courses["first"] + number)


def _if_thrust(policy: Policy | SplinePolicy) -> Policy | None:
    return None if isinstance(policy, SplinePolicy) else policy


def rehearse(courses: Courses, reading: Reading, policy: Policy | SplinePolicy) -> None:
    """Run every kernel once, so that none is compiled or loaded on the race clock."""
    referee, pilot = Referee(courses, reading), Pilot(_if_thrust(policy), len(reading.states))
    referee.judge(reading)
    view = Predictor(len(reading.states)).ahead(view_of(reading.states, referee), TRAINED_LAG_S)
    thrust, _ = pilot.steer(view, reading.touched, referee.finished)
    attitude_commands(reading.states, thrust)


class _Flight:
    """One race for each drone of a link."""

    def __init__(
        self, link: Link, policy: Policy | SplinePolicy, aids: bool, watch: Callable[[Step], None]
    ) -> None:
        self._link, self._watch, count = link, watch, len(link.courses.rows)
        self._navigator = Navigator(policy, count) if isinstance(policy, SplinePolicy) else None
        self._pilot, self._predictor = Pilot(_if_thrust(policy), count, aids), Predictor(count)
        self.steps = np.zeros((count, len(Mode)), np.int64)
        self.reading = link.start()
        self.referee = Referee(link.courses, self.reading)

    def step(self, done: Array) -> None:
        """Drones that are `done` are brought to a stop."""
        reading, view, count = self.reading, view_of(self.reading.states, self.referee), len(done)
        navigator = None if done.all() else self._navigator
        if navigator:
            for drone, route in navigator.new_routes(view, self._link.following, done):
                self._link.follow(drone, route)
            thrust, commands = np.full((count, 3), np.nan), np.full((count, 4), np.nan)
            modes = np.where(done, Mode.STOP, Mode.POLICY)
        else:
            if reading.lag_s > TRAINED_LAG_S:
                view = self._predictor.ahead(view, reading.lag_s)
            thrust, modes = self._pilot.steer(view, reading.touched, done)
            commands = attitude_commands(view.states, thrust)
        self._link.send(None if navigator else commands)

        if not navigator:
            self._predictor.remember(commands)
        self.steps[np.arange(count), modes] += 1
        self._watch(Step(reading, self.referee.scores, modes, thrust, commands))
        self.reading = self._link.wait()
        self.referee.judge(self.reading)

    def halt(self) -> None:
        give_up_s, moving = self.reading.time_s + _STOPPING_LIMIT_S, True
        while moving and self.reading.time_s < give_up_s:
            self.step(np.ones(len(self.steps), bool))
            moving = np.linalg.norm(self.reading.states["vel"], axis=1).max() > _STOPPED_M_S


def fly(
    link: Link,
    policy: Policy | SplinePolicy,
    *,
    aids: bool = True,
    limit_s: float = TIME_LIMIT_S,
    stop: bool = False,
    hopeless: Callable[[Array], Array] | None = None,
    watch: Callable[[Step], None] = lambda step: None,
) -> Results:
    """Race each drone to its last gate or the time limit. With `stop`, bring it to a halt then,
    or on Ctrl-C. It does not wait for races whose `SCORE`s are `hopeless`."""
    rehearse(link.courses, link.read(), policy)
    flight = _Flight(link, policy, aids, watch)
    try:
        while flight.reading.time_s < limit_s:
            finished = flight.referee.finished
            if (finished | hopeless(flight.referee.scores) if hopeless else finished).all():
                break
            flight.step(finished)
    except KeyboardInterrupt:
        if stop:
            flight.halt()
        raise
    scores = flight.referee.scores
    if stop:
        # Gates that a drone coasts through after the time limit do not count.
        scores = scores if flight.referee.finished.all() else scores.copy()
        flight.halt()
    return Results(scores, link.courses.rows["count"], flight.steps)
