"""The keys of the results that scripts read. Each result is a plain dict, ready for JSON."""

from typing import Annotated, Generic, TypedDict, TypeVar

from msgspec import Meta

# A flight record's last line is held to these bounds as it is read.
_Count = Annotated[int, Meta(ge=0, le=10**9)]
_Finite = Annotated[float, Meta(ge=-1e12, le=1e12)]
_Share = TypeVar("_Share")


class Outcome(TypedDict):
    """How one race went. What its source does not tell is None.

    Attributes:
        finished: Whether the drone crossed the last gate, whatever it missed on the way.
        clean: Whether it finished with every gate passed and without a contact.
        ending: The label of its `Ending`, such as "finished" or "time-limit".
        time_s: The simulated time to the last gate, if it finished.
        total_s: That time with `penalty_s`, the penalties for contacts.
        wall_time_s: What a wall clock showed at the finish, which is what ADRL's timer counts.
        min_clearance_m: The least distance between the drone and anything solid.
    """

    finished: bool
    clean: bool
    ending: str | None
    disqualified: bool | None
    time_s: _Finite | None
    total_s: _Finite | None
    penalty_s: _Finite
    gates_passed: _Count
    gates_missed: _Count
    gates_total: _Count | None
    collisions: _Count
    tier: _Count | None
    wall_time_s: _Finite | None
    min_clearance_m: _Finite | None


class Shares(TypedDict, Generic[_Share]):
    """The shares of the racing control steps that the policy and each aid flew, from 0 to 1."""

    policy_share: _Share
    transit_share: _Share
    recovery_share: _Share


class RaceSummary(Outcome, Shares[float]):
    """One race and who flew it, as the last line of its flight record holds them."""


class RaceResult(RaceSummary):
    """One race as `race` returns it, with the path of its flight record.

    `policy` is the one that flew. If `best` chose it, `why` gives the reason. If the drone touched
    unknown scenery, `learned_track` is the path of a track file with all that it has found so far.
    """

    record: str
    policy: str
    why: str | None
    track: str
    learned_track: str | None


class Statistics(Shares[float]):
    """Figures over many races.

    Attributes:
        finished: How many races reached the last gate.
        complete: How many of those passed every gate. The times, with penalties, are of these.
        clean: How many of those had no contact.
    """

    races: int
    finished: int
    complete: int
    clean: int
    time_s_mean: float | None
    time_s_std: float | None
    collisions_mean: float
    gates_passed_mean: float
    gates_missed_mean: float


class PolicyStatistics(Statistics):
    """Figures over many races, with the names of the policy and the track.

    If `best` chose the policy, `why` gives the reason.
    """

    policy: str
    why: str | None
    track: str


class FailureCount(TypedDict):
    """How many races had their first failure for one cause at one gate.

    Attributes:
        cause: It is "frame", "obstacle", "floor" or "ceiling" for a contact, or else "missed-gate",
            "stuck" or "time-limit".
        gate: The gate whose frame was hit, or else the one that was to be passed next, from 1.
    """

    cause: str
    gate: int
    count: int


class SeriesResult(PolicyStatistics):
    """Several races as `race` returns them: their figures, and then each race."""

    disqualified: int
    results: list[RaceResult]


class FlightResult(Outcome, Shares[float | None]):
    """One flight as a flight record or a race log tells it. `record` is that file's path."""

    track: str | None
    policy: str | None
    why: str | None
    vehicle: str
    record: str


class ReportRow(FlightResult):
    """One flight as `report` returns it, with the path of the page that shows it."""

    page: str
