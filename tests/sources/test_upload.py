import json
import tempfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from pilot.access.models import Project
from pilot.formats.reports import FORMATS
from pilot.runs.models import ReportCount
from tests.formats.reports.readers import test_temporal_chains as chains
from tests.support.reports import observed, unique

RUNS = "Ticket;Result;Finished;Log\nT-1;completed;01/02/2026 09:00;zq-log\nT-2;in /srv/zq-path;01/02/2026 10:00;\n"
MAP = "Ticket=run_id\r\nResult=status\r\n\r\nFinished=observed_at"
OPTIONS = {"side": "shadow", "project": "shop", "automation": "billing", "map": MAP, "date_order": "dmy"}


def send(client, *texts, htmx=True, **changes):
    files = [SimpleUploadedFile(f"runs-{number}.csv", text.encode()) for number, text in enumerate(texts)]
    return client.post(
        "/import/", {"files": files, **OPTIONS, **changes}, headers={"HX-Request": "true"} if htmx else {}
    )


def test_a_preview_shows_what_would_be_stored_and_keeps_nothing(signed_in):
    client = signed_in("operator")
    session = dict(client.session)
    page = send(client, RUNS).text

    for shown in ("T-1", "2026-02-01 09:00:00 UTC", "not stored: Log.", "<td>3</td>", "Import 1 record<"):
        assert shown in page
    assert "zq-" not in page
    assert not Project.objects.exists()
    assert not ReportCount.objects.exists()
    assert dict(client.session) == session


def test_an_import_stores_the_good_rows_once(signed_in, api):
    api.send([observed("current", "T-1")])
    client = signed_in("operator")

    assert "<strong>1 of 1</strong> pair" in send(client, RUNS).text
    assert "<strong>0 of 1</strong> pair" in send(client, RUNS, automation="other").text
    assert "<strong>1</strong> stored" in send(client, RUNS, intent="import").text
    assert "<strong>1</strong> already there" in send(client, RUNS, intent="import", htmx=False).text
    assert {row["run_id"]: row["verdict"] for row in api.rows("runs/")} == {"T-1": "match", "T-2": "missing_shadow"}


def test_an_upload_is_recorded_and_a_corrected_one_wins(signed_in, api):
    api.send([observed("current", "T-1")])
    client = signed_in("operator")
    send(client, RUNS.replace("completed", "Ended Not OK"), intent="import")
    assert (api.run("T-1")["verdict"], api.run("T-1")["shadow"]["status"]) == ("mismatch", "Ended_Not_OK")

    page = send(client, RUNS, intent="import").text

    newest, _ = api.rows("imports/")
    assert f'href="/imports/{newest["id"]}/"' in page
    assert (newest["author"], newest["accepted"], newest["rejected"]) == ("operator", 1, 1)
    assert api.run("T-1")["verdict"] == "match"


def test_a_rejected_row_counts_as_refused_once_it_is_imported(signed_in, api):
    api.send([observed("current", "T-1")])
    client = signed_in("operator")
    send(client, RUNS)
    assert api.rows("runs/", run_id="T-2") == api.rows("imports/") == []
    send(client, RUNS, intent="import")
    assert api.run("T-2")["verdict"] == "missing_shadow"


@pytest.mark.parametrize("intent", ["preview", "import"])
def test_rows_for_one_run_and_side_are_said_to_be_reruns(signed_in, intent):
    client = signed_in("operator")
    assert "reruns" not in send(client, RUNS, intent=intent).text
    again = RUNS + "T-1;failed;01/02/2026 11:00;\n"
    assert "1 row had the same run id and side as an earlier row" in send(client, again, intent=intent).text


def test_an_unreadable_file_is_named_and_costs_only_itself(signed_in, api):
    page = send(signed_in("operator"), "zq-text", RUNS, intent="import").text
    assert "<strong>runs-0.csv:</strong> has no header row" in page
    assert "zq-" not in page
    assert [(row["accepted"], row["rejected"]) for row in api.rows("imports/")] == [(1, 1)]


def test_a_files_text_stays_text_on_the_page(signed_in):
    page = send(signed_in("operator"), "run_id,status,<b>,fields.items\n<i>,done,,<u>\n", map="").text
    for tag in "biu":
        assert f"&lt;{tag}&gt;" in page
        assert f"<{tag}>" not in page


