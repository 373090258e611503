"""The hash-chained audit log."""

import hashlib
import json
import time
from typing import Any

from django.db import connection

from pilot.audit.models import AuditEntry, AuditHead
from pilot.core.actor import Actor


def record(actor: Actor, action: str, subject: str, *, project: str = "", automation: str = "", **details: Any) -> None:
    """Appends an entry in the caller's transaction. Call it last: the head's lock comes after every other lock.

    `action` is `noun.verb`, and `subject` says which one, such as `rule:7`. `details` must be screened already.
    """
    if not connection.in_atomic_block:
        raise RuntimeError("an audit entry belongs in the transaction of its change")
    head, _ = AuditHead.objects.select_for_update().get_or_create(pk=1)
    entry = AuditEntry(
        id=head.count + 1,
        time_ns=time.time_ns(),
        actor=actor.name,
        action=action,
        project_ref=project,
        automation_ref=automation,
        subject=subject,
        details_json=json.dumps({**details, "token": actor.token_prefix} if actor.token_prefix else details),
    )
    entry.sha256 = entry_hash(entry, head.sha256)
    entry.save(force_insert=True)
    head.count, head.sha256 = entry.id, entry.sha256
    head.save()


def entry_hash(entry: AuditEntry, previous: str) -> str:
    content = [previous, entry.id, entry.time_ns, entry.actor, entry.action]
    content += [entry.project_ref, entry.automation_ref, entry.subject, entry.details_json]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
