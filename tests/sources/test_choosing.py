"""Import by choosing from lists."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from tests.support.reports import unique

OLD = """Job history, June

Job No;Started;Finished;Result;Rows written;Region;Duration;Log
00871;15.06.2026 01:00;15.06.2026 01:12;Ended OK;1200;eu;720;/var/log/zq-mark-871.log
00902;16.06.2026 01:00;16.06.2026 01:09;Ended OK;1187,5;us;540;zq-mark-word
"""
GUESSED = {
    "Job No": "trace_id",
    "Finished": "observed_at",
    "Result": "status",
    "Rows written": "fields.rows_written",
    "Region": "tags.region",
}
NEW = """run_id,start_time,observed_at,status,fields.rows,tags.region
sync-5f1c,2026-06-14T23:00:04Z,2026-06-14T23:03:00Z,Ended OK,1200,eu
"""
FORM = {"choosing": "", "side": "current", "project": "shop", "automation": "billing", "timezone": "Europe/Berlin"}


@pytest.fixture
def send(signed_in):
    client = signed_in("operator")

    def post(*texts, **changes):
        files = [SimpleUploadedFile(f"runs-{number}", text.encode()) for number, text in enumerate(texts)]
        return client.post("/import/", {"files": files, **FORM, **changes}, headers={"HX-Request": "true"})

    return post


def keys(page):
    chosen = [column for column in page.context["choices"].columns if column.use]
    return {one.label: one.use + f".{one.name}" * (one.use in ("fields", "tags")) for one in chosen}


def id_of(page, label):
    return next(column.id for column in page.context["choices"].columns if column.label == label)


@pytest.mark.parametrize(
    "text",
    [
        OLD,
        OLD.replace(";", "\t").replace("\n", "\r\n"),
        "\ufeffExported;17.06.2026;;;;;;\n;;;;;;;\n" + OLD + ";;;;;;;\n(2 rows)\n",
        OLD.replace("1200", "1\u202f200"),
        OLD.replace("Rows written", '"Rows\nwritten"'),
    ],
    ids=["plain", "tabs", "padded", "thousands", "wrapped"],
)
def test_a_schedulers_export_is_guessed_and_previewed(send, api, text):
    page = send(text)
    assert keys(page) == GUESSED
    assert [one.run.run_id for one in page.context["upload"].sample] == ["2026-06-15", "2026-06-16"]
    assert page.context["choices"].needed == ["timezone"]
    assert api.rows("projects/") == []


@pytest.mark.parametrize("as_text", [json.dumps, lambda rows: "\n".join(map(json.dumps, rows))])
def test_flat_json_has_columns_too_and_keeps_its_nested_keys(send, as_text):
    rows = [{"ticket": f"T-{n}", "state": "done", "endTime": 1781478000, "fields": {"n": n}} for n in range(2)]
    page = send(as_text(rows))
    assert keys(page) == {"ticket": "run_id", "state": "status", "endTime": "observed_at"}
    assert [one.fields for one in page.context["upload"].sample] == [{"n": 0}, {"n": 1}]


def test_runs_of_one_day_are_paired_by_a_shorter_span(send):
    page = send("Begin,State\n" + "".join(f"2026-06-15T0{hour}:00:00Z,done\n" for hour in range(4)))
    assert page.context["choices"].pair_by == "{Begin:%Y-%m-%dT%H}"


@pytest.mark.parametrize(
    ("time", "needed"),
    [("2026-02-01T09:00:00Z", []), ("13/02/2026 09:00", ["timezone"]), ("01/02/2026 09:00Z", ["date_order"])],
)
def test_the_zone_and_the_date_order_are_asked_for_only_where_the_times_lack_them(send, time, needed):
    assert send(f"Ticket,Result,Ended\nT-1,done,{time}\n").context["choices"].needed == needed


def test_a_misspelt_field_is_not_left_out_unasked(send):
    assert keys(send("run_id,status,field.rows\n1,done,5\n"))["field.rows"] == "fields.rows"


@pytest.mark.parametrize(
    "text",
    [
        OLD,
        "Ticket,Result,Note,password,/srv/zq-mark-name\nT-1,zq@example.com,zq is a sentence,987654,zq\n",
        "T-1,done,zq words,5\nT-2,done,zq others,6\n",
        "a,done,zq words\nb,done,zq others\n",
    ],
    ids=["a log", "secrets", "no header", "no header and no number"],
)
def test_free_text_and_secrets_do_not_come_back(send, text):
    page = send(text).text
    assert "zq" not in page and "987654" not in page


def test_a_name_that_may_not_be_stored_is_refused_and_not_repeated(send):
    column = id_of(send(OLD), "Duration")
    page = send(OLD, **{f"use_{column}": "fields", f"name_{column}": "/srv/zq/x"})
    assert f'data-field="name_{column}"' in page.text and "zq" not in page.text


def test_what_is_lacking_is_asked_for_and_nothing_is_imported(send, api):
    page = send("Nummer;Ergebnis\n1;gut\n", side="", intent="import").text
    assert "choose the side, the column with the status and a column with the run id." in page
    assert api.rows("imports/") == []


def test_two_columns_for_one_key_are_asked_about(send):
    page = send(OLD)
    both = {f"use_{id_of(page, label)}": "observed_at" for label in ("Started", "Finished")}
    assert "choose only one column as “Time it ended”." in send(OLD, **both).text


def test_each_of_several_files_is_read_by_the_columns_that_it_has(send, api):
    files = ("Ticket,Result,Rows\nT-1,done,5\n", "Ticket,State\nT-2,done\n", "zq-mark-text")
    assert "<strong>2</strong> stored" in send(*files, intent="import").text
    assert [api.run(ref)["current"].get("fields") or {} for ref in ("T-1", "T-2")] == [{"rows": "5"}, {}]


def test_what_is_typed_outranks_a_choice(send):
    chosen = {f"use_{id_of(send(OLD), 'Result')}": "status"}
    page = send(OLD, map="Region=status", run_id="{Job No}", **chosen)
    assert [(one.run.run_id, one.status) for one in page.context["upload"].sample] == [("00871", "eu"), ("00902", "us")]


def test_in_a_browser_two_exports_are_chosen_mended_and_paired(server, visitor):
    project, page = unique(), visitor.sign_in(server, "operator")
    page.goto("/import/")

    def pick(text):
        file = {"name": "runs.csv", "mimeType": "text/csv", "buffer": text.encode()}
        page.get_by_label("Choose one or more").set_input_files(file)

    expect(page.get_by_label("Time zone")).to_be_hidden()
    pick(OLD.replace("1200", "#REF!"))
    expect(page.get_by_text("To see a preview, choose the side")).to_be_visible()
    expect(page.get_by_label("Date order")).to_be_hidden()
    page.get_by_label("Side --side").select_option("current")
    page.get_by_label("Project --project").fill(project)
    page.get_by_label("Automation --automation").fill("sync")
    page.get_by_label("Time zone").fill("Europe/Berln")
    page.get_by_label("Time zone").press("Enter")
    expect(page.locator("[data-field=timezone]")).to_be_visible()
    page.get_by_label("Time zone").fill("Europe/Berlin")
    page.get_by_label("Read Rows written as").select_option("fields")
    page.get_by_label("Name for Rows written").fill("rows")
    page.get_by_label("Name for Rows written").press("Tab")
    expect(page.get_by_role("button", name="Import 1 record")).to_be_visible()

    pick(OLD)
    expect(page.get_by_role("button", name="Import 2 records")).to_be_visible()
    expect(page.get_by_label("Name for Rows written")).to_have_value("rows")
    page.get_by_role("button", name="Import 2 records").click()
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()

    pick(NEW)
    page.get_by_label("Side --side").select_option("shadow")
    expect(page.get_by_text("1 of 1 pair")).to_be_visible()
    page.get_by_role("button", name="Import 1 record").click()
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()
    verdicts = {row["run_id"]: row["verdict"] for row in server.rows("runs/", project_id=project)}
    assert verdicts == {"2026-06-15": "match", "2026-06-16": "missing_shadow"}
    assert server.places_holding("zq-mark-") == visitor.complaints == []
