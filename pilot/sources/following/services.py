"""Gives a source's readers their turns, keeps its cursor, and retires it."""

import time

from pilot.access.services.projects import ensure_project
from pilot.audit import services as audit
from pilot.config.secret_key import stored_hash
from pilot.core.actor import Actor
from pilot.core.backoff import Backoff
from pilot.core.errors import ConflictError
from pilot.core.roles import Capability
from pilot.core.times import SECOND
from pilot.engines.cursor import Cursor
from pilot.engines.pulling.turns import LEASE_SECONDS, PageRead, Turn, TurnRequest
from pilot.runs.imports.services import start_import
from pilot.sources.following.schemas import Retirement
from pilot.sources.models import EngineSource
from pilot.storage.transactions import write_transaction

_AFTER_A_FAULT = Backoff(first_seconds=2, longest_seconds=120)
_MOST_AUTOMATIONS = 10_000


def take_turn(actor: Actor, request: TurnRequest) -> Turn:
    """A follower waits until the source is due, and no other reader has it. Asking again prolongs a turn."""
    actor.require(Capability.REPORT, request.project_id)
    with write_transaction():
        project = ensure_project(request.project_id)
        source, _ = EngineSource.objects.get_or_create(project=project, name=request.name, side=request.side.value)
        source = _lock(source.pk)
        replaced = _settle_import(actor, source, request)
        source.automation_refs = _with(source.automation_refs, request.automations)
        if request.every_seconds:
            source.every_seconds, source.retired_ns = request.every_seconds, None
        now, cursor = time.time_ns(), Cursor.model_validate_json(source.cursor_json)
        has_mended_it = request.is_first and source.failures and not source.reader  # perhaps, before it restarted
        is_free = source.due_ns <= now or has_mended_it or not request.every_seconds
        if is_theirs := is_free or source.reader == request.reader:
            if not cursor.position and source.reader != request.reader:
                source.sweep_began_ns = now
            source.reader, source.due_ns = request.reader, now + LEASE_SECONDS * SECOND
        source.save()
    assert source.filling_id
    return Turn(
        id=source.pk,
        wait_seconds=0 if is_theirs else (source.due_ns - now) / SECOND,
        revision=source.revision,
        cursor=cursor if is_theirs else Cursor(),
        failures=source.failures,
        import_id=source.filling_id,
        replaced_import_id=replaced,
    )


def end_turn(actor: Actor, source: EngineSource, page: PageRead) -> None:
    actor.require(Capability.REPORT, source.project.ref)
    with write_transaction():
        source, now = _lock(source.pk), time.time_ns()
        if page.revision != source.revision:
            return
        source.revision, source.reader = source.revision + 1, ""
        if page.fault:
            source.due_ns = now + round(_AFTER_A_FAULT.pause(source.failures) * SECOND)
            source.failures, source.fault, source.fault_ns = source.failures + 1, page.fault.value, now
        else:
            _move_on(source, page, now)
        source.save()


def retire_source(actor: Actor, source: EngineSource, why: Retirement) -> None:
    """Readiness no longer waits for it. A reader that follows it again brings it back."""
    project = source.project.ref
    actor.require(Capability.APPROVE, project)
    with write_transaction():
        source = _lock(source.pk)
        if source.every_seconds is None:
            raise ConflictError("not_followed", "this source is not followed, so nothing waits for it")
        details = {"name": source.name, "side": source.side, "reason": why.reason, "was_behind": source.is_behind}
        source.every_seconds, source.retired_ns = None, time.time_ns()
        source.retired_by, source.reason = actor.name, why.reason
        source.save()
        audit.record(actor, "source.retire", f"source:{source.pk}", project=project, **details)


def _lock(pk: int) -> EngineSource:
    return EngineSource.objects.select_for_update(no_key=True).get(pk=pk)


def _settle_import(actor: Actor, source: EngineSource, request: TurnRequest) -> int | None:
    """Sees that it has an import to fill. Returns the one that held what was read under other settings."""
    settings_hash = stored_hash("pilot.sources", request.settings).hex()
    has_changed = settings_hash != source.settings_hash
    if has_changed and not request.is_first:
        message = "another reader has started on this source with other settings; restart this one, or stop it"
        raise ConflictError("settings_changed", message)
    old = source.filling
    is_withdrawn = old is None or old.withdrawn_ns is not None
    is_used = old is not None and bool(old.accepted or old.duplicates or old.rejected)
    if has_changed or is_withdrawn or request.from_start:
        # The graphs stay as they were recorded, or a rewrite that was declined would be back.
        source.cursor_json = Cursor(graphs=Cursor.model_validate_json(source.cursor_json).graphs).model_dump_json()
        source.settings_hash, source.engine = settings_hash, request.engine
        source.revision, source.reader, source.due_ns, source.caught_up_ns = source.revision + 1, "", 0, None
        source.runs_read, source.runs_rejected, source.rejection = 0, 0, ""
        source.automation_refs = source.automation_refs if source.every_seconds else []
    if old is None or is_withdrawn or (has_changed and is_used) or old.author != actor.name:
        source.filling = start_import(actor)
    return old.pk if old and has_changed and is_used and not is_withdrawn else None


def _move_on(source: EngineSource, page: PageRead, now: int) -> None:
    source.cursor_json, source.edition = page.cursor.model_dump_json(), page.edition
    source.automation_refs = _with(source.automation_refs, page.automations)
    source.read_ns, source.failures, source.due_ns = now, 0, now
    source.runs_read += page.ended
    source.runs_rejected += page.rejected
    source.rejection = page.rejection or source.rejection
    if not page.cursor.position:
        source.caught_up_ns = source.sweep_began_ns or now
        source.due_ns = source.caught_up_ns + (source.every_seconds or 0) * SECOND


def _with(known: list[str], more: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys((*known, *more)))[-_MOST_AUTOMATIONS:]
