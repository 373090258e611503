from datetime import date, timedelta

import pytest

from pilot.core.pairing import why_unpaired


def days(spelling, shift=0, every=1):
    return [(date(2026, 3, 10) + timedelta(every * n + shift)).strftime(spelling) for n in range(6)]


def tickets(template):
    return [template.format(n) for n in range(101, 107)]


@pytest.mark.parametrize(
    ("current", "shadow", "finding", "advice"),
    [
        (tickets("OPS-{}"), tickets("ops-{}"), "letter case", "alike"),
        (tickets("OPS-{}"), tickets("jira:OPS-{}"), "shadow's ids begin with “jira:”", "Leave “jira:” out"),
        (tickets("order{}"), tickets("wf-{}"), "“order” and the shadow's ids begin with “wf-”", "order{…}"),
        (days("scheduled__%Y-%m-%d"), days("%Y-%m-%d"), "begin with “scheduled__”", "scheduled__{…}"),
        (days("%Y-%m-%d"), days("%Y-%m-%dT00:00:00Z"), "end with “T00:00:00Z”", "Leave"),
        (days("%Y-%m-%d"), days("%Y%m%d"), "spell their dates differently", "{scheduled:%Y-%m-%d}"),
        (days("n-%d.%m.%Y"), days("%Y-%m-%d"), "spell their dates differently", "n-{scheduled:%d.%m.%Y}"),
        (days("%Y-%m-%d", every=7), days("%Y-%m-%d", 1, 7), "the shadow's is the later", 'shift = "-1d"'),
        (["2026-03-10"], ["2026-03-09"], "the shadow's is the earlier", 'shift = "1d"'),
    ],
)
def test_the_difference_between_ids_is_named(current, shadow, finding, advice):
    found = why_unpaired(current, shadow)
    assert finding in found.finding and advice in found.advice


@pytest.mark.parametrize(
    ("current", "shadow"),
    [(tickets("a-{}"), tickets("a-9{}")), (days("%Y-%m-%d"), days("%Y-%m-%d", 31)), (["a"], ["b"]), (["a"], [])],
)
def test_ids_of_other_runs_get_no_guess(current, shadow):
    assert why_unpaired(current, shadow) is None
