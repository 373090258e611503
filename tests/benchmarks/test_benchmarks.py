from collections import Counter

import pytest

from benchmarks import workload
from benchmarks.figures import Figure, p95


@pytest.mark.parametrize(
    ("figure", "row"),
    [
        (
            Figure("Events", 24_567, "/s", 200_000, "raw", at_least=0.1),
            "24,600/s | 200,000/s, raw | 0.123× | ≥ 0.1×: met",
        ),
        (Figure("A page", 20.01, " ms", 10, "idle", at_most=2), "20 ms | 10 ms, idle | 2× | ≤ 2×: **missed**"),
        (Figure("Memory", 501, " MB", at_most=500), "501 MB |  |  | ≤ 500 MB: **missed**"),
    ],
)
def test_a_figure_is_held_to_its_target_before_it_is_rounded(figure, row):
    assert str(figure) == f"| {figure.work} | {row} |"


def test_the_95th_percentile_is_by_nearest_rank():
    assert [p95(range(count, 0, -1)) for count in (1, 20, 60, 100)] == [1, 19, 57, 95]


def test_the_seeded_history_is_accepted_whole_and_has_runs_for_the_filters_to_find(api):
    sides, events = (
        [record for records in column for record in records] for column in zip(*workload.history(400), strict=True)
    )
    api.send(sides)
    api.send(events, "events/")
    assert Counter(row["verdict"] for row in api.rows("runs/", page_size=500)).keys() == {
        "match",
        "mismatch",
        "missing_shadow",
    }
    for wanted in ({"flag": "anomaly"}, {"input_ref": "jira:OPS-3"}, {"step": "charge", "step_status": "failed"}):
        assert api.rows("runs/", **wanted), wanted
