import html
import re

import pytest

from pilot.cutover.models import Decision
from pilot.runs.models import Automation
from tests.cutover.history import WHY, cut_over, decision, diverge, make_ready, propose, push, readiness, runs
from tests.support.reports import ago, both, observed, step


def text_of(answer):
    assert answer.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", answer.content.decode())).split())


def test_each_figure_links_to_exactly_the_runs_behind_it(api, signed_in):
    pk = make_ready(api)
    diverge(api, "before-the-window", observed_at=ago(days=15))
    diverge(api)
    api.send([observed("current", "alone"), *both("elsewhere", automation="other")])
    viewer = signed_in("viewer")
    page = viewer.get(f"/automations/{pk}/readiness/")
    stats = re.findall(r'<a class="stat [^>]*href="([^"]+)"><strong>(\d+)', page.content.decode())
    assert [int(count) for _, count in stats] == [13, 12, 0, 1, 1, 0]
    for address, count in stats:
        assert viewer.get(html.unescape(address)).content.count(b'id="run-') == int(count)
    for check in page.context["checks"]:
        assert bool(check["links"]) or check["state"] == "pass"
    for link in page.context["links"].values():
        assert viewer.get(link.address).status_code == 200
    assert 'name="reason"' not in page.content.decode()


def test_the_page_leads_with_the_verdict_and_the_next_step_and_folds_what_passes(api, signed_in):
    pk = make_ready(api)
    api.post("observations/", observed("shadow", "refused", status=""))
    page = signed_in().get(f"/automations/{pk}/readiness/")
    leading = (
        "Not ready",
        "Next step Mend what the refused reports hold",
        "Do they agree?",
        "Is this the whole picture?",
    )
    assert sorted(leading, key=text_of(page).index) == list(leading)
    unfolded = re.sub(r"<details>.*?</details>", "", page.content.decode(), flags=re.DOTALL)
    assert re.findall(r'id="check-(\w+)"', unfolded) == ["coverage"]


def test_an_approver_takes_an_offer_in_one_step(api, signed_in):
    pk, approver = make_ready(api, fields={}), signed_in()
    here = f"/automations/{pk}/"
    assert 'name="patch"' not in signed_in("operator").get(f"{here}readiness/").content.decode()
    [patch] = re.findall(r'name="patch" value="([^"]+)"', approver.get(f"{here}readiness/").content.decode())
    assert signed_in("operator").post(f"{here}offer/", {"patch": html.unescape(patch)}).status_code == 403
    text = text_of(approver.get(approver.post(f"{here}offer/", {"patch": html.unescape(patch)}).url))
    assert "Ready to cut over" in text
    assert "Next step Propose the cutover" in text
    assert "require_outputs went from on to off" in text


def test_silence_after_a_cutover_is_not_drawn_green(api, signed_in):
    pk = make_ready(api)
    cut_over(api)
    page = signed_in("operator").get(f"/automations/{pk}/readiness/")
    assert 'class="verdict idle"' in page.content.decode()
    assert "Roll back" in text_of(page)


def test_the_readiness_page_takes_a_fixed_number_of_queries(api, signed_in, django_assert_max_num_queries):
    push(api, "1", "pay")
    pk = make_ready(api, workflow_version="1", steps=[step("pay")])
    api.send([side for number in range(30) for side in both(f"odd-{number}", {"fields": {f"key-{number}": 1}})])
    viewer = signed_in("viewer")
    with django_assert_max_num_queries(47):
        viewer.get(f"/automations/{pk}/readiness/")


def test_the_policy_form_takes_percentages_and_a_blank_inherits(api, signed_in):
    pk, approver = make_ready(api), signed_in()
    project_form = f"/projects/{Automation.objects.get().project_id}/policy/"
    assert approver.post(project_form, {"min_coverage": "99.9", "max_mismatch_rate": "0.7"}).status_code == 303
    approver.post(
        f"/automations/{pk}/policy/", {"max_mismatch_rate": "", "min_clean_runs": " 10 ", "window_days": "30"}
    )
    found = api.get(f"automations/{pk}/")
    assert found["overrides"] == {"policy": {"min_clean_runs": 10, "window_days": 30}}
    assert (found["policy"]["min_coverage"], found["policy"]["max_mismatch_rate"]) == (0.999, 0.007)
    form = approver.get(f"/automations/{pk}/policy/").content.decode()
    assert 'name="max_mismatch_rate" value="" placeholder="0.7"' in form
    assert 'name="window_days" value="30"' in form
    assert 'name="min_coverage" value="99.9"' in approver.get(project_form).content.decode()


