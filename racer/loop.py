"""The race loop: link → state → belief → controller → command → link, with the referee beside."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from policies.belief import Belief
from policies.control.aids import Mode
from policies.control.supervisor import Aids, Supervisor, rate_gains_for
from policies.controller import Controller
from policies.discoveries import Discoveries
from policies.state import on_pads
from racer.link import Link, Reading
from racer.referee import Referee
from racer.results import Ending, Results
from tracks.base.arrays import Array
from tracks.courses import Courses

TIME_LIMIT_S = 300.0
"""ADRL ends a race after this long."""
MAX_TIME_LIMIT_S = 86_400
"""A user may give a race up to a day."""
STUCK_S = 10.0
"""A race ends once the drone has come no nearer to its next gate for this long."""
STUCK_IN_RECOVERY_S = 60.0
"""Recovery is slow, so a race that has it is given this long instead."""

_START_ALLOWANCE_M = 40.0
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


def time_limit_s(length_m: float, slowest_m_s: float) -> float:
    """Return a time limit for races of this length in which a slower pace is of no interest."""
    return (length_m + _START_ALLOWANCE_M) / slowest_m_s


def warm_up(controller: Controller, belief: Belief) -> None:
    """Run every kernel once, so that none is compiled or loaded on the race clock."""
    count = len(belief.courses.rows)
    reading = Reading(0.0, on_pads(belief.courses.rows), np.zeros(count, bool))
    referee = Referee(belief.courses, reading)
    referee.judge(reading)
    view = belief.view(reading.states, referee.scores["next_gate"])
    Supervisor(controller, count, Aids.ALL).warm_up(view)


class _Flight:
    """One race for each drone of a link."""

    def __init__(
        self,
        link: Link,
        first: Reading,
        belief: Belief,
        supervisor: Supervisor,
        watch: Callable[[Step], None],
        discoveries: Sequence[Discoveries],
    ) -> None:
        count = len(first.states)
        self.reading = first
        self.referee = Referee(link.courses, first)
        self._link = link
        self._belief = belief
        self._supervisor = supervisor
        self._watch = watch
        self._discoveries = discoveries
        self._path: list[Array] = []
        self._everyone = np.arange(count)
        self._steps = np.zeros((count, len(Mode)), np.int64)
        self._endings = np.full(count, _UNDECIDED)
        self._retired_scores = self.referee.scores.copy()

    @property
    def done(self) -> Array:
        """Whether each drone's race is over."""
        return np.asarray(self.referee.finished | (self._endings != _UNDECIDED))

    def step(self, done: Array) -> None:
        """Fly one control step. The drones that are `done` are brought to a stop."""
        reading = self.reading
        scores = self.referee.scores
        view = self._belief.view(
            reading.states,
            scores["next_gate"],
            reading.time_s,
            reading.on_route,
            is_real_time=not math.isnan(reading.wall_s),
        )
        output = self._supervisor.step(view, reading.touched, done, reading.lag_s)
        if output.routes is None:
            self._link.send(output.commands)
        else:
            self._link.follow(output.routes)
        self._steps[self._everyone, output.modes] += 1
        self._watch(Step(reading, scores, output.modes, output.thrust, output.commands))
        self.reading = self._link.wait()
        self.referee.judge(self.reading)
        if self._discoveries:
            self._learn(self.reading)

    def _learn(self, reading: Reading) -> None:
        """Note where the drones are, and believe in whatever unknown thing they have touched."""
        self._path.append(reading.states["pos"])
        for contact in self._link.contacts(reading) if reading.touched.any() else ():
            discoveries = self._discoveries[contact.drone]
            if discoveries.touch(contact):
                self._belief.add_obstacles(contact.drone, discoveries.felt())

    def close(self) -> None:
        """Tell each drone's discoveries where it flew."""
        paths = np.reshape(self._path, (-1, len(self._everyone), 3))
        for drone, discoveries in enumerate(self._discoveries):
            discoveries.end_race(paths[:, drone])

    def retire(self, drones: Array | bool, ending: Ending) -> None:
        """End these drones' races, unless they are over. What they do later does not count."""
        retiring = drones & ~self.done
        if retiring.any():
            self._endings[retiring] = ending
            self._retired_scores[retiring] = self.referee.scores[retiring]

    def halt(self) -> None:
        """Bring every drone to a stop."""
        give_up_s = self.reading.time_s + _STOPPING_LIMIT_S
        moving = True
        while moving and self.reading.time_s < give_up_s:
            self.step(np.ones(len(self._everyone), bool))
            moving = np.linalg.norm(self.reading.states["vel"], axis=1).max() > _STOPPED_M_S

    def results(self) -> Results:
        """Return what came of the races, with the simulator's word as the verdict."""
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
        return Results(scores, gates_total, self._steps, endings)


def fly(
    link: Link,
    controller: Controller,
    *,
    believed: Courses | None = None,
    discoveries: Sequence[Discoveries] = (),
    aids: Aids = Aids.ALL,
    takeoff_height_m: float = 0.0,
    limit_s: float = TIME_LIMIT_S,
    stop: bool = False,
    abort_if: Callable[[Array], Array] | None = None,
    watch: Callable[[Step], None] = lambda step: None,
    watch_end: bool = False,
) -> Results:
    """Race each drone until it finishes, is stuck, or is ended by the simulator or the time limit.

    Args:
        link: The drones, on their pads.
        controller: What flies them.
        believed: The courses that the controller and the aids are shown, with as many gates as
            the true ones. By default they are a copy of the link's.
        discoveries: If they are given, each drone's learn from its contacts, and the aids then go
            round what it has found.
        aids: The help that the controller gets.
        takeoff_height_m: Transit climbs this far before the controller flies.
        limit_s: The time limit, in simulated seconds.
        stop: Whether to bring the drones to a halt at the end, or on Ctrl-C.
        abort_if: Given the `SCORE`s, it says which races are not worth waiting for.
        watch: It is shown every step.
        watch_end: Whether to fly one step after the last race's end, so that `watch` is shown the
            reading that ended it. That step counts for nothing.
    """
    belief = Belief(believed or link.courses.copy(), controller.drone)
    warm_up(controller, belief)
    controller.reset()
    supervisor = Supervisor(controller, len(link.courses.rows), aids, takeoff_height_m)
    patience_s = STUCK_IN_RECOVERY_S if aids is Aids.ALL else STUCK_S
    first = link.start(rate_gains_for(controller))
    flight = _Flight(link, first, belief, supervisor, watch, discoveries)
    try:
        while flight.reading.time_s < flight.reading.ended_s:
            if flight.reading.disqualified:
                flight.retire(True, Ending.DISQUALIFIED)
            if flight.reading.time_s >= limit_s:
                flight.retire(True, Ending.TIME_LIMIT)
            if supervisor.stalled_s.max() > patience_s:
                flight.retire(supervisor.stalled_s > patience_s, Ending.STUCK)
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
    elif watch_end:
        flight.step(flight.done)
    flight.close()
    return flight.results()
