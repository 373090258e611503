"""Why a divergence's runs differ: the tags that stand out, and which way its numbers are out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import median

from pilot.core.comparison.differences import exact_number
from pilot.core.phrases import amount, share
from pilot.core.records.vocabulary import COMPARED
from pilot.core.segments import Explanation, SegmentCounts, explanations
from pilot.core.statistics.binomial import chance_of_at_least
from pilot.runs.counts.selectors import verdict_totals
from pilot.runs.models import Divergence, DivergenceSegmentCount, Segment, SegmentCount, Span
from pilot.runs.models.runs import decode_differences

NEWEST = 1000
_ONE_WAY = 0.01  # each way
_LARGEST = 10**100
_BARS = 21


@dataclass(frozen=True)
class Deltas:
    """The shadow's value less the current side's, of one numeric field."""

    key: str
    values: Sequence[Decimal]  # in ascending order

    @property
    def higher(self) -> int:
        return sum(value > 0 for value in self.values)

    @property
    def lower(self) -> int:
        return sum(value < 0 for value in self.values)

    @property
    def figures(self) -> dict[str, int | float]:
        ends = {"min": self.values[0], "median": median(self.values), "max": self.values[-1]}
        numbers = {name: int(value) if value == int(value) else float(value) for name, value in ends.items()}
        return {"runs": len(self.values), **numbers, "higher": self.higher, "lower": self.lower}

    @property
    def bars(self) -> list[tuple[str, dict[str, int]]]:
        """A histogram. Whole numbers that are close get a bar each, and zero is always in view."""
        low, high = min(self.values[0], Decimal(0)), max(self.values[-1], Decimal(0))
        is_whole = high - low < _BARS and all(value == int(value) for value in self.values)
        step = Decimal(1) if is_whole or low == high else (high - low) / (_BARS - 1)
        counts = Counter(round((value - low) / step) for value in self.values)
        places = range(round((high - low) / step) + 1)
        return [(amount(float(low + place * step)), {"mismatch": counts[place]}) for place in places]


def explained_by(divergences: Sequence[Divergence]) -> defaultdict[int, list[Explanation]]:
    """By divergence, from counts."""
    found: defaultdict[int, list[Explanation]] = defaultdict(list)
    counts = DivergenceSegmentCount.objects.filter(
        automation__in={one.automation_id for one in divergences}, divergence_id__in=[one.pk for one in divergences]
    )
    own = {
        (pk, segment): n for pk, segment, n in counts.filter(n__gt=0).values_list("divergence_id", "segment_id", "n")
    }
    tagged = {pk for pk, _ in own}
    if not (automation_ids := {one.automation_id for one in divergences if one.pk in tagged}):
        return found
    for_all_time = SegmentCount.objects.filter(automation__in=automation_ids, span=Span.ALL)
    compared = dict(for_all_time.values_list("segment_id", "compared"))
    segments = defaultdict(list)
    for segment in Segment.objects.filter(automation__in=automation_ids, run_count__gt=0).order_by("key", "value"):
        segments[segment.automation_id].append(segment)
    totals = verdict_totals(automation_ids)
    for one in divergences:
        if one.pk in tagged and not one.automation.is_rejudging:
            counted = [
                SegmentCounts(tag.key, tag.value, compared.get(tag.pk, 0), own.get((one.pk, tag.pk), 0))
                for tag in segments[one.automation_id]
            ]
            found[one.pk] = explanations(counted, one.count, sum(totals[one.automation_id][v] for v in COMPARED))
    return found


def deltas_of(divergence: Divergence) -> list[Deltas]:
    """Over its newest runs."""
    deltas: dict[str, list[Decimal]] = {part["key"]: [] for part in divergence.cause if part["field"] == "fields"}
    newest = divergence.runs.order_by("-time_ns").values_list("differences_json", flat=True)
    for differences in newest[:NEWEST] if deltas else ():
        for found in decode_differences(differences):
            if found.field == "fields" and found.key in deltas:
                current, shadow = exact_number(found.current), exact_number(found.shadow)
                if current is not None and shadow is not None and abs(shadow - current) < _LARGEST:
                    deltas[found.key].append(shadow - current)
    return [Deltas(key, sorted(values)) for key, values in deltas.items() if values]


def finding(tags: Sequence[Explanation], deltas: Sequence[Deltas]) -> str:
    """One sentence, or none where chance explains it all."""
    parts = [
        f"{share(tag.share)} of these runs have {tag.key} = {tag.value},"
        f" against {share(tag.baseline_share)} of the others" + f", among runs with the tag {tag.key}" * tag.is_of_some
        for tag in tags[:1]
    ]
    parts += [part for one in deltas if (part := _direction(one, len(deltas)))][:2]
    return "; ".join(parts) + "." if parts else ""


def _direction(deltas: Deltas, tried: int) -> str:
    runs, (most, way) = len(deltas.values), max((deltas.higher, "higher"), (deltas.lower, "lower"))
    if chance_of_at_least(most, runs, 0.5) * tried > _ONE_WAY:
        return ""
    sizes = sorted(abs(value) for value in deltas.values if value and (value > 0) == (way == "higher"))
    by = " to ".join(dict.fromkeys(amount(float(size)) for size in (sizes[0], sizes[-1])))
    how_often = f"always {way}" if most == runs else f"{way} in {share(most / runs)} of them"
    return f"{deltas.key} is {how_often}, by {by}"
