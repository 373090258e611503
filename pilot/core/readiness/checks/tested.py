"""Was enough put to the test? Two sides that do nothing, or report nothing, agree perfectly."""

from pilot.core.facts import Check, CheckName, CheckState, Facts, Offer
from pilot.core.phrases import counted, exact_share, listed, share
from pilot.core.readiness.advice import figures_with_runs, no_runs
from pilot.core.settings import Policy

PASS, FAIL, INSUFFICIENT = CheckState.PASS, CheckState.FAIL, CheckState.INSUFFICIENT
_MOST_NAMED = 50
_MOST_OFFERED = 3
_ENOUGH_TO_VARY = 20
_LISTS = {"success_statuses": "a success", "failure_statuses": "a failure", "in_flight_statuses": "not finished"}


def outputs(facts: Facts, policy: Policy) -> Check | None:
    if not policy.require_outputs:
        return None
    name, needs = CheckName.OUTPUTS, "in most runs, and varied"
    if not facts.compared:
        return no_runs(name, needs)
    with_outputs = facts.compared - facts.without_outputs
    figure = f"in {with_outputs:,} of {facts.compared:,}"
    detail = f"{with_outputs:,} of {counted(facts.compared, 'compared run')} had a field or ref that no rule ignores."
    offers = (Offer("This job has no output to compare", {"policy": {"require_outputs": False}}),)
    if with_outputs * 2 <= facts.compared:
        advice = "Send something of each run's output in fields, such as a row count or a hash."
        return Check(name, INSUFFICIENT, figure, needs, detail, advice, offers, ("without_outputs",))
    if facts.are_outputs_constant and with_outputs >= _ENOUGH_TO_VARY:
        detail = f"All {with_outputs:,} runs with outputs had the very same ones, which a stub would match too."
        advice = "Send a field that depends on the run's input, such as a hash of its output."
        return Check(name, INSUFFICIENT, "never varied", needs, detail, advice, offers, ("compared",))
    return Check(name, PASS, figure, needs, detail)


def statuses(facts: Facts, policy: Policy) -> Check | None:
    if not facts.unlisted:
        return None
    named = listed(facts.unlisted_statuses, _MOST_NAMED)
    offers = tuple(
        Offer(f"“{status}” is {meaning}", {setting: [*getattr(facts.settings, setting), status]})
        for status in facts.unlisted_statuses[:_MOST_OFFERED]
        for setting, meaning in _LISTS.items()
    )
    return Check(
        CheckName.STATUSES,
        INSUFFICIENT,
        f"{len(facts.unlisted_statuses):,} unlisted",
        "each a success or a failure",
        f"Listed as neither a success nor a failure, in {counted(facts.unlisted, 'compared run')}: {named}.",
        f"Say what {listed(facts.unlisted_statuses, _MOST_OFFERED)} means: a success, a failure, or not finished.",
        offers,
        ("unlisted",),
    )


def steps(facts: Facts, policy: Policy) -> Check | None:
    name, needs = CheckName.STEPS, "all ended ok"
    if (alone := facts.steps_on_current_alone) and alone * 2 >= facts.compared:
        detail = f"In {alone:,} of {counted(facts.compared, 'compared run')}, only the current side reported steps."
        advice = "Have the shadow report its steps. If it has none to report, add a rule that ignores steps."
        return Check(
            name,
            INSUFFICIENT,
            "not compared",
            "from both sides",
            detail,
            advice,
            see=("steps_on_current_alone", "rule"),
        )
    if facts.step_count is None:
        return None
    figure = f"{facts.step_count - len(facts.unproven_steps):,} of {facts.step_count:,}"
    if facts.unproven_steps:
        detail = f"Never ended ok in a compared shadow: {listed(facts.unproven_steps, _MOST_NAMED)}."
        return Check(
            name,
            INSUFFICIENT,
            figure,
            needs,
            detail,
            "Run both sides on an input that reaches those steps.",
            see=("versions",),
        )
    if not facts.compared:
        return no_runs(name, needs)
    return Check(name, PASS, figure, needs, "Each step of the active version ended ok in a compared shadow.")


def success_paths(facts: Facts, policy: Policy) -> Check:
    name, needs = CheckName.SUCCESS_PATHS, f"at least {exact_share(policy.min_success_share)}"
    if not facts.compared:
        return no_runs(name, needs)
    succeeded = facts.compared - facts.current_failed - facts.current_hung
    figure = f"{share(succeeded / facts.compared, policy.min_success_share)} succeeded"
    detail = f"The current side succeeded in {succeeded:,} of {counted(facts.compared, 'compared run')}."
    if succeeded / facts.compared >= policy.min_success_share:
        return Check(name, PASS, figure, needs, detail)
    advice = "Compare runs that do their work. If this job really fails so often, lower min_success_share."
    return Check(name, INSUFFICIENT, figure, needs, detail, advice, see=("current_failed", "policy"))


def failure_paths(facts: Facts, policy: Policy) -> Check:
    name, needs = CheckName.FAILURE_PATHS, f"at least {policy.min_failed_runs:,}"
    if not facts.compared:
        return no_runs(name, needs)
    failed = facts.current_failed - facts.failed_on_current_alone
    figure, detail = counted(failed, "failed run"), f"Both sides failed in {counted(failed, 'compared run')}."
    if not failed:
        detail = "No compared run failed on both sides, so how the shadow handles a failure is unknown."
    if failed >= policy.min_failed_runs:
        return Check(name, PASS, figure, needs, detail, see=figures_with_runs(both_failed=failed))
    advice = "Give both sides an input that must fail, or backfill every date since the current side last failed."
    return Check(name, INSUFFICIENT, figure, needs, detail, advice)
