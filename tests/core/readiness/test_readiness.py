from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilot.core.facts import Facts, Percentiles
from pilot.core.readiness import assess
from pilot.core.settings import Policy
from pilot.core.statistics.chance import Failures
from pilot.core.times import DAY, HOUR

NOW = 20_000 * DAY
ENOUGH = Facts(now_ns=NOW, matches=299, clean_streak=299, current_failed=1, oldest_ns=NOW - DAY, newest_ns=NOW)


def judged(policy=None, **changes):
    return assess(replace(ENOUGH, **changes), Policy(**policy or {}))


def unmet(assessment):
    return {check.name: check.state for check in assessment.checks if check.state != "pass"}


def check_of(assessment, name):
    [check] = [check for check in assessment.checks if check.name == name]
    return check


def test_facts_that_just_meet_every_threshold_are_ready():
    assessment = judged(matches=396, missing_shadow=4, oldest_ns=NOW - 72 * HOUR, newest_ns=NOW - 48 * HOUR)
    assert (assessment.verdict, assessment.clean_runs_needed) == ("ready", 0)
    assert {"steps", "rewrites", "duration"}.isdisjoint(check.name for check in assessment.checks)


@pytest.mark.parametrize(
    ("changes", "name", "state"),
    [
        ({"matches": 298}, "agreement", "insufficient"),
        ({"mismatches": 6}, "agreement", "insufficient"),
        ({"mismatches": 7}, "agreement", "fail"),
        ({"missing_shadow": 4}, "coverage", "fail"),
        ({"missing_current": 4}, "coverage", "fail"),
        ({"overdue": 1}, "settled", "insufficient"),
        ({"hung": 1}, "settled", "insufficient"),
        ({"is_rejudging": True}, "settled", "insufficient"),
        ({"open_divergences": 1, "untried_fixes": 1}, "divergences", "fail"),
        ({"untried_fixes": 1}, "divergences", "insufficient"),
        ({"derived": 1}, "source", "insufficient"),
        ({"derives_shadow": True}, "source", "insufficient"),
        ({"is_sandbox": True}, "source", "insufficient"),
        ({"step_count": 2, "unproven_steps": ("refund",)}, "steps", "insufficient"),
        ({"current_failed": 0}, "failure_paths", "insufficient"),
        ({"oldest_ns": NOW - DAY + 1_000_000}, "soak", "insufficient"),
        ({"oldest_ns": NOW - HOUR, "newest_ns": NOW + 23 * HOUR}, "soak", "insufficient"),
        ({"oldest_ns": NOW - 5 * DAY, "newest_ns": NOW - 49 * HOUR}, "freshness", "insufficient"),
        ({"awaiting_versions": ("orders version 2",)}, "rewrites", "fail"),
        ({"reruns": 1}, "reruns", "insufficient"),
        ({"doubtful": 1, "pending": 1}, "settled", "insufficient"),
        ({"label": "2", "recent_labels": ("1", "2")}, "settled", "insufficient"),
        ({"without_outputs": 150}, "outputs", "insufficient"),
        ({"are_outputs_constant": True}, "outputs", "insufficient"),
        ({"unlisted": 1, "unlisted_statuses": ("skipped",)}, "statuses", "insufficient"),
        ({"current_failed": 150}, "success_paths", "insufficient"),
        ({"failed_on_current_alone": 1}, "failure_paths", "insufficient"),
        ({"steps_on_current_alone": 150}, "steps", "insufficient"),
        ({"copies": 150}, "source", "insufficient"),
    ],
)
def test_each_shortfall_is_held_by_its_own_check(changes, name, state):
    assessment = judged(**changes)
    assert unmet(assessment) == {name: state}
    assert assessment.verdict == {"fail": "not_ready", "insufficient": "insufficient_evidence"}[state]
    assert assessment.next_check.name == name
    assert assessment.next_check.advice


@pytest.mark.parametrize(
    "changes",
    [
        {"matches": 473, "reruns": 1},
        {"matches": 472, "doubtful": 1, "pending": 1},
        {"without_outputs": 149},
        {"current_failed": 149},
        {"steps_on_current_alone": 149},
        {"copies": 149},
    ],
)
def test_what_stays_just_within_a_check_is_ready(changes):
    assert unmet(judged(**changes)) == {}


def test_no_policy_makes_nothing_ready():
    anything = Policy(max_mismatch_rate=0.999, min_clean_runs=1, min_coverage=0, min_failed_runs=0, min_soak_hours=0)
    assessment = assess(Facts(now_ns=NOW, step_count=0), anything)
    untested = {"outputs", "steps", "success_paths", "failure_paths"}
    assert set(unmet(assessment)) == {"agreement", "coverage", "soak", "freshness", *untested}
    assert (assessment.verdict, assessment.upper_bound) == ("insufficient_evidence", 1)