@pytest.mark.parametrize(
    ("name", "typed", "message"),
    [
        ("max_mismatch_rate", "100", "a percentage above 0 and below 100"),
        ("min_coverage", "nan", "a percentage from 0 to 100"),
        ("min_coverage", "1e999", "a percentage from 0 to 100"),
        ("min_clean_runs", "2.5", "a whole number"),
    ],
)
def test_a_wrong_threshold_is_refused_in_the_forms_own_terms(api, signed_in, name, typed, message):
    api.send(both())
    answer = signed_in().post(f"/automations/{Automation.objects.get().pk}/policy/", {name: typed})
    assert (answer.status_code, Automation.objects.get().overrides) == (400, {})
    assert message in answer.content.decode()


def test_the_forms_override_withdraw_restart_and_roll_back(api, signed_in):
    api.send(runs())
    here, operator = f"/automations/{Automation.objects.get().pk}/", signed_in("operator")
    proposal = {"action": "cut_over", **WHY}
    assert operator.post(f"{here}decide/", proposal).status_code == 409
    address = operator.post(f"{here}decide/", {**proposal, "override": ["agreement"]}).url
    assert "1 unmet check is overridden" in text_of(signed_in().get(address))
    assert operator.post(address, {"outcome": "approve", **WHY}).status_code == 403
    operator.post(address, {"outcome": "withdraw", **WHY})
    assert "Withdrawn by operator" in text_of(operator.get(address))

    assert operator.post(f"{here}restart-evidence/", WHY).status_code == 403
    signed_in().post(f"{here}restart-evidence/", WHY)
    cut_over(api, override=readiness(api)["unmet"])
    address = operator.post(f"{here}decide/", {"action": "roll_back", **WHY}).url
    assert "Rolled back by operator" in text_of(operator.get(address))
    assert len(operator.get("/decisions/").context["page"].rows) == Decision.objects.count() == 3


def test_a_proposal_that_no_longer_holds_offers_no_approval(api, signed_in):
    make_ready(api)
    address = f"/{propose(api)}"
    assert "Approve the cutover" in text_of(signed_in().get(address))
    diverge(api)
    text = text_of(signed_in().get(address))
    assert "It cannot be approved now" in text
    assert "Approve the cutover" not in text


def test_the_printable_evidence_needs_nothing_else_and_keeps_text_as_text(api, signed_in):
    make_ready(api)
    api.ok("POST", "rules/", {"project_id": "shop", "kind": "tolerance", "field": "fields", "absolute": 2, **WHY})
    approved = cut_over(api, reason="<img src=x> & so on")
    answer = signed_in("viewer").get(f"/decisions/{approved['id']}/evidence.html")
    assert answer["Content-Disposition"].startswith("attachment")
    assert not re.search(r'<script|<link|<img|url\(|href="[^#]', answer.content.decode())
    for phrase in ("<img src=x> & so on", approved["evidence_sha256"], "went from 1% to 25%", "absolute 2"):
        assert phrase in text_of(answer)


def test_an_outsider_finds_none_of_these_pages(api, signed_in):
    pk = make_ready(api)
    route, outsider = f"/{propose(api)}", signed_in("approver", "other")
    pages = [f"/automations/{pk}/{tail}/" for tail in ("readiness", "policy")] + [route, f"{route}evidence.json"]
    pages.append(f"/projects/{Automation.objects.get().project_id}/policy/")
    assert {outsider.get(address).status_code for address in pages} == {404}
    assert outsider.post(f"/automations/{pk}/decide/", decision()).status_code == 404
    listed = text_of(outsider.get("/decisions/"))
    assert "billing" not in listed
    assert "awaits approval" not in listed
