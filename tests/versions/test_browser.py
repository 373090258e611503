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
