import hashlib

from playwright.sync_api import expect

from tests.cutover.history import diverge, make_ready, propose, runs
from tests.support.reports import both, unique
from tests.support.site import wait_for


def test_two_people_go_from_a_mismatch_through_a_rule_to_an_approved_cutover(server, visitor):
    project = unique()
    server.send(runs(298, project) + both("spelled-otherwise", {"status": "done"}, project=project))
    readiness = f"/automations/{server.one('automations/', project_id=project)['id']}/readiness/"

    proposer = visitor.sign_in(server, "approver")
    proposer.goto(readiness)
    expect(proposer.get_by_role("heading", name="Not ready")).to_be_visible()
    proposer.get_by_role("link", name="Mismatches").click()
    proposer.get_by_role("link", name="spelled-otherwise").click()
    proposer.get_by_role("link", name="Excuse with a rule").click()
    proposer.get_by_label("Reason").fill("the new engine says done")
    proposer.get_by_role("button", name="Add the rule").click()
    expect(proposer.get_by_role("status")).to_be_visible()

    def is_ready():
        proposer.goto(readiness)
        return proposer.get_by_role("heading", name="Ready to cut over").is_visible()

    wait_for(is_ready)
    expect(proposer.get_by_label("Verdict", exact=True)).to_contain_text("0 mismatches in 299 runs (1 excused)")
    proposer.locator("#propose").get_by_label("Reason").fill("one spelling apart, and otherwise the same")
    proposer.get_by_role("button", name="Propose the cutover").click()
    expect(proposer.get_by_text("Someone else must approve it")).to_be_visible()
    expect(proposer.get_by_role("button", name="Approve the cutover")).to_have_count(0)

    reviewer = visitor.sign_in(server, "admin")
    reviewer.get_by_role("navigation", name="Main").get_by_role("link", name="Decisions").click()
    reviewer.get_by_role("link", name=f"Cut over {project} / billing").click()
    expect(reviewer.locator("#loosened").get_by_text("the new engine says done")).to_be_visible()
    reviewer.get_by_label("Reason").fill("the rule is harmless")
    reviewer.get_by_role("button", name="Approve the cutover").click()
    with reviewer.expect_download() as download:
        reviewer.get_by_role("link", name="Download JSON").click()

    decision = server.one("decisions/", project_id=project)
    assert (decision["state"], decision["proposed_by"], decision["decided_by"]) == ("approved", "approver", "admin")
    assert hashlib.sha256(download.value.path().read_bytes()).hexdigest() == decision["evidence_sha256"]
    assert server.one("automations/", project_id=project)["stage"] == "cut_over"


def test_an_older_tab_is_told_what_changed_keeps_what_was_typed_and_works_on_the_second_try(server, visitor):
    project = unique()
    make_ready(server, project)
    route = propose(server, project=project, override=["agreement", "divergences"])
    tab = visitor.sign_in(server, "admin")
    tab.goto(f"/{route}")
    tab.get_by_label("Reason").fill("nothing differs")
    diverge(server, project=project)

    tab.get_by_role("button", name="Approve the cutover").click()
    expect(tab.locator("#decide").get_by_role("alert")).to_contain_text("The evidence has 1 mismatch")
    expect(tab.get_by_label("Reason")).to_have_value("nothing differs")
    assert server.get(route)["state"] == "proposed"
    expect(tab.get_by_label("Verdict", exact=True)).to_have_css("filter", "grayscale(1)")

    tab.get_by_role("button", name="Approve the cutover").click()
    expect(tab.get_by_role("link", name="Download JSON")).to_be_visible()
    assert server.get(route)["evidence"]["readiness"]["mismatches"] == 1


def test_the_link_to_restart_the_evidence_unfolds_its_form(server, visitor):
    project = unique()
    server.send(runs(project=project, shadow={"attempt_count": 2}))
    tab = visitor.sign_in(server)
    tab.goto(f"/automations/{server.one('automations/', project_id=project)['id']}/readiness/")
    expect(tab.locator("#restart")).to_be_hidden()
    tab.get_by_role("link", name="Restart the evidence").click()
    tab.locator("#restart").get_by_label("Reason").fill("the shadow is mended")
    tab.get_by_role("button", name="Restart the evidence").click()
    expect(tab.get_by_label("Verdict", exact=True)).to_contain_text("when it was restarted")
