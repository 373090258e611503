"""Sends the outbox's message, at least once. Of several workers, one at a time has the turn."""

import hashlib
import hmac
import logging
import time

from pilot.core.backoff import Backoff
from pilot.core.times import DAY, HOUR, SECOND
from pilot.cutover.models import WebhookOutbox
from pilot.cutover.webhook.events import find_events, mark_announced
from pilot.cutover.webhook.message import compose
from pilot.cutover.webhook.options import WebhookOptions, webhook_options
from pilot.outgoing.clients import http_client
from pilot.outgoing.faults import NoAnswerError, safe_errors
from pilot.storage.transactions import write_transaction

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10
_TURN = 45 * SECOND  # longer than connecting, sending and waiting can take; then a dead worker's turn is over
_BACKOFF = Backoff(first_seconds=1, longest_seconds=600)
_GIVE_UP_AFTER = DAY


def webhook_status() -> WebhookOutbox | None:
    """None if there is no webhook. Only workers need the setting, so one that they are retrying counts without it."""
    outbox = WebhookOutbox.objects.first() or WebhookOutbox()
    is_being_retried = outbox.failures > 0 and time.time_ns() - outbox.due_ns < HOUR
    return outbox if is_being_retried or webhook_options().webhook_url else None


def deliver_next(options: WebhookOptions) -> None:
    now_ns = time.time_ns()
    outbox = WebhookOutbox.objects.first() or _new_outbox()
    if outbox.due_ns > now_ns:
        return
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

    is_delivered, outcome, asked_pause = _post(options, outbox.body.encode())
    ended_ns = time.time_ns()
    if is_delivered:
        pause, changes = options.webhook_interval_seconds, {"body": "", "failures": 0, "delivered_ns": ended_ns}
    else:
        pause = _BACKOFF.pause(outbox.failures, asked=asked_pause)
        # A message that the receiver will never take must not hold back all later news.
        is_hopeless = ended_ns - outbox.written_ns > _GIVE_UP_AFTER
        changes = {"body": "" if is_hopeless else outbox.body, "failures": outbox.failures + 1}
        logger.warning("the webhook was not delivered", extra={"facts": {"outcome": outcome, "dropped": is_hopeless}})
    with write_transaction():
        still_ours = WebhookOutbox.objects.filter(due_ns=now_ns + _TURN)
        still_ours.update(due_ns=ended_ns + round(pause * SECOND), last_outcome=outcome, **changes)


def _new_outbox() -> WebhookOutbox:
    with write_transaction():
        return WebhookOutbox.objects.get_or_create(pk=1)[0]


def _post(options: WebhookOptions, body: bytes) -> tuple[bool, str, int]:
    """Whether it arrived, the status or the kind of fault, and the seconds that the receiver asks us to wait."""
    timestamp = str(int(time.time()))
    headers = {"Content-Type": "application/json", "Pilot-Timestamp": timestamp}
    if secret := options.webhook_secret:
        signature = hmac.new(secret.encode(), timestamp.encode() + b"." + body, hashlib.sha256)
        headers["Pilot-Signature"] = f"sha256={signature.hexdigest()}"
    try:
        # Streamed, so that the answer's body is never read.
        with (
            safe_errors(),
            http_client(timeout_seconds=_TIMEOUT_SECONDS, direct=False) as client,
            client.stream("POST", options.webhook_url, content=body, headers=headers) as got,
        ):
            retry_after = got.headers.get("Retry-After", "")
            return got.is_success, str(got.status_code), int(retry_after[:9]) if retry_after.isdecimal() else 0
    except NoAnswerError as error:
        return False, error.cause, 0
