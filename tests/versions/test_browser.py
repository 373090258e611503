import os

from playwright.sync_api import expect

from tests.support.reports import unique
from tests.support.versions import chain, recorded


def test_one_person_previews_and_saves_a_rewrite_and_another_approves_it(server, visitor):
    project = unique()
    recorded(server, chain("reserve", "charge card"), project_id=project)

    author = visitor.sign_in(server, "admin")
    author.goto(f"/workflows/new/?project_id={project}")
    author.get_by_label("Or paste it").fill(chain("hold", "capture"))
    author.get_by_role("button", name="Preview the report").click()
    expect(author.get_by_role("alert").first).to_contain_text("2 added, 2 removed")
    expect(author.get_by_label("Or paste it")).to_have_value(chain("hold", "capture"))
    expect(author.locator("step-graph .node")).to_have_count(4)
    author.get_by_label("Or paste it").fill(chain("hold", "capture", rewrite=True))
    author.get_by_role("button", name="Save the version").click()
    expect(author.get_by_role("heading", level=1)).to_contain_text("awaiting approval")
    expect(author.get_by_role("button", name="Approve the rewrite")).to_have_count(0)

    reviewer = visitor.sign_in(server, "approver")
    reviewer.get_by_role("link", name="Versions", exact=True).click()
    reviewer.get_by_role("link", name="Rewrites", exact=True).click()
    reviewer.locator("section", has_text=project).get_by_role("link", name="Review").click()
    expect(reviewer.locator("step-graph .node.bad")).to_have_count(2)
    reviewer.get_by_label("Reason").fill("see https://tracker.example/7")
    reviewer.get_by_role("button", name="Approve the rewrite").click()
    expect(reviewer.locator(".problems")).to_contain_text("a URL")
    reviewer.get_by_label("Reason").fill("The new engine has other steps")
    reviewer.get_by_role("button", name="Approve the rewrite").click()
    expect(reviewer.get_by_role("heading", level=1)).to_contain_text("active")
    assert [(row["state"], row["decided_by"]) for row in server.rows("versions/", project_id=project)] == [
        *(("active", "approver"), ("superseded", ""))
    ]


def test_a_file_that_was_mended_on_disk_is_asked_for_again(server, visitor, tmp_path):
    file = tmp_path / "flow.yaml"
    file.write_text("workflow: w\nsteps: [")
    page = visitor.sign_in(server, "operator")
    page.goto(f"/workflows/new/?project_id={unique()}")
    page.get_by_label("Definition file").set_input_files(file)
    page.get_by_role("button", name="Save the version").click()
    expect(page.locator(".outcome")).to_contain_text("not valid YAML")

    file.write_text("workflow: w\nsteps: [{id: a}]")
    os.utime(file, (0, file.stat().st_mtime + 5))
    page.get_by_role("button", name="Save the version").click()
    expect(page.locator(".outcome")).to_contain_text("Choose it again")
    expect(page.locator("#trouble")).to_be_hidden()
    page.get_by_label("Definition file").set_input_files(file)
    page.get_by_role("button", name="Save the version").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Version 1")


def test_the_graph_marks_a_changed_edge_and_an_approver_declares_and_withdraws_a_rename(server, visitor):
    project = unique()
    for step_id, when in (("charge", "ok"), (" pay", "failed")):
        source = chain("a", "b", step_id, transitions=[{"from": "a", "to": "b", "when": when}])
        version = recorded(server, source, project_id=project)
    page = visitor.sign_in(server, "approver")
    page.goto(f"/workflows/versions/{version['id']}/")
    expect(page.locator("step-graph .edge.changed")).to_have_text("~ failed (was ok)")
    page.get_by_label("Reason").fill("The same step")
    page.get_by_role("button", name="Declare the rename").click()
    expect(page.locator("step-graph .node.info")).to_contain_text("renamed from charge")
    page.get_by_text("Withdraw this rename").click()
    page.get_by_label("Why it is withdrawn").fill("It was not")
    page.get_by_role("button", name="Withdraw").click()
    expect(page.locator("step-graph .node.bad")).to_contain_text("charge")
