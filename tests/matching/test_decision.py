from dataclasses import replace

import numpy as np
import pytest
from facecore.matching.decision import Rule

RULE = Rule(
    floor=0.2, lead=0.02, rival_level=0.1, per_decade=0.05, unrelated=0.12, most_loosening=0.03
)


@pytest.mark.parametrize(
    ("scores", "reason"),
    [
        ([0.2], None),
        ([0.199], "unlike"),
        ([0.3, 0.27], None),
        ([0.3, 0.29], "ambiguous"),
        ([0.23, 0.15, 0.15], None),
        ([0.22, 0.15, 0.15], "ambiguous"),
        ([0.21, 0.1, 0.1, 0.1, 0.1, -9], None),
    ],
)
def test_a_name_needs_the_floor_and_a_lead(scores, reason):
    assert RULE.refusal(scores, 0.2, 20) == reason


def test_rivals_count_for_more_among_few_and_no_rate_lets_everybody_in():
    assert [RULE.refusal([0.21, 0.1, 0.1], 0.2, people) for people in (5, 20)] == [
        "ambiguous",
        None,
    ]
    assert RULE.refusal([0.149], RULE.floor_for(0.5, 1, 1), 1) == "unlike"


def test_the_floor_rises_with_a_strangers_chances():
    assert RULE.floor_for(0.01, 1, 1) == RULE.floor_for(0.01, 50, 1) == 0.2
    assert RULE.floor_for(0.001, 1, 1) == pytest.approx(0.25) == RULE.floor_for(0.01, 5000, 1)
    assert RULE.floor_for(0.01, 1, 100) == pytest.approx(0.265)


def test_the_floor_is_higher_where_there_are_too_few_rivals():
    rule = replace(RULE, few=0.02)
    assert [rule.floor_for(0.01, people, 1) for people in (4, 5)] == pytest.approx([0.22, 0.2])


def test_few_trials_never_leave_a_measured_false_accept():
    assert RULE.offset_for([[0.3]] + [[-0.2]] * 24, 0.01) > 0.3


def test_loosening_takes_many_people_and_has_a_limit():
    assert RULE.offset_for([[-0.2] * 500] * 4, 0.01) == 0
    assert RULE.offset_for([[-0.02] * 500] * 5, 0.2) == pytest.approx(-0.01, abs=1e-5)
    assert RULE.offset_for([[-0.2]] * 99, 0.01) == 0
    assert RULE.offset_for([[-0.2]] * 900, 0.01) == -0.03


def test_an_offset_holds_its_rate_on_new_strangers(random):
    seen, unseen = random.exponential(0.05 / np.log(10), (2, 4000))
    assert (unseen >= RULE.offset_for(seen[:, None], 0.01)).mean() == pytest.approx(0.01, abs=0.005)
    assert (unseen >= RULE.offset_for(seen[:100, None], 0.001)).mean() < 0.004
