"""Why a step failed, as a code. A port's own words may hold anything, so they go no further than the port."""

import logging
from dataclasses import dataclass
from enum import StrEnum

from pilot.config.faults import locate
from pilot.core.errors import RefusedError
from pilot.core.records.vocabulary import DurableFailureCategory as Category


class Fault(StrEnum):
    UNAVAILABLE = "unavailable"
    TIMEOUT = "timeout"
    UNAUTHORIZED = "unauthorized"
    NOT_FOUND = "not_found"
    REFUSED = "refused"
    REDIRECTED = "redirected"
    TOO_LARGE = "too_large"
    NOT_OFFERED = "not_offered"
    RAISED = "raised"
    BAD_INPUT = "bad_input"
    BAD_ANSWER = "bad_answer"
    WRONG_SUBJECT = "wrong_subject"
    NOT_A_SANDBOX = "not_a_sandbox"
    NO_CONNECTION = "no_connection"
    CANCELLED = "cancelled"


class PortError(Exception):
    """Raise this from an adapter to say why a call failed. Any other exception counts as `Fault.RAISED`."""

    def __init__(self, fault: Fault) -> None:
        self.fault = Fault(fault)
        super().__init__(self.fault.value)


class ScreenError(PortError):
    """A value on its way to or from a port broke one of pilot's own rules; `detail` names the rule."""

    def __init__(self, fault: Fault, refusal: RefusedError) -> None:
        super().__init__(fault)
        # An unknown key is the port's text. Every other field name is one that a record declares.
        named = refusal.field and refusal.rule != "unknown_key"
        self.detail = f"{refusal.rule} in {refusal.field}" if named else refusal.rule


class StoreBusyError(Exception):
    """pilot's own database is locked or away. The step waits and runs again, rather than failing."""


def log_fault(event: str, fault: BaseException | None, level: int = logging.WARNING, **facts: str) -> None:
    """Logs an exception's type and place. It is not attached, as any other handler would print its text."""
    place = {"exception": type(fault).__name__, "stack": locate(fault)} if fault else {}
    logging.getLogger("pilot.durable").log(level, event, extra={"facts": {**facts, **place}})


@dataclass(frozen=True, slots=True)
class Advice:
    reason: str
    next_action: str
    category: Category = Category.NONE


ADVICE = {
    Fault.UNAVAILABLE: Advice(
        "The system could not be reached",
        "Check that it is up and that the connection's address is right, then retry.",
        Category.RUNNER_UNAVAILABLE,
    ),
    Fault.TIMEOUT: Advice(
        "The system did not answer in time",
        "Check its load, or raise the connection's timeout_seconds, then retry.",
        Category.TIMEOUT,
    ),
    Fault.UNAUTHORIZED: Advice(
        "The system did not accept the connection's token",
        "Correct the token in the settings, restart the worker, then retry.",
        Category.POLICY_DENIED,
    ),
    Fault.NOT_FOUND: Advice("The system does not know what was asked for", "Check the refs, then start again."),
    Fault.REFUSED: Advice("The system refused the call", "Its own log says why. Mend that, then retry."),
    Fault.REDIRECTED: Advice(
        "The system answered with a redirect, which is never followed",
        "Set the connection's url to the final address, restart the worker, then retry.",
    ),
    Fault.TOO_LARGE: Advice(
        "The answer was too large", "Have the system send less, or raise the connection's max_answer_bytes."
    ),
    Fault.NOT_OFFERED: Advice(
        "The connection does not offer this port", "Add the route or method, or use another connection."
    ),
    Fault.RAISED: Advice(
        "The port raised an error, whose text is never kept",
        "The system's own log, or the place named in the worker's log, says why. Mend that, then retry.",
    ),
    Fault.BAD_INPUT: Advice(
        "The input broke a metadata rule and was not sent",
        "Start again with values that pass the rule.",
        Category.POLICY_DENIED,
    ),
    Fault.BAD_ANSWER: Advice(
        "The answer broke a metadata rule and was dropped",
        "Have the system send only the documented keys, with ids and hashes as values, then retry.",
        Category.POLICY_DENIED,
    ),
    Fault.WRONG_SUBJECT: Advice(
        "The answer was about another run, task or stage than the one asked for",
        "Check that nothing else is queued ahead of it in the system, then retry.",
    ),
    Fault.NOT_A_SANDBOX: Advice(
        "The call changes a system, and the connection is not marked as a sandbox",
        "Use a connection that is marked as a sandbox.",
        Category.POLICY_DENIED,
    ),
    Fault.NO_CONNECTION: Advice(
        "The worker has no such connection for this project, or could not load its adapter",
        "Give every worker the same connection settings, restart them, then retry.",
        Category.RUNNER_UNAVAILABLE,
    ),
    Fault.CANCELLED: Advice("Cancelled on request", "Retry to run it again. What a sandbox already did is not undone."),
}
