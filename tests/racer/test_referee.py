import numpy as np
import pytest

from policies.state import STATE
from racer.link import Reading
from racer.referee import Referee
from racer.results import Ending, Results
from tracks.courses import pack
from tracks.track import Gate, Start, Track

COURSES = pack([Track("line", Start((0, 0, 0)), tuple(Gate((0, y, 0)) for y in (10, 20, 30)))])


def reading(time_s, x, y, touched=False, last_gate=None):
    states = np.array([((x, y, 0), (0, 0, 0), (1, 0, 0, 0), (0, 0, 0))], STATE)
    word = None if last_gate is None else np.array([last_gate], np.int32)
    return Reading(float(time_s), states, np.array([touched]), word)


def judged(*readings):
    referee = Referee(COURSES, reading(0, 0, 0))
    for row in readings:
        referee.judge(reading(*row))
    return summary_of(referee)


def summary_of(referee):
    ending = np.where(referee.finished, Ending.FINISHED, Ending.TIME_LIMIT)
    return Results(referee.scores, COURSES.rows["count"], np.ones((1, 4), int), ending).summary(0)


def test_the_clock_stops_at_the_last_gates_plane():
    result = judged((1, 0, 15), (2, 0, 25), (3, 0, 45), (4, 0, 50, True))
    assert (result["time_s"], result["clean"], result["gates_passed"]) == (2.25, True, 3)


def test_a_later_gate_forfeits_those_before_it_for_good():
    result = judged((1, 3, 9), (2, 3, 11), (3, 0, 15), (4, 0, 25), (5, 0, 5), (6, 0, 35))
    assert (result["finished"], result["clean"]) == (True, False)
    assert (result["gates_passed"], result["gates_missed"], result["penalty_s"]) == (2, 1, 0)


def test_contacts_cost_three_seconds_at_most_once_a_second():
    touches = [(time_s, 0, 1, True) for time_s in (0.5, 0.6, 1.4, 1.5)]
    result = judged(*touches, (2, 0, 30))
    assert (result["collisions"], result["total_s"], result["clean"]) == (
        2,
        pytest.approx(8),
        False,
    )


def test_a_contact_before_the_finish_counts_though_word_of_it_comes_after():
    referee = Referee(COURSES, reading(0, 0, 0))
    referee.judge(reading(1, 0, 31))
    referee.judge(reading(2, 0, 32, True)._replace(touched_s=0.99))
    assert referee.scores["collisions"] == 0
    referee.judge(reading(2.1, 0, 32, True)._replace(touched_s=0.95))
    assert referee.scores["collisions"] == 1


def test_a_teleport_at_the_finish_dates_it_and_the_landing_after_is_no_contact():
    referee = Referee(COURSES, reading(0, 0, 0))
    referee.judge(reading(1, 0, 15))
    referee.judge(reading(2, 0, 29.9))
    referee.judge(reading(2.02, 1.5, 0)._replace(ended_s=2.01))
    referee.judge(reading(2.04, 1.5, 0, True, 2)._replace(ended_s=2.01, touched_s=2.03))
    result = summary_of(referee)
    assert (result["time_s"], result["clean"]) == (2.01, True)


def test_a_teleport_passes_no_gate():
    assert judged((0.02, 0, 35))["gates_passed"] == 0


def test_the_simulators_word_awards_a_gate_that_is_larger_than_we_know():
    assert judged((1, 1, 9), (2, 1, 11), (3, 1, 12, False, 0))["gates_passed"] == 1
