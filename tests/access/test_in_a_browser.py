from playwright.sync_api import expect

from tests.support.reports import both, unique
from tests.support.site import wait_for


def test_a_double_click_makes_one_token_whose_use_shows_until_it_is_revoked(server, visitor):
    for has_scripts in (False, True):
        page, label = visitor.sign_in(server, "viewer", java_script_enabled=has_scripts), unique()
        page.goto("/account/")
        page.get_by_label("Label").fill(label)
        page.get_by_label("All of your projects").check()
        page.get_by_role("button", name="Create token").dblclick(delay=20 * has_scripts)
        secret = page.locator(".notice .ref code").inner_text()
        page.get_by_role("link", name="Done").click()
        row = page.get_by_role("row").filter(has_text=label)
        expect(row).to_have_count(1)
    assert row.locator("time").count() == 1
    assert server.call("GET", "runs/", token=secret).status_code == 200
    wait_for(lambda: page.reload() and row.locator("time").count() == 2)
    row.get_by_role("button", name="Revoke").click()
    expect(row).to_contain_text("revoked")
    assert server.call("GET", "runs/", token=secret).status_code == 401


def test_an_admin_makes_a_service_account_on_purpose_and_sees_its_reach(server, visitor):
    project, name = unique(), unique()
    server.send(both(project=project))
    page = visitor.sign_in(server, "admin")
    page.goto("/users/")
    form = page.locator("#new-token")
    expect(form.get_by_label("Name of the service account")).to_be_hidden()
    form.locator("select[name=owner]").select_option(label="A new service account")
    form.get_by_label("Name of the service account").fill(name)
    form.get_by_label("All of its owner's projects").check()
    form.get_by_label(project).check()
    form.get_by_role("button", name="Create token").click()
    expect(form).to_contain_text(f"It acts as {name}, a service account, with the role reporter, in {project}.")
