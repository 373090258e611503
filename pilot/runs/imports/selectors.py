"""Reads imports."""

from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet

from pilot.core.actor import Actor
from pilot.runs.imports.schemas import ImportQuery
from pilot.runs.models import Automation, Import, ImportedAutomation
from pilot.storage.keyset import Listing


def visible_imports(actor: Actor) -> QuerySet[Import]:
    """With their `parts`. One that reaches into any other project is hidden whole."""
    imports = Import.objects.prefetch_related(Prefetch("parts", ImportedAutomation.objects.order_by("pk")))
    if actor.projects is None:
        return imports
    parts = ImportedAutomation.objects.filter(source=OuterRef("pk"))
    return imports.filter(
        ~Exists(parts.exclude(project_ref__in=actor.projects)), Q(Exists(parts)) | Q(author=actor.name)
    )


def filter_imports(actor: Actor, query: ImportQuery) -> Listing[Import]:
    imports = visible_imports(actor)
    if query.project_id or query.automation_id:
        parts = query.narrow(ImportedAutomation.objects.all(), project_id="project_ref", automation_id="automation_ref")
        imports = imports.filter(pk__in=parts.values("source"))
    return Listing([imports])


def imports_that_removed_faults(automation: Automation) -> QuerySet[ImportedAutomation]:
    """Oldest first. They go by name, so that withdrawing all that an automation had does not clear its record."""
    parts = ImportedAutomation.objects.filter(project_ref=automation.project.ref, automation_ref=automation.ref)
    corrected = Q(mismatches_corrected__gt=0, source__withdrawn_ns=None)
    removed = parts.filter(corrected | Q(mismatches_withdrawn__gt=0) | Q(missing_withdrawn__gt=0))
    return removed.select_related("source").order_by("source")
