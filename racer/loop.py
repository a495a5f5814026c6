"""The race loop: link → state and next gate → policy → thrust → attitude loop → link."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from policies.control.attitude import attitude_commands
from policies.control.prediction import TRAINED_LAG_S, Predictor
from policies.control.supervisor import Mode, Supervisor
from policies.controller import Policy, View
from policies.custom import CustomPolicy
from policies.spline import Navigator, SplinePolicy
from racer.link import Link, Reading
from racer.referee import Referee
from racer.results import Ending, Results
from tracks.base.arrays import Array
from tracks.courses import Courses

TIME_LIMIT_S = 300.0
"""ADRL ends a race here."""
STUCK_S = 10.0
STUCK_IN_RECOVERY_S = 60.0
"""A race ends once the drone has come no nearer to its next gate for this long."""
_UNDECIDED = -1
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


def warm_up(courses: Courses, reading: Reading, policy: Policy | SplinePolicy) -> None:
    """Run every kernel once, so that none is compiled or loaded on the race clock.

    A user's policy may keep state, so it is not called.
    """
    count = len(reading.states)
    referee = Referee(courses, reading)
    pilot = Supervisor(None if isinstance(policy, CustomPolicy) else _if_thrust(policy), count)
    referee.judge(reading)
    view = Predictor(count).ahead(view_of(reading.states, referee), TRAINED_LAG_S)
    thrust, _ = pilot.steer(view, reading.touched, referee.finished)
    attitude_commands(reading.states, thrust)


class _Flight:
    """One race for each drone of a link."""

    def __init__(
        self,
        link: Link,
        policy: Policy | SplinePolicy,
        pilot: Supervisor,
        watch: Callable[[Step], None],
    ) -> None:
        count = len(link.courses.rows)
        self._link = link
        self._watch = watch
        self._navigator = Navigator(policy, count) if isinstance(policy, SplinePolicy) else None
        self._pilot = pilot
        self._predictor = Predictor(count)
        self.steps = np.zeros((count, len(Mode)), np.int64)
        self.reading = link.start()
        self.referee = Referee(link.courses, self.reading)
        self._endings = np.full(count, _UNDECIDED)
        self._retired_scores = self.referee.scores.copy()

    @property
    def done(self) -> Array:
        """Whether each drone's race is over."""
        return np.asarray(self.referee.finished | (self._endings != _UNDECIDED))

    def retire(self, drones: Array | bool, ending: Ending) -> None:
        """End these drones' races, unless they are over. What they do later does not count."""
        retiring = drones & ~self.done
        if retiring.any():
            self._endings[retiring] = ending
            self._retired_scores[retiring] = self.referee.scores[retiring]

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

    def results(self) -> Results:
        """What came of the races, with the simulator's word as the verdict."""
        retired = self._endings != _UNDECIDED
        ours = self.referee.scores.copy()
        ours[retired] = self._retired_scores[retired]
        scores = self._link.verdict(ours)
        gates_total = self._link.courses.rows["count"]
        endings = np.select(
            [retired, scores["next_gate"] >= gates_total, ours["next_gate"] >= gates_total],
            [self._endings, Ending.FINISHED, Ending.UNCONFIRMED],
            Ending.ENDED_BY_SIMULATOR,
        )
        if self.reading.disqualified:  # ADRL disqualifies after the finish too.
            endings[:] = Ending.DISQUALIFIED
        return Results(scores, gates_total, self.steps, endings)


def fly(
    link: Link,
    policy: Policy | SplinePolicy,
    *,
    aids: bool = True,
    recovery: bool = True,
    takeoff_height_m: float = 0.0,
    limit_s: float = TIME_LIMIT_S,
    stop: bool = False,
    abort_if: Callable[[Array], Array] | None = None,
    watch: Callable[[Step], None] = lambda step: None,
) -> Results:
    """Race each drone until it finishes, is stuck, or is ended by the simulator or the time limit.

    Without `recovery`, transit is the only aid, and without `aids` there is none. With `stop`, the
    drones are brought to a halt at the end, or on Ctrl-C. The loop does not wait for races whose
    `SCORE`s are `abort_if`.
    """
    warm_up(link.courses, link.read(), policy)
    pilot = Supervisor(_if_thrust(policy), len(link.courses.rows), aids, recovery, takeoff_height_m)
    patience_s = STUCK_IN_RECOVERY_S if recovery else STUCK_S
    flight = _Flight(link, policy, pilot, watch)
    try:
        while flight.reading.time_s < flight.reading.ended_s:
            if flight.reading.disqualified:
                flight.retire(True, Ending.DISQUALIFIED)
            if flight.reading.time_s >= limit_s:
                flight.retire(True, Ending.TIME_LIMIT)
            if pilot.stalled_s.max() > patience_s:
                flight.retire(pilot.stalled_s > patience_s, Ending.STUCK)
            done = flight.done
            if abort_if and (done | abort_if(flight.referee.scores)).all():
                flight.retire(True, Ending.STUCK)
                break
            if done.all():
                break
            flight.step(done)
    except KeyboardInterrupt:
        if stop:
            flight.halt()
        raise
    if stop:
        flight.halt()
    return flight.results()