@pytest.mark.parametrize(
    ("changes", "sentence"),
    [
        ({"matches": 212}, "0 mismatches in 212 runs: the rate is below 1.4% with 95% confidence; 87 more clean runs"),
        ({"matches": 298}, "below 1.0002% with 95% confidence; 1 more clean run reaches 1%."),
        ({"matches": 299}, "below 0.997% with 95% confidence; that is within 1%."),
        ({"matches": 290, "excused": 9}, "0 mismatches in 299 runs (9 excused)"),
        ({"matches": 0, "mismatches": 1}, "1 mismatch in 1 run: the rate is above 5% with"),
        ({"matches": 0}, "No run has been compared; 299 clean runs reach 1%."),
    ],
)
def test_the_summary_gives_the_bound_and_the_way_forward(changes, sentence):
    assert sentence in judged(**changes).summary


def test_clean_runs_in_a_row_pass_agreement_and_the_bound_is_still_told():
    short = judged({"min_clean_runs": 10}, matches=12, mismatches=3, clean_streak=9)
    assert (unmet(short), short.clean_runs_needed) == ({"agreement": "fail"}, 1)
    enough = judged({"min_clean_runs": 10}, matches=10, clean_streak=10)
    assert enough.verdict == "ready"
    assert "below 25.9%" in enough.summary


@given(st.integers(0, 600), st.integers(0, 6), st.none() | st.integers(1, 900))
def test_exactly_the_clean_runs_needed_make_agreement_pass(matches, mismatches, in_a_row):
    def after(more):
        runs = {"matches": matches + more, "mismatches": mismatches, "clean_streak": matches // 2 + more}
        return judged({"min_clean_runs": in_a_row}, **runs)

    needed = after(0).clean_runs_needed
    assert "agreement" not in unmet(after(needed))
    assert needed == 0 or "agreement" in unmet(after(needed - 1))


def test_a_job_is_told_when_it_runs_too_rarely_for_its_window():
    nightly = {"matches": 7, "clean_streak": 7, "oldest_ns": NOW - 7 * DAY}
    assert "holds about 14 runs, and it takes 299" in check_of(judged(**nightly), "agreement").detail
    for policy in ({"min_clean_runs": 10}, {"window_days": 365}):
        assert "too rarely" not in check_of(judged(policy, **nightly), "agreement").detail
    assert "too rarely" not in check_of(judged(matches=1, oldest_ns=NOW - 3 * HOUR), "agreement").detail


def test_an_unreachable_rate_is_said_to_be_so():
    assessment = judged({"max_mismatch_rate": 1e-300})
    assert (assessment.verdict, assessment.clean_runs_needed) == ("insufficient_evidence", None)


@pytest.mark.parametrize(
    ("current", "shadow", "state"), [(100, 150, "pass"), (100, 151, "fail"), (0, 0, "pass"), (0, 5, "fail")]
)
def test_the_shadow_may_be_slower_by_the_policys_factor(current, shadow, state):
    durations = {"current_durations": Percentiles(0, current), "shadow_durations": Percentiles(0, shadow)}
    assert check_of(judged({"max_slowdown": 1.5}, timed=299, **durations), "duration").state == state


def test_absent_durations_do_not_pass_a_limit_on_slowdown():
    assert unmet(judged({"max_slowdown": 1.5})) == {"duration": "fail"}


def test_half_judged_history_neither_passes_nor_fails():
    assessment = judged(is_rejudging=True, mismatches=50, open_divergences=1)
    assert assessment.verdict == "insufficient_evidence"
    assert set(unmet(assessment)) == {"agreement", "settled", "divergences"}
    assert judged(is_rejudging=True, is_cut_over=True).verdict == "insufficient_evidence"


def test_after_a_cutover_only_health_and_divergences_matter():
    quiet = assess(Facts(now_ns=NOW, is_cut_over=True, missing_current=9, hung=1), Policy())
    assert (quiet.verdict, [check.name for check in quiet.checks]) == ("ready", ["health", "divergences"])
    assert unmet(judged(is_cut_over=True, open_divergences=1)) == {"divergences": "fail"}
    assert unmet(judged(is_cut_over=True, untried_fixes=1)) == {"divergences": "insufficient"}


@pytest.mark.parametrize(
    ("results", "policy", "silent_hours", "state"),
    [
        (Failures(1, 2), {}, 0, "pass"),  # may be chance
        (Failures(10, 200), {}, 0, "pass"),  # beyond chance, but within the margin
        (Failures(10, 200), {"max_failure_increase": 0.01}, 0, "fail"),
        (Failures(11, 200), {}, 0, "fail"),
        (Failures(0, 200), {}, 48, "pass"),
        (Failures(0, 200), {}, 49, "insufficient"),
    ],
)
def test_health_fails_on_a_rise_that_is_both_significant_and_large(results, policy, silent_hours, state):
    facts = {"newest_results": results, "newest_result_ns": NOW - silent_hours * HOUR}
    assessment = judged(policy, is_cut_over=True, approved_results=Failures(1, 299), **facts)
    assert check_of(assessment, "health").state == state


def test_a_figure_that_just_misses_its_limit_is_not_rounded_onto_it():
    assert check_of(judged(matches=98_999, missing_shadow=1001), "coverage").figure == "98.999%"
    assert check_of(judged(matches=999_999, missing_shadow=1), "coverage").figure == "99.9999%"
    assert check_of(judged(oldest_ns=NOW - DAY + HOUR // 100), "soak").figure == "23.99 hours"
