import pytest

from pilot.audit.models import AuditEntry
from pilot.versions.models import Version
from tests.support.versions import chain, decide, recorded, submit


@pytest.fixture
def rewrite(api):
    recorded(api, chain("a"))
    api.token("admin")
    return recorded(api, chain("z", rewrite=True), role="approver", author="Admin-BOT")


def states(api):
    return [row["state"] for row in api.rows("versions/")][::-1]


def by_reviewer(api):
    return {"token": api.token("approver", owner="reviewer")}


def test_a_rewrite_waits_until_a_second_person_approves_it(api, rewrite):
    assert (rewrite["rewrite"], states(api)) == (True, ["active", "awaiting_approval"])
    answer = decide(api, rewrite, **by_reviewer(api)).json()
    assert (answer["decided_by"], answer["reason"], answer["self_approved"]) == (
        "reviewer",
        "Planned with the team",
        False,
    )
    assert states(api) == ["superseded", "active"]
    assert AuditEntry.objects.get(action="version.approve").actor == "reviewer"


def test_neither_its_submitter_nor_its_author_nor_an_operator_nor_an_outsider_may_approve(api, rewrite):
    assert [decide(api, rewrite, role=role).status_code for role in ("approver", "admin", "operator")] == [403] * 3
    assert decide(api, rewrite, token=api.token("approver", "other", owner="outsider")).status_code == 404
    assert states(api) == ["active", "awaiting_approval"]


def test_self_approval_where_allowed_shows_on_the_record(api, rewrite, settings):
    settings.PILOT = settings.PILOT.model_copy(update={"self_approval": True})
    assert decide(api, rewrite).json()["self_approved"]


def test_a_declined_rewrite_leaves_its_parent_active_and_cannot_be_decided_again(api, rewrite):
    assert decide(api, rewrite, "decline").json()["state"] == "declined"
    assert [decide(api, rewrite, action, **by_reviewer(api)).status_code for action in ("approve", "decline")] == [
        409
    ] * 2
    assert states(api) == ["active", "declined"]


@pytest.mark.parametrize("reason", ["", "  ", "see https://tracker.example/1"])
def test_a_decision_needs_a_safe_reason(api, rewrite, reason):
    assert decide(api, rewrite, reason=reason, **by_reviewer(api)).status_code == 400


def test_a_rewrite_goes_stale_when_its_parent_is_superseded_by_a_fix_or_a_rival(api, rewrite):
    recorded(api, chain("a", "fix"))
    rivals = [recorded(api, chain(step_id, rewrite=True)) for step_id in ("x", "y")]
    decide(api, rivals[0])
    assert states(api) == ["superseded", "stale", "superseded", "active", "stale"]
    assert decide(api, rivals[1]).status_code == 409


def test_sending_a_rewrite_again_records_nothing_before_or_after_its_approval(api, rewrite):
    before = submit(api, chain("z", rewrite=True))
    decide(api, rewrite, **by_reviewer(api))
    after = submit(api, chain("z", rewrite=True))
    assert [(answer.status_code, answer.json()["id"]) for answer in (before, after)] == [(200, rewrite["id"])] * 2


def test_a_waiting_rewrite_does_not_stand_in_for_the_marker_or_hide_a_new_rename(api):
    recorded(api, "jobs: {a: {}}", workflow="ci")
    recorded(api, "# pilot: rewrite\njobs: {z: {}}", workflow="ci")
    assert submit(api, "jobs: {z: {}}", workflow="ci").status_code == 400
    renamed = recorded(api, '# pilot: rewrite\n# pilot: renamed "a" -> "z"\njobs: {z: {}}', workflow="ci")
    assert renamed["report"]["renamed"] == [{"from": "a", "to": "z"}]


def test_a_marked_version_that_retains_an_id_needs_no_approval(api):
    recorded(api, chain("a"))
    version = recorded(api, chain("a", "b", rewrite=True))
    assert (version["state"], len(version["report"]["warnings"])) == ("active", 1)


def test_an_author_is_a_known_user_and_is_kept_under_that_users_spelling(api, rewrite):
    refused = submit(api, chain("a", "b"), author="nobody")
    assert (rewrite["author"], refused.status_code) == ("admin-bot", 400)
    assert [(error["field"], error["rule"]) for error in refused.json()["errors"]] == [("author", "unknown_user")]


def test_an_author_that_was_stored_in_another_case_cannot_approve(api, rewrite):
    Version.objects.update(author="Reviewer")
    assert decide(api, rewrite, **by_reviewer(api)).status_code == 403


def test_every_author_named_when_a_waiting_rewrite_is_resent_is_barred(api):
    tokens = [api.token("approver", owner=name) for name in ("first", "second", "third")]
    recorded(api, chain("a"))
    waiting = recorded(api, chain("z", rewrite=True))
    for author in ("First", "second", "first", ""):
        resent = submit(api, chain("z", rewrite=True), author=author).json()
    assert (resent["id"], resent["author"], resent["other_authors"]) == (waiting["id"], "first", ["second"])
    assert [decide(api, waiting, token=token).status_code for token in tokens] == [403, 403, 200]
    assert AuditEntry.objects.filter(action="version.add_author").count() == 2
