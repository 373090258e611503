import re
import time
from datetime import date

from pilot.core.actor import Actor
from pilot.core.readiness import ReadinessVerdict
from pilot.core.readiness.advice import REPORT_BOTH_SIDES
from pilot.core.times import from_ns
from pilot.cutover.decisions.selectors import proposed_decisions
from pilot.cutover.models import LastReadiness
from pilot.cutover.readiness.last_known import recent_readiness
from pilot.programme.status.schemas import Phase, Status, StatusQuery, StatusRow
from pilot.runs.automations.selectors import started_automations, visible_automations
from pilot.runs.models import Automation

_END_OF_A_SENTENCE = re.compile(r"(?<=\.) (?=[A-Z])")


def read_status(actor: Actor, query: StatusQuery, *, seconds: float) -> Status:
    """By project and name. Sandboxes are no migrations. `seconds` may go on judging what has just changed."""
    found = visible_automations(actor).filter(is_sandbox=False, archived=query.archived)
    found = found.filter(project__ref=query.project_id) if query.project_id else found
    found = found.filter(owner=query.owner) if query.owner else found
    automations, started = list(found.order_by("project__ref", "ref")), started_automations(found)
    readiness = recent_readiness([one for one in automations if one.pk in started], seconds)
    proposals = dict(proposed_decisions(actor).values_list("automation_id", "pk"))
    today = from_ns(time.time_ns()).date()
    rows = [_row(one, one.pk in started, readiness.get(one.pk), proposals.get(one.pk), today) for one in automations]
    return Status(as_of=today, results=rows)


def _row(
    automation: Automation, has_runs: bool, last: LastReadiness | None, proposal: int | None, today: date
) -> StatusRow:
    phase = _phase(automation, has_runs, last, proposal)
    due, ready_on = automation.due, last.ready_on if last else None
    unjudged = None if has_runs else ReadinessVerdict.INSUFFICIENT_EVIDENCE
    return StatusRow(
        id=automation.pk,
        project_id=automation.project.ref,
        automation_id=automation.ref,
        owner=automation.owner or None,
        due=due,
        phase=phase,
        verdict=ReadinessVerdict(last.verdict) if last else unjudged,
        next_step=_next_step(phase, has_runs, last, proposal),
        ready_on=ready_on,
        late=phase != "cut_over" and due is not None and due < max(today, ready_on or today),
        proposal=proposal,
    )


def _phase(automation: Automation, has_runs: bool, last: LastReadiness | None, proposal: int | None) -> Phase:
    if automation.stage == Automation.Stage.CUT_OVER:
        return "cut_over"
    if proposal:
        return "proposed"
    if last and last.verdict == ReadinessVerdict.READY:
        return "ready"
    if automation.stage == Automation.Stage.ROLLED_BACK:
        return "rolled_back"
    return "shadowing" if has_runs else "not_started"


def _next_step(phase: Phase, has_runs: bool, last: LastReadiness | None, proposal: int | None) -> str:
    if phase == "proposed":
        return f"Approve or decline decision {proposal}."
    if phase == "ready":
        return "Propose the cutover."
    if last is None:
        return "Wait a moment for its readiness to be judged." if has_runs else REPORT_BOTH_SIDES
    return _END_OF_A_SENTENCE.split(last.next_step, 1)[0]
