import time

import pytest
from django.test import Client

from pilot.access.models import LoginAttempt, User
from pilot.access.schemas import NewToken, NewUser
from pilot.access.services.first_admin import new_setup_code
from pilot.access.services.sign_in import TRIES_PER_NAME
from pilot.access.services.tokens import create_token
from pilot.access.services.users import create_user
from pilot.core.actor import LOCAL
from pilot.core.times import HOUR

pytestmark = pytest.mark.django_db

RIGHT = {"username": "person", "password": " a long pass phrase "}
WRONG = RIGHT | {"password": "a guess"}


@pytest.fixture
def person():
    return create_user(LOCAL, NewUser(role="viewer", **RIGHT))


def test_the_setup_link_makes_one_admin_once(client):
    create_token(LOCAL, NewToken(owner="bot", role="admin"))
    stale, code = new_setup_code(), new_setup_code()
    assert client.post(f"/setup/?code={stale}", RIGHT).status_code == 403
    assert client.post(f"/setup/?code={code}", WRONG).status_code == 400
    assert client.post(f"/setup/?code={code}", RIGHT).status_code == 303
    assert client.get("/users/").status_code == 200
    assert client.post(f"/setup/?code={code}", RIGHT | {"username": "second"}).status_code == 403
    assert new_setup_code() is None


def test_signing_in_returns_to_the_page_and_never_to_another_site(client, person):
    login = client.get("/runs/?verdict=match")["Location"]
    assert client.post(login, RIGHT)["Location"] == "/runs/?verdict=match"
    assert client.post("/login/?next=//example.test/", RIGHT)["Location"] == "/"


def test_guessing_is_throttled_by_address_and_cools_off(client, person, monkeypatch):
    assert {client.post("/login/", WRONG).status_code for _ in range(TRIES_PER_NAME)} == {400}
    assert client.post("/login/", RIGHT).status_code == 429
    assert "person" not in str(list(LoginAttempt.objects.values()))
    assert client.post("/login/", RIGHT, REMOTE_ADDR="192.0.2.1").status_code == 303
    later = time.time_ns() + HOUR
    monkeypatch.setattr(time, "time_ns", lambda: later)
    assert client.post("/login/", RIGHT).status_code == 303


def test_a_form_needs_its_csrf_token_and_pages_have_a_strict_policy(person):
    browser = Client(enforce_csrf_checks=True)
    policy = browser.get("/login/")["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert browser.post("/login/", RIGHT).status_code == 403


def test_changing_a_password_ends_other_sign_ins(client, person):
    elsewhere = Client()
    for browser in (client, elsewhere):
        browser.post("/login/", RIGHT)
    change = {"old_password": RIGHT["password"], "password": "another long phrase"}
    assert client.post("/account/", change | {"old_password": "a guess"}).status_code == 400
    assert client.post("/account/", change).status_code == 303
    assert [browser.get("/account/").status_code for browser in (client, elsewhere)] == [200, 302]


def test_an_admin_makes_changes_and_deactivates_a_user(client, signed_in):
    admin = signed_in("admin")
    assert admin.post("/users/", RIGHT | {"role": "viewer", "projects": "shop, bank"}).status_code == 303
    assert admin.post("/users/", RIGHT | {"role": "viewer"}).status_code == 409
    assert admin.post("/users/", RIGHT | {"role": "viewer", "username": "me@example.test"}).status_code == 400
    person = User.objects.get(username="person")
    assert person.projects == ["shop", "bank"]
    assert client.post("/login/", RIGHT).status_code == 303
    admin.post(f"/users/{person.pk}/", {"role": "viewer"})
    assert client.get("/runs/").status_code == 302


def test_an_admin_cannot_reduce_their_own_access(signed_in):
    admin = signed_in("admin")
    answer = admin.post(f"/users/{User.objects.get().pk}/", {"role": "viewer", "is_active": "on"})
    assert answer.status_code == 409


def test_a_new_token_is_shown_once_and_not_cached(signed_in):
    admin = signed_in("admin")
    answer = admin.post("/users/tokens/", {"owner": "runner", "role": "reporter"})
    assert answer["Cache-Control"] == "no-store"
    assert answer.context["secret"] in answer.text
    assert answer.context["secret"] not in admin.get("/users/").text
