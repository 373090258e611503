"""Sends the outbox's message, at least once. Of several workers, one at a time has the turn."""

import hashlib
import hmac
import logging
import time
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from pilot.core.backoff import Backoff
from pilot.core.times import DAY, HOUR, SECOND
from pilot.cutover.models import WebhookOutbox
from pilot.cutover.webhook.events import find_events, forget_vanished, mark_announced
from pilot.cutover.webhook.message import compose
from pilot.cutover.webhook.options import WebhookOptions, webhook_options
from pilot.outgoing.calls import exchange
from pilot.outgoing.clients import http_client
from pilot.outgoing.faults import NoAnswerError
from pilot.storage.transactions import write_transaction

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10
_TURN = 45 * SECOND  # longer than a call can take; then a dead worker's turn is over
_BACKOFF = Backoff(first_seconds=1, longest_seconds=600)
_GIVE_UP_AFTER = DAY
_TRY_LATER = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


@dataclass(frozen=True, slots=True)
class _Attempt:
    outcome: str  # the status, or the kind of fault
    is_delivered: bool = False
    is_refused: bool = False  # the same request would get the same answer
    asked_pause: int = 0


def webhook_status() -> WebhookOutbox | None:
    """None if there is no webhook. Only workers need the setting, so one in trouble counts without it."""
    outbox = WebhookOutbox.objects.first() or WebhookOutbox()
    is_being_retried = outbox.failures > 0 and time.time_ns() - outbox.due_ns < HOUR
    return outbox if is_being_retried or outbox.has_dropped_lately or webhook_options().webhook_url else None


def deliver_next(options: WebhookOptions) -> None:
    now_ns = time.time_ns()
    outbox = WebhookOutbox.objects.first() or _new_outbox()
    if outbox.due_ns > now_ns:
        return
    forget_vanished()
    news = [] if outbox.body else find_events()
    if news:
        outbox.body, outbox.written_ns = compose(news, options.webhook_link_base), now_ns
    if not outbox.body:
        return
    with write_transaction():
        unclaimed = WebhookOutbox.objects.filter(due_ns=outbox.due_ns)
        if not unclaimed.update(due_ns=now_ns + _TURN, body=outbox.body, written_ns=outbox.written_ns):
            return
        mark_announced(news)

    attempt = _post(options, outbox.body.encode())
    changes = _after(attempt, outbox, options.webhook_interval_seconds)
    with write_transaction():
        WebhookOutbox.objects.filter(due_ns=now_ns + _TURN).update(**changes)  # if the turn is still ours


def _after(attempt: _Attempt, outbox: WebhookOutbox, interval_seconds: float) -> dict[str, Any]:
    now_ns = time.time_ns()
    changes = {"last_outcome": attempt.outcome, "body": "", "due_ns": now_ns + round(interval_seconds * SECOND)}
    if attempt.is_delivered:
        return changes | {"failures": 0, "delivered_ns": now_ns}
    changes["failures"] = outbox.failures + 1
    # A message that the receiver will never take must not hold back all later news.
    is_hopeless = attempt.is_refused or now_ns - outbox.written_ns > _GIVE_UP_AFTER
    facts = {"outcome": attempt.outcome, "dropped": is_hopeless}
    logger.warning("the webhook was not delivered", extra={"facts": facts})
    if is_hopeless:
        return changes | {"dropped": outbox.dropped + 1, "dropped_ns": now_ns, "dropped_outcome": attempt.outcome}
    pause = _BACKOFF.pause(outbox.failures, asked=attempt.asked_pause)
    return changes | {"body": outbox.body, "due_ns": now_ns + round(pause * SECOND)}


def _new_outbox() -> WebhookOutbox:
    with write_transaction():
        return WebhookOutbox.objects.get_or_create(pk=1)[0]


def _post(options: WebhookOptions, body: bytes) -> _Attempt:
    timestamp = str(int(time.time()))
    headers = {"Content-Type": "application/json", "Pilot-Timestamp": timestamp}
    if secret := options.webhook_secret:
        signature = hmac.new(secret.encode(), timestamp.encode() + b"." + body, hashlib.sha256)
        headers["Pilot-Signature"] = f"sha256={signature.hexdigest()}"
    try:
        with http_client(timeout_seconds=_TIMEOUT_SECONDS, direct=False) as client:
            answer = exchange(client, "POST", options.webhook_url, content=body, headers=headers, max_bytes=None)
    except NoAnswerError as error:
        return _Attempt(error.cause)
    return _Attempt(
        str(answer.status),
        is_delivered=answer.fault is None,
        is_refused=answer.status // 100 == 4 and answer.status not in _TRY_LATER,
        asked_pause=answer.retry_after_seconds,
    )
