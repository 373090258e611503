"""Keeps what an import, or its withdrawal, did to each automation."""

from collections import Counter
from collections.abc import Mapping

from django.db.models import F
from pydantic_core import from_json

from pilot.core.records.vocabulary import Verdict
from pilot.runs.models import Automation, ImportedAutomation, MarkKind
from pilot.runs.models.measures import Measure
from pilot.runs.models.state import OpenRun, RunState

Effects = Mapping[int, Counter[str]]  # by automation, and by the column of ImportedAutomation


def add_effects(import_id: int, effects: Effects) -> list[ImportedAutomation]:
    """The caller holds the automations' locks."""
    parts = []
    for automation in Automation.objects.filter(pk__in=effects).select_related("project").order_by("pk"):
        names = {"project_ref": automation.project.ref, "automation_ref": automation.ref}
        part, _ = ImportedAutomation.objects.get_or_create(source_id=import_id, **names)
        sums = {column: F(column) + n for column, n in effects[automation.pk].items()}
        ImportedAutomation.objects.filter(pk=part.pk).update(automation=automation, **sums)
        part.automation = automation
        parts.append(part)
    return parts


def lost_a_mismatch(entry: OpenRun, *, is_removed: bool = False) -> bool:
    """A wrong result that was run again counts as one, and so does a mismatch that is now no evidence."""
    return entry.stored is not None and _weight(entry.stored) > (0 if is_removed else _weight(entry.run))


def _weight(run: RunState) -> int:
    """How much a run counts against the shadow. An undated mismatch still opens a divergence."""
    if run.verdict == Verdict.MISMATCH:
        return 1 if (run.measures or 0) & Measure.UNDATED else 2
    marks = from_json(run.marks_json or "[]")
    return 2 * any(kind in (MarkKind.RERUN, MarkKind.REPLACED) for kind, *_ in marks)
