import pytest

from pilot.access.authentication import actor_for_token
from pilot.access.models import Token, User
from pilot.access.schemas import NewToken
from pilot.access.services.tokens import create_token, revoke_token
from pilot.audit.models import AuditEntry
from pilot.core import RefusedError
from pilot.core.actor import LOCAL
from pilot.core.roles import Capability
from tests.support.reports import both

pytestmark = pytest.mark.django_db


def token(owner, role, *projects):
    return create_token(LOCAL, NewToken(owner=owner, role=role, projects=projects))


def test_a_token_works_until_it_is_revoked_and_only_its_hash_is_kept():
    secret = token("runner", "reporter")
    assert actor_for_token(secret).name == "runner"
    assert actor_for_token(secret[:-1] + ("A" if secret[-1] != "A" else "B")) is None
    assert secret[-43:] not in str([*Token.objects.values(), *AuditEntry.objects.values()])
    revoke_token(LOCAL, Token.objects.get())
    assert actor_for_token(secret) is None


def test_each_token_of_a_service_account_keeps_its_own_role():
    reporter, viewer = token("bot", "reporter"), token("bot", "viewer")
    assert actor_for_token(reporter).capabilities == {Capability.REPORT}
    assert actor_for_token(viewer).capabilities == {Capability.READ}


def test_a_token_never_outgrows_its_owner():
    User.objects.create(username="person", role="operator", projects=["shop", "bank"])
    for too_much in (("approver",), ("viewer", "other")):
        with pytest.raises(RefusedError, match="beyond_owner"):
            token("person", *too_much)
    secret = token("person", "operator", "shop")
    User.objects.update(role="viewer", projects=["bank"])
    actor = actor_for_token(secret)
    assert (actor.capabilities, actor.projects) == ({Capability.READ}, set())
    User.objects.update(is_active=False)
    assert actor_for_token(secret) is None


def test_an_admin_who_is_limited_to_projects_manages_no_users():
    assert not actor_for_token(token("lead", "admin", "shop")).can(Capability.ADMIN)


def test_other_projects_are_absent_and_not_found(api):
    api.send(both() + both(project="bank"))
    limited = api.token("approver", "shop")
    for route in ("runs/", "automations/", "projects/"):
        assert [row["project_id"] for row in api.get(route, token=limited)["results"]] == ["shop"]
        theirs = api.one(route, project_id="bank")["id"]
        assert api.call("GET", f"{route}{theirs}/", token=limited).status_code == 404


def test_a_browsers_session_does_not_open_the_api(signed_in):
    answer = signed_in("admin").get("/api/v1/runs/")
    assert (answer.status_code, answer["WWW-Authenticate"]) == (401, "Bearer")


def test_the_command_prints_a_token_alone_and_lists_and_revokes_it(server):
    made = server.command("token", "create", "nightly", "--role", "viewer", "--project", "shop")
    [secret] = made.stdout.split()
    assert server.call("GET", "runs/", token=secret).status_code == 200
    [line] = [line for line in server.command("token", "list").stdout.splitlines() if "nightly" in line]
    token_id, *facts = line.split("\t")
    assert facts == ["nightly", "viewer", "shop", "active"]
    assert server.command("token", "revoke", token_id).returncode == 0
    assert server.call("GET", "runs/", token=secret).status_code == 401


def test_a_name_in_another_case_is_the_same_owner():
    User.objects.create(username="ötto", role="viewer", projects=["shop"])
    actor = actor_for_token(token("Ötto", "viewer"))
    assert (actor.name, actor.projects, User.objects.count()) == ("ötto", {"shop"}, 1)


def test_ones_own_token_is_never_above_oneself_nor_anothers(signed_in, api):
    api.send(both() + both(project="bank"))
    viewer, form = signed_in("viewer", "shop"), {"role": "viewer", "all_projects": "on", "owner": "approver-bot"}
    assert "bank" not in viewer.get("/account/").text
    for too_much in ({"role": "operator"}, {"role": "reporter"}):
        assert viewer.post("/account/tokens/", form | too_much).status_code == 400
    for too_far in ({"projects": "bank"}, {"new_project": "bank"}):
        assert viewer.post("/account/tokens/", {"role": "viewer"} | too_far).status_code == 400
    secret = viewer.post("/account/tokens/", form).context["secret"]
    assert (actor_for_token(secret).name, actor_for_token(secret).projects) == ("viewer", {"shop"})
    anothers, own = Token.objects.order_by("pk")
    assert viewer.post(f"/account/tokens/{anothers.pk}/revoke/").status_code == 404
    assert viewer.post(f"/account/tokens/{own.pk}/revoke/").status_code == 303
    assert actor_for_token(secret) is None


def test_a_form_that_is_sent_twice_makes_one_token_and_shows_it_only_for_moments(signed_in):
    viewer = signed_in("viewer")
    form = {"role": "viewer", "all_projects": "on", "form_key": viewer.get("/account/").context["form_key"]}
    first, second = (viewer.post("/account/tokens/", form) for _ in range(2))
    assert first.context["secret"] == second.context["secret"] and Token.objects.count() == 1
    assert first["Cache-Control"] == "no-store" and first.context["secret"] not in viewer.get("/account/").text
    Token.objects.update(created_ns=1)
    assert viewer.post("/account/tokens/", form).status_code == 409
    assert signed_in("operator").post("/account/tokens/", form).context["secret"] != first.context["secret"]
