"""Clone the racing line into a network, by DAgger (Ross, Gordon and Bagnell 2011).

The network flies, and the line's tracker says at each decision what it would have done. So the
network learns on the states that its own errors lead to. The tracker takes over while a drone is
far from its line, since its advice holds only near it.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import torch
from joblib import Parallel, delayed
from msgspec import Meta
from torch.nn.functional import huber_loss

from offline.sim.conditions import Conditions
from offline.sim.link import LocalLink
from offline.training.rl import ranks
from offline.training.rl.networks import Actor
from offline.training.rl.optimiser import MuonAdam
from offline.training.rl.schedules import geometric, ramped
from policies.control.attitude import FREE_HEADING, attitude_commands, thrust_of_rates
from policies.control.supervisor import Aids
from policies.controller import Command, Controller, View, rate_command
from policies.drone import Drone
from policies.observations.actions import DECISION_STEPS, in_action_axes, to_actions, to_thrust
from policies.racing_line.controller import RacingLine
from policies.racing_line.line import Line
from policies.racing_line.margins import Margins
from racer.loop import fly
from tracks.base.arrays import Array
from tracks.base.progress import progress_bar
from tracks.base.settings import Count, CountOrZero, NonNegative, PositiveShare
from tracks.base.threads import one_thread_by_default
from tracks.courses import Courses, pack
from tracks.scenery import joined
from tracks.track import Track

_TRACKS_PER_JOB = 64
_GATES_PER_LINE = 30
_MOST_ROUND_S = 8000.0
"""With tracks that are longer than usual, these bound the lines planned and the races flown."""
_NOISE_CORRELATION = 0.7
_HUBER_DELTA = 0.05
_OVERTIME = 1.15
_LOST_M = 1.5
_FEWEST_LINES = 16


@dataclass(frozen=True)
class Imitation:
    """The settings of cloning the racing line.

    Attributes:
        lines: The number of tracks for which a line is planned.
        margins: Those of the lines, as `policies.racing_line.margins` has them.
        rounds: Each round flies some races, and then learns from them and from earlier ones.
            With 0, no line is cloned.
        races: The number of races in a round.
        steps: The number of gradient steps in a round.
        batch: The number of decisions in a gradient step.
        memory: The number of rounds whose races are kept.
        learning_rate: The rate rises quickly to this peak, and then falls to nothing.
        noise: The noise on the actions in the first and the last round, in units of full thrust.
        leash_m: The tracker takes over this far from the line.
    """

    lines: Count
    margins: Margins
    rounds: CountOrZero
    races: Count
    steps: Count
    batch: Annotated[int, Meta(ge=64, le=1_000_000)] = 1024
    memory: Count = 8
    learning_rate: PositiveShare = 4e-3
    noise: tuple[PositiveShare, PositiveShare] = (0.1, 0.05)
    leash_m: NonNegative = 0.5

    def shortened(self, share: float) -> "Imitation":
        """Return the settings for a run that has this part of the usual iterations."""
        share = min(share, 1)
        lines = max(math.ceil(self.lines * share), min(self.lines, _FEWEST_LINES))
        return replace(self, lines=lines, rounds=math.ceil(self.rounds * share))


def plan_lines(tracks: Sequence[Track], settings: Imitation, drone: Drone) -> list[Line]:
    """Return this rank's share of the first tracks' lines, without those that do not fit.

    In a run without ranks, all cores plan them.
    """
    gates = np.cumsum([len(track.passes) for track in tracks[: settings.lines]])
    count = max(int((gates <= _GATES_PER_LINE * settings.lines).sum()), min(len(gates), 2))
    own = tracks[ranks.rank() % count : count : ranks.count()]
    jobs = [own[at : at + _TRACKS_PER_JOB] for at in range(0, len(own), _TRACKS_PER_JOB)]
    cores = -1 if len(jobs) > 1 and ranks.count() == 1 else 1
    parallel = Parallel(cores, return_as="generator")
    lines: list[Line] = []
    with progress_bar("planning", len(jobs)) as update:
        planned = parallel(delayed(_plan)(job, drone, settings.margins) for job in jobs)
        for done, more in enumerate(planned, 1):
            lines += more
            update(done, f"{len(lines)} lines")
    return lines


def _plan(tracks: Sequence[Track], drone: Drone, margins: Margins) -> list[Line]:
    gates, courses, scenery = pack(tracks)
    with one_thread_by_default():
        lines = [Line.plan(gates, scenery, course, drone, margins) for course in courses]
        return [line for line in lines if line.unfit_leg is None]


class Lesson(Controller):
    """One batch of races, which collects the network's `inputs` and the tracker's `labels`."""

    def __init__(
        self,
        actor: Actor,
        lines: Sequence[Line],
        noise_std: float,
        leash_m: float,
        rng: np.random.Generator,
    ) -> None:
        self.drone = actor.drone
        self.inputs: list[Array] = []
        self.labels: list[Array] = []
        self._actor = actor
        self._teacher = RacingLine(actor.drone, lines, replans=False)
        self._noise = np.zeros((len(lines), 3), np.float32)
        self._noise_std = noise_std
        self._leash_m = leash_m
        self._rng = rng
        self._steps = 0
        self._thrust = np.zeros((len(lines), 3), np.float32)
        self._command = Command()

    def command(self, view: View) -> Command:
        """Ask the tracker at every step, so that it keeps its place, and decide at every second."""
        advice = self._teacher.command(view)
        step = self._steps % DECISION_STEPS
        if step == 0:
            self._thrust = self._decide(view, advice)
        if self._actor.observation.runs_attitude_loop(step):
            commands = attitude_commands(view.states, self._thrust, FREE_HEADING, view.drone)
            self._command = rate_command(commands)
        self._steps += 1
        self._teacher.progress["throttle"] = self._command.throttle  # Its estimator needs this.
        return self._command

    @torch.no_grad()
    def _decide(self, view: View, advice: Command) -> Array:
        """Keep the tracker's advice as a label, and return the thrusts that are flown."""
        observation = self._actor.observation
        progress = self._teacher.progress
        assert advice.rates is not None
        assert advice.throttle is not None
        advised = thrust_of_rates(view.states, advice.rates, advice.throttle, view.drone)
        labels = to_actions(in_action_axes(view, advised, observation.in_leg_axes), self.drone)
        inputs = observation.observe(view)

        legs_ahead = progress["leg"] - (view.next_gate - view.courses["first"])
        is_racing = (progress["leg"] < view.courses["count"]) & (np.abs(legs_ahead) <= 1)
        is_on_leg = is_racing & (progress["settled_leg"] <= progress["leg"] - legs_ahead)
        is_useful = is_on_leg & (progress["error_m"] < _LOST_M)
        self.inputs.append(inputs[is_useful])
        self.labels.append(labels[is_useful])

        is_near = progress["error_m"] + 0.3 * progress["error_m_s"] < self._leash_m
        own = self._actor(torch.from_numpy(inputs))[0].numpy()
        innovation = self._rng.standard_normal(self._noise.shape, np.float32)
        self._noise = _NOISE_CORRELATION * self._noise + self._noise_std * innovation
        actions = np.where(is_near[:, None], own, labels) + self._noise
        return to_thrust(view, actions, observation.in_leg_axes)


