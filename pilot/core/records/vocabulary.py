"""The closed sets of names that reports use."""

from enum import StrEnum


class ActivityStatus(StrEnum):
    OK = "ok"
    BLOCKED = "blocked"
    FAILED = "failed"
    SKIPPED = "skipped"


class RunnerShadowBoundary(StrEnum):
    """The points of a runner's loop, in the order that one attempt passes them."""

    CLAIM_STARTED = "runner_claim_started"
    CLAIMED = "runner_claimed"
    HEARTBEAT_STARTED = "runner_heartbeat_started"
    EXECUTE_STARTED = "runner_execute_started"
    EXECUTE_FINISHED = "runner_execute_finished"
    CLOSEOUT_FINISHED = "runner_closeout_finished"
    REPORTED = "runner_reported"


class DurableFailureCategory(StrEnum):
    NONE = ""
    TIMEOUT = "timeout"
    RUNNER_UNAVAILABLE = "runner_unavailable"
    POLICY_DENIED = "policy_denied"
    EXTERNAL_RUNNER_INTERRUPTED = "external_runner_interrupted"
    VERIFICATION_REQUIRED = "verification_required"
    CODEX_AUTH_UNAVAILABLE = "codex_auth_unavailable"
    CODEX_OUTPUT_SCHEMA_INVALID = "codex_output_schema_invalid"
    CODEX_USAGE_LIMIT_REACHED = "codex_usage_limit_reached"
    CODEX_CONFIG_UNREADABLE = "codex_config_unreadable"


class IntakeKind(StrEnum):
    JIRA_ISSUE_KEY = "jira_issue_key"
    OBJECTIVE_TEXT = "objective_text"


class Side(StrEnum):
    CURRENT = "current"
    SHADOW = "shadow"


class Origin(StrEnum):
    """Who made an observation: a reporter, the run shadow workflow, or a workflow that drove a sandbox."""

    POSTED = "posted"
    DERIVED = "derived"
    SANDBOX = "sandbox"


class Verdict(StrEnum):
    MATCH = "match"
    EXCUSED = "excused"
    MISMATCH = "mismatch"
    MISSING_SHADOW = "missing_shadow"
    MISSING_CURRENT = "missing_current"
    UNPAIRED = "unpaired"
    PENDING = "pending"


COMPARED = (Verdict.MATCH, Verdict.EXCUSED, Verdict.MISMATCH)
MISSING = (Verdict.MISSING_SHADOW, Verdict.MISSING_CURRENT)
KNOWN_FAILURE_CATEGORIES = frozenset(category.value for category in DurableFailureCategory)
REF_LISTS = ("evidence_refs", "verifier_result_refs", "review_result_refs", "claim_refs", "knowledge_candidate_refs")