def test_a_large_file_never_touches_the_disk(signed_in, monkeypatch):
    client = signed_in("operator")
    monkeypatch.setattr(tempfile, "_mkstemp_inner", lambda *arguments: pytest.fail("a temporary file was made"))
    assert "Import 1 record<" in send(client, RUNS.replace("zq-log", "x" * 4 * 2**20)).text


@pytest.mark.parametrize(
    ("texts", "changes", "status", "field"),
    [
        ([], {}, "400", "files"),
        (["x" * 2**20] * 16 + ["x"], {}, "413", "files"),
        ([RUNS], {"timezone": "zq-zone"}, "400", "timezone"),
        ([RUNS], {"run_id": "{zq-"}, "400", "run_id"),
        ([RUNS], {"format": "zq-format"}, "400", "format"),
        ([RUNS], {"project": "depot"}, "403", "project_id"),
    ],
    ids=["no file", "too large", "zone", "template", "format", "another project"],
)
def test_a_bad_form_is_refused_by_its_input(signed_in, texts, changes, status, field):
    response = send(signed_in("operator", "shop"), *texts, **changes)
    assert response["Pilot-Refused"] == status
    assert f'data-field="{field}"' in response.text
    assert "zq-" not in response.text


def test_a_viewer_may_not_import_and_a_reporter_learns_nothing_of_other_runs(signed_in, api):
    api.send([observed("current", "T-1", project="depot")])
    assert signed_in("viewer").get("/import/").status_code == 403
    assert send(signed_in("viewer"), RUNS, intent="import", htmx=False).status_code == 403
    assert "depot" not in signed_in("reporter").get("/import/").text
    assert "pair with" not in send(signed_in("reporter"), RUNS, project="depot").text


def test_rows_of_another_project_are_rejected_in_the_preview_and_the_import(signed_in, api):
    client, text = signed_in("operator", "shop"), "run_id,status,project_id\n1,done,depot\n"
    for intent in ("preview", "import"):
        assert "<strong>1</strong> rejected" in send(client, text, map="", intent=intent).text
    assert api.rows("runs/") == []


def test_in_a_browser_one_choice_of_file_serves_the_preview_the_import_and_an_export(server, visitor):
    project, page = unique(), visitor.sign_in(server, "operator")
    page.goto("/import/")
    page.get_by_label("Choose one or more").set_input_files(
        {"name": "runs.csv", "mimeType": "text/csv", "buffer": RUNS.encode()}
    )
    page.get_by_label("Side --side").select_option("shadow")
    page.get_by_label("Project --project").fill(project)
    page.get_by_label("Automation --automation").fill("billing")
    page.get_by_text("Type the columns").click()
    page.get_by_label("Rename columns").fill(MAP)
    preview, confirm = page.get_by_role("button", name="Preview"), page.get_by_role("button", name="Import 1 record")

    preview.click()
    expect(page.get_by_role("alert").filter(has_text="runs.csv")).to_contain_text("--date-order")
    page.get_by_label("Date order").select_option("dmy")
    expect(confirm).to_be_visible()
    page.get_by_label("Rename columns").fill(MAP + "\nLog=")
    expect(confirm).to_be_hidden()
    preview.click()
    expect(confirm).to_be_visible()
    assert server.rows("runs/", project_id=project) == []

    confirm.click()
    page.get_by_role("link", name="See the runs").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    _, refused, stored = (row.split(",") for row in download.value.path().read_text("utf-8-sig").splitlines())
    assert refused[:4] == [project, "billing", "T-2", "missing_shadow"]
    assert stored[:5] == [project, "billing", "T-1", "missing_current", "2026-02-01T09:00:00Z"]
    assert server.places_holding("zq-log") == server.places_holding("zq-path") == []


def test_the_form_offers_every_report_format(signed_in):
    page = signed_in("operator").get("/import/").text
    for name, title in FORMATS.items():
        assert f'<option value="{name}">{title}</option>' in page


def test_the_parts_of_a_workflow_are_one_run_with_a_field_of_its_result(signed_in, api):
    last = chains.history((chains.DONE[0], {"result": chains.payloads({"n": 3})}), run="b", continuedExecutionRunId="a")
    parts = map(json.dumps, (last, chains.FIRST))

    page = send(signed_in("operator"), *parts, intent="import", map="", field="rows=n\r\n").text

    assert "<strong>1</strong> stored" in page
    shadow = api.run("order-9")["shadow"]
    assert (shadow["fields"], [step["step_id"] for step in shadow["steps"]]) == ({"rows": 3}, ["reserve"])
