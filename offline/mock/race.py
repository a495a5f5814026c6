"""One race in the mock, by ADRL's rules."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from offline.mock.quirks import Quirk
from offline.mock.race_log import RaceLog
from offline.mock.settings import VEHICLES
from racer.adrl.structs import NO_GATE_YET
from racer.link import Reading
from racer.loop import TIME_LIMIT_S
from racer.referee import Referee
from tracks.base.arrays import Array
from tracks.courses import Courses

_COLLIDING_M = 0.3


class Race:
    """A race judges the drones frame by frame. Its lists stay after the end, as ADRL's do.

    Attributes:
        last_gates: What `simGetLastGatePassed` answers for each drone.
        disqualified: What `simGetDisqualified` answers for each drone.
    """

    def __init__(
        self,
        courses: Courses,
        first: Reading,
        tier: int,
        log: RaceLog | None,
        quirks: frozenset[Quirk],
        names: Sequence[str] = VEHICLES,
    ) -> None:
        self.referee = Referee(courses, first)
        self.running = True
        self.last_gates = [-1] * len(names)
        is_solo = tier == 2 or Quirk.FINISH_TELEPORT in quirks
        self.disqualified = [False] + [is_solo] * (len(names) - 1)
        self._names = names
        self._log = log
        self._reports_late = Quirk.LATE_PASSES in quirks
        self._ends_at_first_gate = Quirk.BAD_RELOAD in quirks
        self._frames = 0

    def frame(self, reading: Reading) -> bool:
        """Judge one of the game's frames, and return whether the race is over."""
        scores = self.referee.scores
        # A disqualified drone is hidden, so it passes and hits nothing.
        for drone in np.flatnonzero(self.disqualified).tolist():
            scores["pos"][drone] = reading.states["pos"][drone]
            reading.touched[drone] = False
        before = scores["next_gate"].tolist()
        self.referee.judge(reading)
        if self._ends_at_first_gate:
            gates = self.referee.courses.rows["count"]
            scores["missed"] = np.where(scores["passed"], gates - scores["passed"], 0)
            scores["next_gate"] = scores["passed"] + scores["missed"]
        self._frames += 1
        if self._frames > 1:  # ADRL says −1 for a race's first frame.
            self.last_gates = _last_gates(scores["next_gate"].tolist())
        if self._reports_late and before != scores["next_gate"].tolist():
            self.last_gates = _last_gates(before)
            return False
        self._judge_collision(reading)
        done = self.referee.finished | self.disqualified
        if self._log:
            for drone, name in enumerate(self._names):
                state = reading.states[drone]
                is_out = self.disqualified[drone]
                self._log.add(name, reading.time_s, state, scores[drone], is_out, done[drone])
        return bool(done.all() or reading.time_s >= TIME_LIMIT_S)

    def end(self) -> None:
        """Stop the race, and sign its log."""
        if self._log and self.running:
            self._log.close()
        self.running = False

    def _judge_collision(self, reading: Reading) -> None:
        """Of two drones that touch, each that is behind by either of ADRL's measures is out.

        One measure is the last gate's number, in which a drone that has passed none is far ahead.
        """
        positions = reading.states["pos"]
        racing = [drone for drone, is_out in enumerate(self.disqualified) if not is_out]
        for pair in combinations(racing, 2):
            if np.linalg.norm(positions[pair[0]] - positions[pair[1]]) <= _COLLIDING_M:
                progress = {drone: self._progress(drone, positions[drone]) for drone in pair}
                for drone, other in (pair, pair[::-1]):
                    self.disqualified[drone] |= (
                        self.last_gates[drone] < self.last_gates[other]
                        or progress[drone] < progress[other]
                    )

    def _progress(self, drone: int, position: Array) -> float:
        """Return ADRL's measure of the way along this leg: metres flown times the leg's length."""
        gates, rows, _ = self.referee.courses
        corners = np.vstack([rows["pad"].mean(axis=0), gates["centre"], gates["centre"][-1]])
        leg = self.referee.scores["next_gate"][drone]
        return float((corners[leg + 1] - corners[leg]) @ (position - corners[leg]))


def _last_gates(next_gates: list[int]) -> list[int]:
    return [gate - 1 if gate else NO_GATE_YET for gate in next_gates]
