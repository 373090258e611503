"""The StepId check: what a new version adds, removes and retains, and whether it may follow its parent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pilot.core.phrases import listed
from pilot.core.stepids.advice import explain_hint, how_to_declare, how_to_mark_rewrite
from pilot.core.stepids.definitions import Finding, Rename, WorkflowDef, changed_keys, quoted
from pilot.core.stepids.hashes import blind_spots, comparable
from pilot.core.stepids.hints import guess_renames
from pilot.core.stepids.renames import resolve_renames
from pilot.core.stepids.wiring import rewired_steps
from pilot.core.validation.base import Record
from pilot.core.validation.values import StepId

MAX_FINDINGS = 50
_NAMED_KEYS = 10


class StepIdReport(Record):
    """`added`, `removed` and `retained` are plain set arithmetic. Every list is in transition order."""

    added: tuple[StepId, ...] = ()
    removed: tuple[StepId, ...] = ()
    retained: tuple[StepId, ...] = ()
    changed: tuple[StepId, ...] = ()
    renamed: tuple[Rename, ...] = ()
    rename_hints: tuple[Rename, ...] = ()
    warnings: tuple[str, ...] = ()
    rewired: tuple[StepId, ...] = ()

    @property
    def retains_nothing(self) -> bool:
        """There were steps, and none of them kept its id."""
        return bool(self.removed) and not self.retained


@dataclass(frozen=True)
class StepIdCheck:
    report: StepIdReport
    errors: tuple[Finding, ...]
    warnings: tuple[Finding, ...]  # the report's, with their lines
    advice: tuple[str, ...]  # for each rename hint, the text that would declare it

    @property
    def accepted(self) -> bool:
        return not self.errors


def diff_step_ids(parent: WorkflowDef, child: WorkflowDef, renamed: Mapping[str, str]) -> StepIdReport:
    """The report on any two versions, given the renames that lead from one to the other."""
    return _diff(parent, child, renamed)[0]


def _diff(parent: WorkflowDef, child: WorkflowDef, renamed: Mapping[str, str]) -> tuple[StepIdReport, list[Finding]]:
    warnings = blind_spots(parent, child)
    parent, child = comparable(parent, child)
    before = {step.id: step.hashes for step in parent.steps}
    after = {step.id: step.hashes for step in child.steps}

    def in_order(pairs: Mapping[str, str]) -> tuple[Rename, ...]:
        old_of = {new: old for old, new in pairs.items()}
        return tuple(Rename.of(old_of[step_id], step_id) for step_id in after if step_id in old_of)

    hints = in_order(guess_renames(parent, child, renamed))
    warnings += _outside_changes(parent, child)
    warnings += _capped([_moved(hint) for hint in hints if hint.old in after or hint.new in before])
    report = StepIdReport.model_construct(
        added=tuple(step_id for step_id in after if step_id not in before),
        removed=tuple(step_id for step_id in before if step_id not in after),
        retained=tuple(step_id for step_id in after if step_id in before),
        changed=tuple(step_id for step_id in after if step_id in before and before[step_id] != after[step_id]),
        renamed=in_order(renamed),
        rename_hints=hints,
        warnings=tuple(map(str, warnings)),
        rewired=tuple(step_id for step_id in rewired_steps(parent, child, renamed) if step_id in before),
    )
    return report, warnings


def _outside_changes(parent: WorkflowDef, child: WorkflowDef) -> list[Finding]:
    if parent.outside is None or child.outside is None or not (keys := changed_keys(parent.outside, child.outside)):
        return []
    return [Finding("changed_outside", f"changed outside any step: {listed(keys, _NAMED_KEYS, str)}")]


def _moved(hint: Rename) -> Finding:
    old, new = quoted(hint.old), quoted(hint.new)
    return Finding("moved_id", f"{new} now has the body that {old} had, so results may be credited to the wrong step")


def check_step_ids(
    parent: WorkflowDef | None,
    child: WorkflowDef,
    *,
    errors: Sequence[Finding] = (),
    warnings: Sequence[Finding] = (),
) -> StepIdCheck:
    """Judges `child` as the next version; None makes it the first. `errors` and `warnings` come from reading it."""
    parent = parent or WorkflowDef()
    renames = resolve_renames(parent, child)
    report, noticed = _diff(parent, child, renames.renamed)
    errors, warnings = _capped([*errors, *renames.errors]), [*_capped([*warnings, *renames.warnings]), *noticed]
    if report.retains_nothing and not child.rewrite:
        errors.append(_nothing_retained(report, child))
    elif child.rewrite and not report.retains_nothing:
        cause = "this version retains ids" if report.retained else "there are no earlier steps"
        message = f"the rewrite marker has no effect, as {cause}; remove it, or it will hide a later accident"
        warnings.append(Finding("idle_marker", message))
    return StepIdCheck(
        report=report.model_copy(update={"warnings": tuple(map(str, warnings))}),
        errors=tuple(errors),
        warnings=tuple(warnings),
        advice=tuple(explain_hint(hint, child) for hint in report.rename_hints),
    )


def _nothing_retained(report: StepIdReport, child: WorkflowDef) -> Finding:
    # Text to paste ends its line, so that nothing else is copied with it.
    lines = [
        f"no StepId is retained ({len(report.added)} added, {len(report.removed)} removed)"
        f"{'; a declared rename does not count as retained' if report.renamed else ''}.",
        "To keep the history, give the steps that live on their old ids back.",
        f"If this is a rewrite, {how_to_mark_rewrite(child)}",
    ]
    for hint in report.rename_hints[:1]:
        lines.append(f"If, in it, {quoted(hint.new)} succeeds {quoted(hint.old)}, {how_to_declare(hint, child)}")
    return Finding("no_steps_retained", "\n".join(lines))


def _capped(findings: list[Finding]) -> list[Finding]:
    if len(findings) <= MAX_FINDINGS:
        return findings
    more = Finding(findings[MAX_FINDINGS].rule, f"and {len(findings) - MAX_FINDINGS:,} more")
    return [*findings[:MAX_FINDINGS], more]
