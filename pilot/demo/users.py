"""Who acts in the sample data. The visitor is none of them, and so may approve whatever they propose."""

from dataclasses import dataclass
from datetime import UTC, datetime
from random import Random

from pilot.access.services.names import ensure_service_account
from pilot.core.actor import Actor
from pilot.core.roles import Role
from pilot.storage.transactions import write_transaction


@dataclass(frozen=True)
class DemoUsers:
    reporter: Actor
    operator: Actor
    reviewer: Actor
    now: datetime
    random: Random


def create_demo_users() -> DemoUsers:
    return DemoUsers(
        reporter=_service_account("sample-runner", Role.REPORTER),
        operator=_service_account("release-bot", Role.OPERATOR),
        reviewer=_service_account("sample-reviewer", Role.APPROVER),
        now=datetime.now(UTC),
        random=Random(7),
    )


def _service_account(name: str, role: Role) -> Actor:
    with write_transaction():
        user, _ = ensure_service_account(name, role)
    return user.actor