def _courses_of(lines: Sequence[Line]) -> Courses:
    rows = np.array([line.space.course for line in lines])
    rows["first"] = np.cumsum(rows["count"]) - rows["count"]
    rows["first_node"] = np.cumsum(rows["node_count"]) - rows["node_count"]
    gates = np.concatenate([line.space.gates for line in lines])
    return Courses(gates, rows, joined([line.space.scenery for line in lines]))


def imitate(
    actor: Actor,
    lines: Sequence[Line],
    settings: Imitation,
    conditions: Conditions,
    rng: np.random.Generator,
) -> Iterator[float]:
    """Train `actor` in place, and yield each round's mean error, in units of full thrust.

    Every rank takes part, with lines and a generator of its own.
    """
    actor.load_state_dict(ranks.from_first(actor.state_dict))
    optimiser = MuonAdam(actor, shared=True)
    memory: deque[tuple[Array, Array]] = deque(maxlen=settings.memory)
    race_s = np.mean([line.gate_times_s[-1] for line in lines])
    races = math.ceil(min(settings.races, _MOST_ROUND_S / race_s) / ranks.count())
    batch = settings.batch // ranks.count()
    for number in range(settings.rounds):
        flown = [lines[index] for index in rng.integers(len(lines), size=races)]
        noise_std = geometric(*settings.noise, number / settings.rounds)
        lesson = Lesson(actor, flown, noise_std, settings.leash_m if number else 0.0, rng)
        limit_s = _OVERTIME * np.quantile([line.gate_times_s[-1] for line in flown], 0.85)
        link = LocalLink(_courses_of(flown), rng, actor.drone, conditions)
        fly(link, lesson, aids=Aids.NONE, limit_s=limit_s)
        memory.append((np.concatenate(lesson.inputs), np.concatenate(lesson.labels)))

        errors = []
        for step in range(settings.steps):
            done = (number * settings.steps + step) / (settings.rounds * settings.steps)
            inputs, labels = _draw(memory, batch, rng)
            mean, _ = actor(inputs)
            loss = huber_loss(mean, labels, delta=_HUBER_DELTA) / _HUBER_DELTA
            optimiser.step(loss, ramped(settings.learning_rate, done))
            errors.append((mean - labels).abs().mean().item())
        yield float(np.mean(errors))


def _draw(
    memory: Sequence[tuple[Array, Array]], count: int, rng: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """Draw about so many inputs and their labels, from all the rounds alike."""
    inputs = []
    labels = []
    for round_inputs, round_labels in memory:
        rows = rng.integers(len(round_inputs), size=-(-count // len(memory)))
        inputs.append(round_inputs[rows])
        labels.append(round_labels[rows])
    return torch.from_numpy(np.concatenate(inputs)), torch.from_numpy(np.concatenate(labels))
