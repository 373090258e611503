import pytest

from pilot.access.models import Project
from pilot.runs.models import Automation, ReportCount, Run
from pilot.runs.models.state import COLUMNS, RunState, row_of
from pilot.storage import bulk

AWKWARD = ["", "null", "100%s", "{}", "it's", 'a "b" \\c \\u0000', "naïve 😀", "1e5"]


@pytest.mark.parametrize("count", [1, 2, 7, 50, 115])
def test_values_come_back_exactly_and_in_order_however_the_batch_is_cut(db, count):
    automation = Automation.objects.create(project=Project.objects.create(ref="shop"), ref="billing")
    runs = [
        RunState(
            automation.pk,
            f"run-{count - n}",
            time_ns=2**63 - 1 - n,
            current_status=AWKWARD[n % len(AWKWARD)],
            current_duration_ms=[0.1 + 0.2, 1e13, 3, None, 1e-300][n % 5],
            status_only=bool(n % 2),
        )
        for n in range(count)
    ]
    rows = [row_of(run)[:-1] for run in runs]
    assert bulk.insert(Run, COLUMNS[:-1], rows) == count
    assert list(Run.objects.order_by("pk").values_list(*COLUMNS[:-1])) == rows

    changed = [(run.current_status, None, -run.time_ns, run.pk) for run in Run.objects.order_by("pk")]
    bulk.update(Run, ("input_ref", "current_duration_ms", "first_ns"), changed)
    assert list(Run.objects.order_by("pk").values_list("input_ref", "current_duration_ms", "first_ns", "pk")) == changed


def test_only_new_rows_are_written_and_counted_also_when_one_batch_repeats_itself(db):
    columns = ("ref", "failure_categories", "defaults")
    rows = [(f"project-{n % 40}", '["late"]', "{}") for n in range(65)]
    assert [bulk.insert_new(Project, columns, batch) for batch in (rows[:3], rows, [])] == [3, 37, 0]
    assert Project.objects.get(ref="project-39").failure_categories == ["late"]


def test_counts_add_up(db):
    key = ("day", "sender", "token_prefix", "project_ref", "kind", "outcome")
    for days, n in ((60, 5), (2, -3)):
        bulk.add_counts(ReportCount, key, [(day, "bot", "", "", "events", "accepted", n) for day in range(days)])
    assert list(ReportCount.objects.order_by("day").values_list("n", flat=True)) == [2, 2] + [5] * 58
