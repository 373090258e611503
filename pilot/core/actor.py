"""Who is asking, and what they may do. Services take an Actor and check it themselves."""

from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeVar

from pilot.core.errors import ForbiddenError
from pilot.core.roles import CAPABILITIES, Capability, Role, smallest_role_with


class Filterable(Protocol):
    def filter(self, *args: Any, **lookups: Any) -> Self: ...


Rows = TypeVar("Rows", bound=Filterable)


@dataclass(frozen=True)
class Actor:
    name: str
    capabilities: frozenset[Capability]
    projects: frozenset[str] | None = None  # None: every project
    user_id: int | None = None
    token_prefix: str = ""

    def can(self, capability: Capability) -> bool:
        # An admin who is limited to projects could otherwise lift that limit.
        return capability in self.capabilities and (capability is not Capability.ADMIN or self.projects is None)

    @property
    def may(self) -> dict[str, bool]:
        """For templates: `actor.may.approve`."""
        return {capability.value: self.can(capability) for capability in Capability}

    def sees(self, project_ref: str) -> bool:
        return self.projects is None or project_ref in self.projects

    def require(self, capability: Capability, project_ref: str | None = None) -> None:
        if not self.can(capability):
            needed = smallest_role_with(frozenset({capability}))
            limit = ", with no project limit" if capability is Capability.ADMIN else " or one that includes it"
            raise ForbiddenError("role_too_small", f"this needs the role {needed}{limit}")
        if project_ref is not None and not self.sees(project_ref):
            raise ForbiddenError("project_not_allowed", "is not one of your projects", "project_id")

    def scope(self, rows: Rows, project_ref_path: str = "project__ref") -> Rows:
        """Only the rows of this actor's projects."""
        return rows if self.projects is None else rows.filter(**{f"{project_ref_path}__in": self.projects})

    def require_second_person(self, *proposers: str, self_approval: bool) -> bool:
        """Refuses an approval by one of `proposers` (names). True if `self_approval` let it through."""
        if self.name not in proposers:
            return False
        if not self_approval:
            raise ForbiddenError("self_approval", "someone other than its proposer must approve this")
        return True


# A user's name is a ref and holds no space, so no user can pass for one of these.
LOCAL = Actor("local command", CAPABILITIES[Role.ADMIN])
SYSTEM = Actor("pilot itself", CAPABILITIES[Role.ADMIN])
