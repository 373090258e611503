"""Finds the fields and ref lists that differ even where both sides succeed."""

from collections import Counter
from typing import NamedTuple

from pilot.core.comparison.judge import Judge, Meaning
from pilot.core.records.vocabulary import COMPARED, REF_LISTS
from pilot.runs.automations.preview import NEWEST
from pilot.runs.models import Automation
from pilot.runs.models.runs import decode_differences

_MOST_OFFERED = 30
_NEVER_AGREES = 0.5


class Disagreement(NamedTuple):
    name: str
    runs: int
    of: int

    @property
    def seems_to_vary(self) -> bool:
        """One that differs only now and then is more likely a fault."""
        return self.runs >= _NEVER_AGREES * self.of


def disagreements(automation: Automation) -> list[Disagreement]:
    """Among the newest runs; most often first."""
    judge, succeeded = Judge(automation.settings), 0
    differing: Counter[str] = Counter()
    columns = ("verdict", "differences_json", "current_status", "shadow_status")
    for verdict, differences, *statuses in automation.runs.order_by("-time_ns").values_list(*columns)[:NEWEST]:
        if verdict in COMPARED and set(map(judge.meaning, statuses)) == {Meaning.SUCCESS}:
            succeeded += 1
            found = decode_differences(differences)
            differing.update(one.key or one.field for one in found if one.field in ("fields", *REF_LISTS))
    return [Disagreement(name, runs, succeeded) for name, runs in differing.most_common(_MOST_OFFERED)]
