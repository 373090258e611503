"""Says why two sides' run ids do not pair. It only advises: no run is ever paired by a guess."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

Ids = Sequence[str]
_DATE = re.compile(
    r"(?<!\d)(\d{4}[-_./]?\d\d[-_./]?\d\d|\d\d[-_./]\d\d[-_./]\d{4})(?:[T_-]?\d\d:?\d\d[\d:.]*(?:Z|[+-][\d:]+)?)?"
)
_SPELLINGS = [
    *(mark.join(("%Y", "%m", "%d")) for mark in ("-", "", "_", ".", "/")),
    *(mark.join(order) for mark in ".-/_" for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
]
_BOUNDARY = re.compile(r"(?<=[\W_])|(?=[\W_])|(?<=[^\W\d_])(?=\d)|(?<=\d)(?=[^\W\d_])|^|$")
_MOST_AFFIXES = 12
_WHERE = "in a source's run_id, an import's --run-id, or where the job names its run"


class Mismatched(NamedTuple):
    finding: str
    advice: str


def why_unpaired(current: Ids, shadow: Ids) -> Mismatched | None:
    """From the ids that only one side has."""
    if not (current and shadow):
        return None
    if _mostly_pair([one.casefold() for one in current], [one.casefold() for one in shadow]):
        return Mismatched("The ids differ only in letter case.", f"Spell them alike on both sides, {_WHERE}.")
    return _by_affix(current, shadow) or _by_date(current, shadow)


def a_day_apart(*, shadow_is_later: bool) -> Mismatched:
    """For ids that do pair, but each with the other side's run of another day."""
    way, shift = ("before", "1d") if shadow_is_later else ("after", "-1d")
    finding = f"The two sides of each run ran a day apart, so the shadow may name each night by the day {way}."
    return Mismatched(finding, _shift_advice(shift))


def _shift_advice(shift: str) -> str:
    return (
        "One engine may name a run by the start of its interval and the other by its end, or use another zone."
        f' In the shadow\'s source, set shift = "{shift}", or give both sides one timezone.'
    )


def _mostly_pair(current: Sequence[object], shadow: Sequence[object]) -> bool:
    had, got = set(current), set(shadow)
    is_one_to_one = len(had) * 2 > len(current) and len(got) * 2 > len(shadow)
    return is_one_to_one and len(had & got) * 2 > min(len(had), len(got))


def _by_affix(current: Ids, shadow: Ids) -> Mismatched | None:
    for verb, remove, affixes in (("begin", str.removeprefix, _prefixes), ("end", str.removesuffix, _suffixes)):
        candidates = [(own, other) for own in affixes(current) for other in affixes(shadow) if own != other]
        for own, other in sorted(candidates, key=lambda pair: len("".join(pair))):
            had, got = [remove(one, own) for one in current], [remove(one, other) for one in shadow]
            if not _cuts_a_date(current[0], had[0]) and all(map(_has_substance, had)) and _mostly_pair(had, got):
                sides = (("current side's", own), ("shadow's", other))
                finding = " and ".join(f"the {side} ids {verb} with “{affix}”" for side, affix in sides if affix)
                template = f"{own}{{…}}" if verb == "begin" else f"{{…}}{own}"
                advice = (
                    f"Have the shadow use the template {template}"
                    if own
                    else f"Leave “{other}” out of the shadow's ids"
                )
                return Mismatched(f"The ids are alike, but {finding}.", f"{advice}, {_WHERE}.")
    return None


def _cuts_a_date(whole: str, rest: str) -> bool:
    return bool((date := _DATE.search(whole)) and date[1] not in rest)


def _has_substance(rest: str) -> bool:
    return any(letter.isalnum() for letter in rest)


def _prefixes(ids: Ids) -> list[str]:
    starts = [ids[0][: found.start()] for found in _BOUNDARY.finditer(ids[0])][:_MOST_AFFIXES]
    return [start for start in starts if all(one.startswith(start) for one in ids)]


def _suffixes(ids: Ids) -> list[str]:
    return [prefix[::-1] for prefix in _prefixes([one[::-1] for one in ids])]


def _by_date(current: Ids, shadow: Ids) -> Mismatched | None:
    readings = [(own, other) for own in _readings(current) for other in _readings(shadow)]
    for days in (0, 1, -1):
        for (template, had), (its_template, got) in readings:
            if template == its_template and not days:
                continue
            if not _mostly_pair(had, [day + timedelta(days) for day in got]):
                continue
            findings = ["spell their dates differently"] * (template != its_template)
            findings += [f"are a day apart: the shadow's is the {'earlier' if days > 0 else 'later'}"] * bool(days)
            advice = [f"Have both sides use the template {template}, {_WHERE}."] * (template != its_template)
            advice += [_shift_advice(f"{days}d")] * bool(days)
            return Mismatched(f"The ids {', and '.join(findings)}.", " ".join(advice))
    return None


def _readings(ids: Ids) -> Iterator[tuple[str, list[datetime]]]:
    """Each way in which all of them hold a date: as a template, and the days."""
    found = [match for one in ids if (match := _DATE.search(one))]
    if len(found) < len(ids):
        return
    first = found[0]
    for spelling in _SPELLINGS:
        with suppress(ValueError):
            days = [datetime.strptime(f"{match[1]}Z", f"{spelling}%z") for match in found]
            time = first[0].removeprefix(first[1])
            if all(2 < day.year < 9998 for day in days):
                yield f"{ids[0][: first.start()]}{{scheduled:{spelling}}}{time}{ids[0][first.end() :]}", days
