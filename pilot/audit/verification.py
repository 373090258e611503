"""Walks the audit log's chain. It takes no lock, so entries may be appended meanwhile."""

from collections.abc import Iterator
from dataclasses import dataclass

from pilot.audit import services as audit
from pilot.audit.models import AuditEntry, AuditHead
from pilot.audit.selectors import audit_head

_BATCH = 1000


@dataclass(frozen=True)
class ChainHead:
    """The chain's length and hash at some moment."""

    count: int
    sha256: str

    def __str__(self) -> str:
        return f"{self.count}:{self.sha256}"


def verify(*anchors: ChainHead) -> tuple[ChainHead, list[str]]:
    """The head that was checked, and each break in words.

    Whoever can write to the database can also compute a whole new chain. Only `anchors`, kept elsewhere, show that.
    """
    # In this order: an entry that is visible now was committed with a head that covers it.
    newest = AuditEntry.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
    stored = audit_head()
    head = ChainHead(stored.count, stored.sha256)
    breaks = []
    last = ChainHead(0, AuditHead().sha256)
    unmet = set(anchors) - {last}
    for entry in _entries_through(head.count):
        if entry.pk > last.count + 1:
            breaks.append(_missing(last.count + 1, entry.pk - 1))
        elif entry.pk <= last.count or entry.sha256 != audit.entry_hash(entry, last.sha256):
            breaks.append(f"entry {entry.pk} does not match its hash: it, or the hash before it, was changed")
        if entry.pk > last.count:
            last = ChainHead(entry.pk, entry.sha256)
            unmet.discard(last)

    if last.count < head.count:
        breaks.append(_missing(last.count + 1, head.count))
    elif last != head:
        breaks.append("the head does not hold the hash of the last entry")
    if newest > head.count:
        breaks.append(f"the head counts {head.count} entries, but there is an entry {newest}")
    breaks += [f"the chain does not pass through the given head at entry {a.count}" for a in anchors if a in unmet]
    return head, breaks


def _entries_through(count: int) -> Iterator[AuditEntry]:
    entries = remaining = AuditEntry.objects.filter(pk__lte=count).order_by("pk")
    while batch := list(remaining[:_BATCH]):
        yield from batch
        remaining = entries.filter(pk__gt=batch[-1].pk)


def _missing(first: int, last: int) -> str:
    return f"entry {first} is missing" if first == last else f"entries {first} to {last} are missing"
