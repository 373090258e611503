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
from pilot.core.errors import RefusedError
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


def test_a_name_signs_in_whatever_its_case_and_its_failures_count_together(client, person):
    assert client.post("/login/", RIGHT | {"username": "Person"}).status_code == 303
    for name in ("person", "Person", "PERSON", "pERSON", "persoN"):
        client.post("/login/", WRONG | {"username": name})
    assert client.post("/login/", RIGHT).status_code == 429


def test_a_reset_lifts_the_lock_and_the_page_says_whom_to_ask(client, person, signed_in):
    answers = [client.post("/login/", WRONG) for _ in range(TRIES_PER_NAME + 1)]
    assert "ask an admin" in answers[-1].text and "admins to reset it" in client.get("/login/").text
    reset = {"role": "viewer", "all_projects": "on", "is_active": "on", "password": "another long phrase"}
    signed_in("admin").post(f"/users/{person.pk}/", reset)
    assert client.post("/login/", RIGHT | {"password": reset["password"]}).status_code == 303


def test_an_admin_who_resets_their_own_password_stays_signed_in_there_alone(signed_in):
    here, elsewhere = signed_in("admin"), signed_in("admin")
    reset = {"role": "admin", "all_projects": "on", "is_active": "on", "password": "another long phrase"}
    assert here.post(f"/users/{User.objects.get().pk}/", reset).status_code == 303
    assert [browser.get("/users/").status_code for browser in (here, elsewhere)] == [200, 302]


@pytest.mark.parametrize(
    "password",
    [
        *("123456789012", "830471926504", "aaaaaaaaaaaa", "abcdefghijkl", "qwertyuiop123456", "xk7xk7xk7xk7"),
        *("passwordpassword", "Password1234!", "Wilhelmina2026", " " * 12, "too short"),
    ],
)
def test_a_password_that_is_easy_to_guess_is_refused(password):
    with pytest.raises(RefusedError, match="weak_password"):
        create_user(LOCAL, NewUser(username="wilhelmina", role="viewer", password=password))


@pytest.mark.parametrize("password", ["lamp otter gravel", "x9Lq-2vRt_8mWz4K", "сосна река утюг"])
def test_words_or_random_characters_make_a_password(password):
    assert create_user(LOCAL, NewUser(username="person", role="viewer", password=password)).check_password(password)


def test_a_reporter_lands_on_a_page_of_their_own(signed_in):
    reporter = signed_in("reporter")
    landing = reporter.get("/", follow=True)
    assert landing.status_code == 200 and "A reporter sends results" in landing.text
    assert "Overview" not in reporter.get("/runs/").text
