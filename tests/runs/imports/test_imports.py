import pytest

from pilot.runs.imports import withdrawal
from tests.runs.calls import WHY, imported, readiness
from tests.support.reports import ago, both, observed

AT = ago(hours=2)
FAILS = {"status": "failed"}


def shadow(**keys):
    return observed("shadow", **{"observed_at": AT} | keys)


def judged(api):
    run = api.run()
    return run["verdict"], [anomaly["kind"] for anomaly in run["anomalies"]]


def withdraw(api, import_id, body=WHY, **how):
    return api.call("DELETE", f"imports/{import_id}/", body, **how)


@pytest.mark.parametrize(("first", "second"), [(AT, AT), (None, None), (None, AT), (AT, None)], ids=range(4))
def test_a_later_import_corrects_an_earlier_one_until_it_is_withdrawn(api, first, second):
    imported(api, both(shadow=FAILS, observed_at=first))
    correction = imported(api, both(observed_at=second))
    assert judged(api) == ("match", [])
    [part] = api.get(f"imports/{correction}/")["automations"]
    assert (part["corrected_runs"], part["mismatches_corrected"]) == (1, 1)

    assert withdraw(api, correction, role="operator").status_code == 200
    assert api.get(f"imports/{correction}/")["state"] == "withdrawn"
    assert judged(api) == ("mismatch", [])
    assert [row["action"] for row in api.rows("audit/", action="import")] == ["import.withdraw", "import.correct"]


def test_the_first_file_imported_again_is_the_latest(api):
    for keys in ({}, FAILS, {}):
        imported(api, both(shadow=keys, observed_at=AT))
    assert judged(api) == ("match", [])


def test_rows_of_one_import_for_one_side_are_reruns(api):
    imported(api, [shadow(**FAILS), *both(observed_at=AT)])
    assert judged(api) == ("match", ["rerun"])


def test_an_import_settles_the_posts_before_it_and_not_one_after_it(api):
    api.send(both(shadow=FAILS, observed_at=AT))
    imported(api, [shadow()])
    assert judged(api) == ("match", [])
    api.send(shadow(status="crashed"))
    assert judged(api) == ("match", ["conflict"])


def test_an_undated_import_never_outranks_a_posted_result(api):
    api.send(both(shadow=FAILS))
    imported(api, [shadow(observed_at=None)])
    assert judged(api)[0] == "mismatch"


def test_a_withdrawal_keeps_what_was_also_posted_or_is_in_another_import(api):
    posted, shared = both("posted"), both("shared")
    mistake = imported(api, posted + shared + both("alone") + both(automation="typo"))
    api.send(posted)
    imported(api, shared)
    withdraw(api, mistake)
    assert {row["run_id"]: row["verdict"] for row in api.rows("runs/")} == {"posted": "match", "shared": "match"}
    assert [row["automation_id"] for row in api.rows("automations/")] == ["billing"]


def test_a_withdrawal_takes_its_refused_rows_with_it(api):
    api.send(both())
    mistake = imported(api, [observed("shadow", "refused", safe_summary="at /srv/app")])
    assert readiness(api, "refused") == [1]
    withdraw(api, mistake)
    assert (readiness(api, "refused"), len(api.rows("runs/"))) == ([0], 1)


def test_readiness_waits_for_a_long_withdrawal(api, monkeypatch, finish_jobs):
    monkeypatch.setattr(withdrawal, "BATCH", 2)
    monkeypatch.setattr("pilot.jobs.services._INLINE_SECONDS", 0)
    api.send(both())
    mistake = imported(api, [report for run in "abc" for report in both(run)])
    assert withdraw(api, mistake).json()["state"] == "withdrawing"
    assert readiness(api, "settled check") == ["insufficient"]
    finish_jobs()
    assert readiness(api, "settled check", "compared") == ["pass", 1]


def test_withdrawing_takes_an_operator_and_a_reason_and_happens_once(api):
    source = imported(api, both())
    answers = [withdraw(api, source, role="viewer"), withdraw(api, source, role="reporter")]
    answers += [withdraw(api, source, {"reason": " "}), withdraw(api, source), withdraw(api, source)]
    assert [answer.status_code for answer in answers] == [403, 403, 400, 200, 409]


def test_only_its_author_adds_to_an_import_and_not_once_it_is_withdrawn(api):
    source = imported(api, both())
    more = f"imports/{source}/rows/", {"file": "0" * 16, "first_row": 0, "rows": both("more")}
    assert api.post(*more, role="operator").status_code == 403
    withdraw(api, source)
    assert (api.post(*more).status_code, api.rows("runs/")) == (409, [])


def test_an_import_that_reaches_into_another_project_is_hidden_whole(api, signed_in):
    own, mixed = imported(api, both()), imported(api, both("more") + both(project="bank"))
    token, client = api.token("operator", "shop"), signed_in("operator", "shop")
    assert [row["id"] for row in api.get("imports/", token=token)["results"]] == [own]
    assert [row["id"] for row in api.rows("imports/", project_id="bank")] == [mixed]
    answers = (
        withdraw(api, mixed, token=token),
        client.get(f"/imports/{mixed}/"),
        client.post(f"/imports/{mixed}/", WHY),
    )
    assert [answer.status_code for answer in answers] == [404] * 3
    listed = client.get("/imports/").text
    assert f'"/imports/{own}/"' in listed and "bank" not in listed


def test_an_operator_withdraws_an_import_on_its_page(api, signed_in):
    page = f"/imports/{imported(api, both())}/"
    viewer, operator = signed_in("viewer"), signed_in("operator")
    assert "Withdraw the import" not in viewer.get(page).text
    assert viewer.post(page, WHY).status_code == 403
    assert "Withdraw the import" in operator.get(page).text
    assert operator.post(page, WHY).status_code == 303
    shown = viewer.get(page).text
    assert WHY["reason"] in shown and "held nothing else, and is gone" in shown
