"""Is this the whole picture? Runs that are absent, unfinished, or not the new system's own."""

from pilot.core.facts import COUNTED_UP_TO, Check, CheckName, CheckState, Facts, Offer
from pilot.core.phrases import counted, exact_hours, listed
from pilot.core.readiness.advice import COUNT_ALL_VERSIONS, WAIT_FOR_REJUDGING, figures_with_runs
from pilot.core.readiness.agreement import would_agree
from pilot.core.settings import Policy

PASS, FAIL, INSUFFICIENT = CheckState.PASS, CheckState.FAIL, CheckState.INSUFFICIENT
_MOST_NAMED = 50


def settled(facts: Facts, policy: Policy) -> Check:
    name, needs, limit = CheckName.SETTLED, "none overdue or in doubt", exact_hours(policy.max_run_hours)
    or_more = " or more" if facts.overdue + facts.hung >= COUNTED_UP_TO else ""
    reasons = []  # each a figure, a detail and the advice
    if facts.is_rejudging:
        detail = "History is being judged again, after an upgrade or a change of rules, settings, versions or imports."
        reasons.append(("re-judging", detail, WAIT_FOR_REJUDGING))
    if behind := facts.sources_behind:
        detail = f"A source is behind, so runs may be unread: {listed(behind, 5, str)}."
        advice = "Wait for the source to catch up, or mend its error. If it is gone for good, retire it."
        reasons.append((f"{counted(len(behind), 'source')} behind", detail, advice))
    if facts.hung:
        detail = f"Pending for more than {limit}: {counted(facts.hung, 'run')}{or_more}."
        advice = "Report how the overdue runs ended. If runs really take so long, raise max_run_hours."
        advice += " If their reports are lost, restart the evidence."
        reasons.append((f"{facts.overdue + facts.hung:,}{or_more} overdue", detail, advice))
    if facts.overdue:
        detail = f"Past the grace period, and waiting for a worker: {counted(facts.overdue, 'run')}{or_more}."
        reasons.append((f"{facts.overdue:,}{or_more} overdue", detail, "See that a worker is running."))
    if facts.doubtful and not would_agree(facts, policy, clean=0, further=facts.doubtful, streak=0):
        detail = (
            f"In {counted(facts.doubtful, 'pending run')}, the shadow has failed, the last results differed,"
            " or a rerun's report was refused. Agreement does not hold with those as mismatches."
        )
        advice = "Wait for those runs to end on both sides. Mend any report that was refused, and send it again."
        reasons.append((f"{facts.doubtful:,} in doubt", detail, advice))
    is_mixed = facts.label is not None and len(facts.recent_labels) > 1
    if is_mixed:
        labels = listed([label or "(none)" for label in facts.recent_labels], 5)
        detail = f"The shadow's latest runs are of several versions: {labels}."
        advice = "Wait until one version alone has reported for the grace period."
        reasons.append((f"{len(facts.recent_labels):,} versions", detail, advice))
    if reasons:
        figure, _, advice = reasons[0]
        detail = " ".join(detail for _, detail, _ in reasons)
        see = figures_with_runs(overdue=facts.overdue + facts.hung, doubtful=facts.doubtful, policy=facts.hung)
        see += ("sources",) * bool(behind)
        return Check(name, INSUFFICIENT, figure, needs, detail, advice, (COUNT_ALL_VERSIONS,) * is_mixed, see)
    detail = f"{counted(facts.pending, 'run')} pending, none for more than {limit}."
    return Check(name, PASS, "0 overdue", needs, detail if facts.pending else "No run is pending.")


def source(facts: Facts, policy: Policy) -> Check:
    name, needs = CheckName.SOURCE, "the new system's own reports"
    post_it = "Have the new system report the shadow side."
    stop_deriving = (Offer("Stop deriving the shadow", {"shadow_source": "posted"}),) * facts.derives_shadow
    if facts.is_sandbox:
        detail = "These runs drove a sandbox, and are never real evidence."
        return Check(name, INSUFFICIENT, "sandbox", needs, detail, "Judge the automation that the sandbox stands for.")
    if facts.derived:
        detail = (
            f"The shadow side of {counted(facts.derived, 'compared run')} was derived from the current runner's events."
            " That says nothing of a replacement."
        )
        advice = f"{post_it} Post those runs again, or restart the evidence."
        return Check(
            name, INSUFFICIENT, f"{facts.derived:,} derived", needs, detail, advice, stop_deriving, ("derived",)
        )
    if facts.derives_shadow:
        detail = "shadow_source is durable, so a shadow side that is not posted is derived."
        return Check(name, INSUFFICIENT, "derived", needs, detail, f"{post_it} Then stop deriving it.", stop_deriving)
    if facts.copies and facts.copies * 2 >= facts.compared:
        detail = (
            f"In {facts.copies:,} of {counted(facts.compared, 'compared run')}, the shadow is a copy of the current"
            " side: the same row of the same file, or the same trace_id at the same time."
        )
        advice = "Report the new system's own results, with its own trace ids, and withdraw a mistaken import."
        return Check(
            name,
            INSUFFICIENT,
            counted(facts.copies, "copy", "copies"),
            needs,
            detail,
            advice,
            see=("copies", "imports"),
        )
    return Check(name, PASS, "posted", needs, "No shadow side was derived, and most are no copies.")


def rewrites(facts: Facts, policy: Policy) -> Check | None:
    if (waiting := facts.awaiting_versions) is None:
        return None
    name, figure, needs = CheckName.REWRITES, f"{len(waiting):,} waiting", "none waiting"
    if not waiting:
        return Check(name, PASS, figure, needs, "No version awaits approval.")
    detail = f"Awaiting approval: {listed(waiting, _MOST_NAMED, str)}."
    return Check(name, FAIL, figure, needs, detail, "Approve or decline the waiting rewrite.", see=("rewrites",))
