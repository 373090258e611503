"""Whatever decides or saves takes the revision that was shown."""

import re

import pytest

from pilot.access.models import Project, User
from pilot.runs.models import Divergence
from pilot.versions.models import Version
from tests.cutover.history import WHY, cut_over, decision, diverge, make_ready, propose, push, readiness, refusal
from tests.support.reports import ago, both

CHANGED = (409, "changed")


def revisions_in(page):
    return re.findall(r'name="revision" value="([^"]+)"', page.content.decode())


def test_clean_runs_leave_a_decisions_revision_alone_and_a_mismatch_or_a_loosening_does_not(api):
    make_ready(api)
    route = propose(api, override=["agreement", "divergences"])
    seen = api.get(route)["revision"]
    api.send(both("clean"))
    assert api.get(route)["revision"] == seen
    for change in (lambda: diverge(api), lambda: api.configure({"policy": {"min_soak_hours": 1}})):
        change()
        assert refusal(api.post(f"{route}approve/", {**WHY, "revision": seen})) == CHANGED
        seen = api.get(route)["revision"]
    assert api.ok("POST", f"{route}approve/", {**WHY, "revision": seen})["state"] == "approved"


def test_a_decisions_revision_changes_on_the_first_excused_run_and_at_each_doubling(api):
    make_ready(api)
    api.ok("POST", "rules/", {"project_id": "shop", "kind": "ignore", "field": "attempt_count", **WHY})
    route = propose(api)
    revisions = [api.get(route)["revision"]]
    for number in range(5):
        api.send(both(f"noisy-{number}", {"attempt_count": 2}))
        revisions.append(api.get(route)["revision"])
    assert [excused for excused in range(1, 6) if revisions[excused] != revisions[excused - 1]] == [1, 2, 4]


def test_an_older_tab_holds_up_no_decline_withdrawal_or_rollback(api):
    make_ready(api)
    stale = {**WHY, "revision": "outdated"}
    assert api.ok("POST", f"{propose(api)}decline/", stale)["state"] == "declined"
    assert api.ok("POST", f"{propose(api)}withdraw/", stale, role="operator")["state"] == "withdrawn"
    cut_over(api)
    api.ok("POST", "decisions/", decision("roll_back", **stale))
    assert readiness(api)["stage"] == "rolled_back"


@pytest.mark.parametrize("kind", ["automations", "projects"])
def test_a_patch_from_before_anothers_change_is_refused(api, kind):
    def patch(grace_seconds):
        change = {"grace_seconds": grace_seconds}
        return {"revision": seen["revision"], **(change if kind == "automations" else {"defaults": change})}

    api.send(both())
    seen = api.one(f"{kind}/")
    saved = api.ok("PATCH", route := f"{kind}/{seen['id']}/", patch(10))
    assert refusal(api.call("PATCH", route, patch(20))) == CHANGED
    assert api.get(route)["revision"] == saved["revision"] != seen["revision"]


@pytest.mark.parametrize(("verb", "state", "mismatches"), [("accept", "open", 1), ("fix", "fixed", 2)])
def test_runs_that_joined_since_are_left_out_of_an_acceptance_and_stop_no_fix(api, verb, state, mismatches):
    diverge(api, "seen")
    seen = api.one("divergences/")
    route, signed = f"divergences/{seen['id']}/", {**WHY, "revision": seen["revision"]}
    diverge(api, "unseen", observed_at=ago(hours=5))
    api.ok("POST", f"{route}{verb}/", signed)
    assert (api.get(route)["state"], readiness(api)["mismatches"]) == (state, mismatches)
    assert refusal(api.post(f"{route}accept/", signed)) == CHANGED


def test_every_form_that_decides_or_saves_sends_its_revision(api, signed_in):
    pk, admin, project = make_ready(api, fields={}), signed_in("admin"), Project.objects.get().pk
    diverge(api)
    push(api, "1", "a", workflow="other")
    push(api, "2", "b", workflow="other", rewrite=True)
    forms = {
        f"/automations/{pk}/readiness/": 3,
        f"/automations/{pk}/policy/": 1,
        f"/automations/{pk}/settings/": 1,
        f"/projects/{project}/": 1,
        f"/projects/{project}/policy/": 1,
        f"/divergences/{Divergence.objects.get().pk}/": 2,
        f"/users/{User.objects.get(username='operator-bot').pk}/": 1,
    }
    assert {address: len(revisions_in(admin.get(address))) for address in forms} == forms
    rewrite = Version.objects.get(label="2")
    assert revisions_in(admin.get(f"/workflows/versions/{rewrite.pk}/", follow=True)) == [rewrite.revision]


@pytest.mark.parametrize(
    ("address", "typed"),
    [
        ("/automations/{automation}/policy/", {"min_soak_hours": "5"}),
        ("/automations/{automation}/settings/", {"grace_seconds": "5"}),
        ("/automations/{automation}/offer/", {"patch": '{"evidence_versions": "all"}'}),
        ("/automations/{automation}/restart-evidence/", WHY),
        ("/automations/{automation}/decide/", {"action": "cut_over", **WHY}),
        ("/projects/{project}/", {"grace_seconds": "5"}),
        ("/projects/{project}/policy/", {"min_soak_hours": "5"}),
        ("/users/{user}/", {"role": "viewer", "is_active": "on", "all_projects": "on"}),
        ("/workflows/versions/{rewrite}/decide/", {"action": "approve", **WHY}),
    ],
)
def test_a_form_that_is_out_of_date_is_refused_with_a_revision_for_the_second_try(api, signed_in, address, typed):
    automation, admin = make_ready(api), signed_in("admin")
    push(api, "1", "a", workflow="other")
    push(api, "2", "b", workflow="other", rewrite=True)
    user, rewrite = User.objects.get(username="operator-bot").pk, Version.objects.get(label="2").pk
    address = address.format(automation=automation, project=Project.objects.get().pk, user=user, rewrite=rewrite)
    assert admin.post(address, {**typed, "revision": "outdated"}).status_code == 409
    answer = admin.post(address, {**typed, "revision": "outdated"}, headers={"HX-Request": "true"})
    assert "Nothing was done" in answer.content.decode()
    # In the page, the new revision follows the form's own.
    assert admin.post(address, {**typed, "revision": ["outdated", *revisions_in(answer)]}).status_code == 303
