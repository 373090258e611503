"""Durations as counts in logarithmic bins, which add and subtract exactly. A percentile is within 2%."""

import math
from collections.abc import Mapping

_GROWTH = 1.04
_LOG_GROWTH = math.log(_GROWTH)
_ZERO_BIN = -200  # below a microsecond


def bin_of(milliseconds: float) -> int:
    return math.ceil(math.log(milliseconds) / _LOG_GROWTH) if milliseconds >= 0.001 else _ZERO_BIN


def percentile(counts: Mapping[int, int], share: float) -> float | None:
    """The nearest-rank percentile in milliseconds, with `share` from 0 to 1. None if nothing was counted."""
    remaining = max(math.ceil(round(share * sum(counts.values()), 9)), 1)
    for bin_number in sorted(counts):
        remaining -= counts[bin_number]
        if remaining <= 0:
            return 0.0 if bin_number == _ZERO_BIN else 2 * _GROWTH**bin_number / (_GROWTH + 1)
    return None
