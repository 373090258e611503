import pytest

from pilot.web.tags.chart_layout import Mark, lay_out
from pilot.web.tags.charts import chart


@pytest.mark.parametrize(
    ("tallest", "levels"), [(0, "0 1"), (3, "0 1 2 3"), (27, "0 10 20 30"), (4001, "0 2,000 4,000 6,000")]
)
def test_a_count_axis_has_round_levels_that_hold_the_tallest(tallest, levels):
    laid = lay_out([("2027-01-01", {"match": tallest})], as_lines=False, limit=None, marks=())
    assert [text for _, text in laid["levels"]] == levels.split()


def test_a_bound_is_drawn_against_its_limit_on_a_logarithmic_axis():
    columns = [("2027-01-01", {}), ("2027-01-02", {"bound": 1.0}), ("2027-01-03", {"bound": 0.01})]
    laid = lay_out(columns, as_lines=True, limit=0.01, marks=())
    assert [text for _, text in laid["levels"]] == ["100%", "10%", "1%", "0.1%"]
    assert (laid["lines"][0]["points"], laid["limit"]["y"]) == ("50.00,0.00 83.33,66.67", "66.67")
    assert [text for _, text in laid["ticks"]] == ["3 Jan", "2 Jan", "1 Jan"]


def test_a_mark_lands_in_its_own_column_and_its_text_stays_text():
    columns = [(f"2027-01-01 {hour}:00 UTC", {"match": 1}) for hour in (10, 11, 12)]
    marks = [Mark("2027-01-01T09:59:59Z", "rule", "too early"), Mark("2027-01-01T11:00:00Z", "rule", "<b>")]
    laid = lay_out(columns, as_lines=False, limit=None, marks=marks)
    assert [reading["marks"] for reading in laid["readings"]] == [[], ["▲ <b>"], []]
    assert "▲ &lt;b&gt;" in chart(columns, "Runs", marks=marks)
