"""Everything that is counted of a run, defined once. A run's row has them as bits, and RunCount a column for each."""

from enum import IntFlag

# Raise it when a run comes to count differently, with a migration that empties the counts and starts a recount.
SCHEME = 2
UNDATED_VERSION = -1  # undated runs are counted under this, so that no version's evidence has them
NO_VERSION = 0


class Measure(IntFlag):
    MATCH = 1 << 0
    EXCUSED = 1 << 1
    MISMATCH = 1 << 2
    MISSING_SHADOW = 1 << 3
    MISSING_CURRENT = 1 << 4
    UNPAIRED = 1 << 5
    PENDING = 1 << 6

    ANOMALY = 1 << 7
    CURRENT_ONLY = 1 << 8
    SHADOW_ONLY = 1 << 9
    SHADOW_RESULT = 1 << 10  # final, and with a time
    SHADOW_SUCCESS = 1 << 11  # of those
    REFUSED = 1 << 12  # a side is missing because its report was refused
    DOUBTFUL = 1 << 13  # pending, with a shadow that has failed, last results that mismatched, or a refused rerun

    # Of compared runs.
    UNDATED = 1 << 14
    STATUS_ONLY = 1 << 15
    CURRENT_SUCCEEDED = 1 << 16
    CURRENT_FAILED = 1 << 17  # final, and no success
    SHADOW_FAILED = 1 << 18
    BOTH_FAILED = 1 << 19  # with statuses that are listed as failures
    UNLISTED_STATUS = 1 << 20
    DERIVED = 1 << 21
    COPY = 1 << 22
    HAS_OUTPUT = 1 << 23
    STEPS_ON_CURRENT_ALONE = 1 << 24
    EXCUSED_CURRENT_FAILED = 1 << 25  # excused, with a status that is listed as a failure on that side alone
    EXCUSED_SHADOW_FAILED = 1 << 26
    # Of runs that miss that side.
    WAIVED_SHADOW = 1 << 27
    WAIVED_CURRENT = 1 << 28

    @property
    def column(self) -> str:
        return str(self.name).lower()

    @classmethod
    def of(cls, verdict: str) -> "Measure":
        return cls[verdict.upper()]


CLEAN = Measure.MATCH | Measure.EXCUSED
COMPARED = CLEAN | Measure.MISMATCH
MISSING = Measure.MISSING_SHADOW | Measure.MISSING_CURRENT
WAIVED = Measure.WAIVED_SHADOW | Measure.WAIVED_CURRENT
