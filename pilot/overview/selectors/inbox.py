"""What waits for one user. Nothing is stored: an item is there until its cause is gone."""

from django.conf import settings
from django.db.models import F, QuerySet

from pilot.core.actor import Actor
from pilot.core.roles import Capability
from pilot.cutover.decisions.selectors import proposed_decisions
from pilot.cutover.models import Decision
from pilot.cutover.readiness.last_known import NOT_READY
from pilot.runs.automations.selectors import visible_automations
from pilot.runs.models import Automation, Divergence
from pilot.runs.triage.selectors import open_divergences
from pilot.sources.following.selectors import visible_sources
from pilot.sources.models import EngineSource
from pilot.versions.models import Version
from pilot.versions.selectors import awaiting_versions


class Inbox:
    def __init__(self, actor: Actor) -> None:
        self._actor = actor

    def count(self) -> int:
        """Every page shows this, so it judges nothing and reads no run."""
        first, *others = (
            rows.order_by().values("pk") for rows in (self.failing(), self.divergences(), self.cutovers())
        )
        return first.union(*others, all=True).count() + len(self.rewrites()) + len(self.sources())

    def failing(self) -> QuerySet[Automation]:
        """Cutovers that were not well when last judged."""
        found = visible_automations(self._actor).filter(stage=Automation.Stage.CUT_OVER, archived=False)
        unwell = found.filter(last_readiness__verdict__in=NOT_READY)
        return unwell.annotate(next_step=F("last_readiness__next_step")).order_by("project__ref", "ref")

    def cutovers(self) -> QuerySet[Decision]:
        """Those that this user may approve."""
        proposed = proposed_decisions(self._actor)
        if not self._actor.can(Capability.APPROVE):
            return proposed.none()
        return proposed if settings.PILOT.self_approval else proposed.exclude(proposed_by=self._actor.name)

    def rewrites(self) -> list[Version]:
        """Likewise."""
        if not self._actor.can(Capability.APPROVE):
            return []
        waiting = self._actor.scope(awaiting_versions(), "workflow__project__ref").defer(
            "report", "step_ids", "renamed"
        )
        return [one for one in waiting if settings.PILOT.self_approval or not one.is_proposed_by(self._actor.name)]

    def divergences(self) -> QuerySet[Divergence]:
        found = open_divergences().filter(automation__archived=False, automation__is_sandbox=False)
        return self._actor.scope(found, "automation__project__ref")

    def sources(self) -> list[EngineSource]:
        followed = visible_sources(self._actor).exclude(every_seconds=None).defer("automation_refs").order_by("pk")
        return [source for source in followed if source.is_behind]
