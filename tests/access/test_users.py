from importlib import import_module

import pytest
from django.apps import apps

from pilot.access.authentication import actor_for_token
from pilot.access.models import Token, User
from pilot.access.schemas import NewToken
from pilot.access.services.tokens import create_token
from pilot.audit import services as audit
from pilot.audit.models import AuditEntry
from pilot.audit.verification import verify
from pilot.core.actor import SYSTEM
from tests.support.reports import both

PERSON = {"username": "otto", "role": "viewer", "password": "a long pass phrase"}
EVERYWHERE = {"role": "viewer", "all_projects": "on"}
NEW_ACCOUNT = {"owner": "a new service account", "role": "viewer"}


@pytest.fixture
def admin(api, signed_in):
    api.send(both() + both(project="north,south"))
    return signed_in("admin")


def test_deactivation_ends_sessions_and_tokens_for_good(admin, signed_in, api):
    browser, secret = signed_in("viewer"), api.token("viewer", owner="viewer")
    address = f"/users/{User.objects.get(username='viewer').pk}/"
    admin.post(address, EVERYWHERE | {"is_active": "on"})
    assert browser.get("/runs/").status_code == 200 and actor_for_token(secret)
    admin.post(address, EVERYWHERE)
    assert AuditEntry.objects.filter(action="token.revoke").count() == 1
    admin.post(address, EVERYWHERE | {"is_active": "on"})
    assert browser.get("/runs/").status_code == 302 and actor_for_token(secret) is None
    assert signed_in("viewer").get("/runs/").status_code == 200


def test_the_upgrade_ends_them_for_users_who_were_deactivated_before(signed_in, api):
    left, stayed = [(signed_in("viewer", name=name), api.token("viewer", owner=name)) for name in ("left", "stayed")]
    User.objects.filter(username="left").update(is_active=False)
    import_module("pilot.access.migrations.0002_lasting_deactivation").end_access_of_deactivated_users(apps, None)
    User.objects.update(is_active=True)
    works = [(browser.get("/runs/").status_code, bool(actor_for_token(secret))) for browser, secret in (left, stayed)]
    assert works == [(302, False), (200, True)]


def test_the_upgrade_ends_those_that_activating_brought_back_and_spares_newer_tokens(signed_in, api):
    def changed(*, is_active):
        audit.record(SYSTEM, "user.change", "user:back", after={"is_active": is_active})

    browser, old = signed_in("viewer", name="back"), api.token("viewer", owner="back")
    changed(is_active=False)
    changed(is_active=True)
    new = create_token(SYSTEM, NewToken(owner="back", role="viewer"))
    changed(is_active=True)
    import_module("pilot.access.migrations.0002_lasting_deactivation").end_access_of_deactivated_users(apps, None)
    assert (browser.get("/runs/").status_code, actor_for_token(old), actor_for_token(new).name) == (302, None, "back")
    assert [row["subject"] for row in api.rows("audit/", action="token.revoke")] == [f"token:{old.split('_')[1]}"]
    assert verify()[1] == []


@pytest.mark.parametrize(
    "choice",
    [
        *({}, {"projects": ","}, {"projects": "shpo"}, {"projects": ""}, {"new_project": ","}),
        *({"new_project": "Shop"}, {"projects": "shop", "all_projects": "on"}),
    ],
)
def test_projects_are_chosen_from_known_ones_and_all_is_explicit(admin, choice):
    assert admin.post("/users/", PERSON | choice).status_code == 400
    assert admin.post("/users/tokens/", NEW_ACCOUNT | {"name": "otto"} | choice).status_code == 400
    assert not User.objects.filter(username="otto").exists()


def test_a_limit_keeps_its_commas_and_may_name_a_project_before_its_first_report(admin):
    admin.post("/users/", PERSON | {"projects": ["north,south"], "new_project": "bank"})
    otto = User.objects.get(username="otto")
    assert otto.projects == ["north,south", "bank"]
    assert admin.post(f"/users/{otto.pk}/", {"role": "viewer", "projects": otto.projects}).status_code == 303


def test_a_new_name_is_unique_whatever_its_case_and_no_owner_is_made_by_a_slip(admin):
    admin.post("/users/", PERSON | {"projects": "shop"})
    assert admin.post("/users/", PERSON | EVERYWHERE | {"username": "OTTO"}).status_code == 409
    assert admin.post("/users/", PERSON | EVERYWHERE | {"username": "me@example.test"}).status_code == 400
    assert admin.post("/users/tokens/", NEW_ACCOUNT | EVERYWHERE | {"name": "Otto"}).status_code == 409
    assert admin.post("/users/tokens/", EVERYWHERE | {"owner": "oto"}).status_code == 400
    made = admin.post("/users/tokens/", EVERYWHERE | {"owner": "otto"})
    assert "in <code>shop</code>." in made.text and Token.objects.last().owner.username == "otto"


def test_a_service_account_reaches_what_was_chosen_for_it(admin):
    admin.post("/users/tokens/", NEW_ACCOUNT | {"name": "nightly", "projects": "shop"})
    account = User.objects.get(username="nightly")
    assert (account.is_service, account.role, account.projects) == (True, "viewer", ["shop"])


def test_an_admin_cannot_reduce_their_own_access(admin):
    answer = admin.post(f"/users/{User.objects.get(username='admin').pk}/", EVERYWHERE | {"is_active": "on"})
    assert answer.status_code == 409
