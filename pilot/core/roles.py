"""What each role may do."""

from enum import StrEnum


class Role(StrEnum):
    REPORTER = "reporter"
    VIEWER = "viewer"
    OPERATOR = "operator"
    APPROVER = "approver"
    ADMIN = "admin"


class Capability(StrEnum):
    REPORT = "report"
    READ = "read"
    OPERATE = "operate"
    APPROVE = "approve"
    ADMIN = "admin"


_OPERATOR = frozenset({Capability.REPORT, Capability.READ, Capability.OPERATE})
CAPABILITIES: dict[str, frozenset[Capability]] = {
    Role.REPORTER: frozenset({Capability.REPORT}),
    Role.VIEWER: frozenset({Capability.READ}),
    Role.OPERATOR: _OPERATOR,
    Role.APPROVER: _OPERATOR | {Capability.APPROVE},
    Role.ADMIN: frozenset(Capability),
}


def smallest_role_with(needed: frozenset[Capability]) -> Role:
    return next(role for role in Role if needed <= CAPABILITIES[role])
