import pytest

from pilot.web.tags.charts import bars
from pilot.web.tags.values import duration, percent


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (1, "100%"), (0.5, "50%"), (0.014, "1.4%"), (0.999996, "99.9996%"), (0.000002, "0.0002%"), (None, "—")],
)
def test_a_share_is_never_rounded_to_all_or_none(share, text):
    assert percent(share) == text


@pytest.mark.parametrize(
    ("milliseconds", "text"),
    [(0, "0 ms"), (999.9, "1 s"), (90_000, "90 s"), (300_000, "5 min"), (9e6, "2.5 h"), (8.64e8, "10.0 d")],
)
def test_a_duration_takes_a_readable_unit(milliseconds, text):
    assert duration(milliseconds) == text


def test_one_mismatch_among_thousands_still_shows_in_a_chart():
    drawn = bars([("<day>", {"match": 100_000, "mismatch": 1, "pending": 0})], "Verdicts")
    assert 'class="mismatch" x="1" y="0.0" width="8" height="5.7"' in drawn.replace("-0.0", "0.0")
    assert ("<day>" in drawn, "pending" in drawn) == (False, False)
