"""An objective is never kept: not as a title, and not in the browser's history."""

import pytest
from playwright.sync_api import expect

from tests.support.reports import unique

OBJECTIVE = "Move the March invoices of Northwind into the new ledger, and mail their owner."


def record(api, title, objective=OBJECTIVE):
    body = {"project_id": "shop", "kind": "objective_text", "objective_text": objective, "objective_title_hint": title}
    return api.post("intakes/", body)


@pytest.mark.parametrize(
    ("title", "objective"),
    [
        ("move the march invoices of northwind into the new ledger and mail their owner", OBJECTIVE),
        (OBJECTIVE.replace("March", "April"), OBJECTIVE),
        (OBJECTIVE.replace("new ", ""), OBJECTIVE),
        ("March invoices from Northwind into the", OBJECTIVE),
        ("Mend the sign-in!", "Mend the sign in"),
        ("Rotate staging key", "Rotate production key"),
        ("把三月的发票搬到旧的账本里", "把三月的发票搬到新的账本里。"),
    ],
)
def test_a_title_that_is_the_objective_but_for_punctuation_or_a_word_is_refused(api, title, objective):
    assert record(api, title, objective).json()["errors"][0]["rule"] == "hint_repeats_objective"


@pytest.mark.parametrize("title", ["Ledger migration", "Invoices to the ledger", "Quarterly tidy-up of the books"])
def test_a_title_in_other_words_is_kept(api, title):
    assert record(api, title).json()["safe_summary"] == title


def test_a_title_and_context_refs_can_be_changed_and_removed(api):
    intake = record(api, "Ledger migration").json()
    route = f"intakes/{intake['id']}/"
    assert api.ok("PATCH", route, {"context_refs": ["a"]})["safe_summary"] == "Ledger migration"
    assert api.call("PATCH", route, {"safe_summary": "", "revision": intake["revision"]}).status_code == 409
    assert api.call("PATCH", route, {"safe_summary": OBJECTIVE.upper()[:-1]}).status_code == 400
    api.ok("PATCH", route, {"safe_summary": "", "context_refs": []})
    assert (api.get(route)["safe_summary"], api.get(route)["context_refs"]) == ("", [])
    assert "Ledger" not in str(entries := api.rows("audit/", action="intake")) and len(entries) == 2


def test_a_bare_jira_key_finds_its_intake(api):
    api.ok("POST", "intakes/", {"project_id": "shop", "kind": "jira_issue_key", "ticket_key": "OPS-12"})
    assert [row["input_ref"] for row in api.rows("intakes/", input_ref="ops-12")] == ["jira:OPS-12"]


def test_back_does_not_bring_the_objective_again(server, visitor):
    page = visitor.sign_in(server, "operator")
    page.goto("/intakes/")
    form = page.locator("#from-objective")
    form.get_by_label("Project").fill(unique())
    form.locator("textarea").fill(OBJECTIVE)
    form.get_by_role("button").click()
    expect(page.get_by_text("The intake is recorded.")).to_be_visible()
    page.go_back()
    page.wait_for_load_state()
    assert form.locator("textarea").input_value() == ""
