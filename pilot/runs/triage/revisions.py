"""A divergence's revision says which runs a page showed, and how the divergence had been decided."""

from pilot.core.revisions import Shown, changed, revision_of
from pilot.runs.models import Divergence


def revision_of_divergence(divergence: Divergence) -> str:
    return f"{divergence.last_joined_ns}.{revision_of([_decision(divergence)])}"


def shown_through_ns(divergence: Divergence, revision: str) -> int:
    """The `joined_ns` of the last run that was shown. More runs are no reason to refuse; another decision is."""
    if not revision:
        return divergence.last_joined_ns
    joined, _, decided = revision.partition(".")
    joined_ns = int(joined) if joined.isascii() and joined.isdecimal() and len(joined) < 20 else 0
    if decided != (present := revision_of([_decision(divergence)])):
        raise changed([_decision(divergence).sentence], f"{joined_ns}.{present}")  # it has shown no further runs
    return min(joined_ns, divergence.last_joined_ns)


def _decision(divergence: Divergence) -> Shown:
    sentence = "nobody has decided this divergence"
    if divergence.decision:
        sentence = f"{divergence.decided_by} marked this divergence {divergence.decision}: {divergence.reason}"
    return Shown(sentence, (divergence.decision, divergence.decided_ns))
