"""What a trusted proxy may say. The test client connects from 127.0.0.1."""

import pytest
from django.test import Client

from pilot.access.models import User
from pilot.access.proxy import client_address
from pilot.access.services.sign_in import TRIES_PER_NAME
from pilot.audit.models import AuditEntry
from pilot.config.options import Options


@pytest.fixture
def configure(db, settings):
    def configure(**changes):
        values = {"trusted_proxies": "127.0.0.1, 10.0.0.0/8", "proxy_user_header": "PilotUser"} | changes
        settings.PILOT = Options(**values)

    configure()
    User.objects.create(username="Reviewer", role="approver")
    return configure


def visit(name, address="/account/", **meta):
    return Client().get(address, headers={"PilotUser": name}, **meta)


def test_the_header_is_ignored_by_default(db):
    User.objects.create(username="reviewer", role="admin")
    assert visit("reviewer").status_code == 302


def test_the_proxy_names_a_user_in_any_letter_case_and_no_session_remains(configure):
    answer = visit("reviewer")
    assert "Signed in by the proxy" in answer.text and "Reviewer" in answer.text
    assert "pilot_session" not in answer.cookies
    assert visit("reviewer", "/users/").status_code == 403


@pytest.mark.parametrize("forwarded_for", ["", "127.0.0.1"])
def test_the_header_counts_only_from_a_trusted_address(configure, forwarded_for):
    assert visit("reviewer", REMOTE_ADDR="192.0.2.7", HTTP_X_FORWARDED_FOR=forwarded_for).status_code == 302


def test_the_header_opens_neither_the_api_nor_a_form_without_its_csrf_token(configure):
    assert visit("reviewer", "/api/v1/runs/").status_code == 401
    assert Client(enforce_csrf_checks=True).post("/account/", headers={"PilotUser": "reviewer"}).status_code == 403


def test_the_header_wins_over_another_users_session(configure, signed_in):
    assert signed_in("admin").get("/users/", headers={"PilotUser": "reviewer"}).status_code == 403


def test_an_unknown_name_becomes_a_user_only_when_that_is_set(configure):
    assert visit("newcomer").status_code == 403
    configure(proxy_new_user_role="viewer")
    assert [visit(name).status_code for name in ("Newcomer", "newcomer")] == [200, 200]
    user = User.objects.get(role="viewer")
    assert (user.username, user.has_usable_password()) == ("newcomer", False)
    assert AuditEntry.objects.get().subject == "user:newcomer"


@pytest.mark.parametrize("change", [{"is_active": False}, {"is_service": True}])
def test_a_deactivated_user_or_a_service_account_stays_out(configure, change):
    configure(proxy_new_user_role="viewer")
    User.objects.update(**change)
    assert visit("reviewer").status_code == 403


@pytest.mark.parametrize(
    "name",
    ["reviewer@other.test", "reviewer@example.test.other.test", "@example.test", "reviewer,admin", "a b", "x" * 201],
)
def test_an_address_or_a_doubled_header_is_refused_and_not_kept(configure, name):
    configure(proxy_new_user_role="viewer", proxy_email_domain="example.test")
    answer = visit(name)
    assert answer.status_code == 403 and name not in answer.text
    assert User.objects.count() == 1


def test_the_teams_own_domain_is_dropped_from_an_address(configure):
    assert visit("reviewer@example.test").status_code == 403
    configure(proxy_email_domain="example.test")
    assert visit("reviewer@Example.Test").status_code == 200


@pytest.mark.parametrize(
    ("forwarded_for", "client"),
    [
        ("", "127.0.0.1"),
        ("192.0.2.7", "192.0.2.7"),
        ("198.51.100.1, 192.0.2.7, 10.1.1.1", "192.0.2.7"),
        ("192.0.2.7:50123", "192.0.2.7"),
        ("[2001:db8::1]:443", "2001:db8::1"),
        ("::ffff:192.0.2.7", "192.0.2.7"),
        ("192.0.2.7, unknown", "127.0.0.1"),
    ],
)
def test_the_client_is_the_nearest_address_that_is_not_a_proxy(configure, forwarded_for, client):
    assert client_address("127.0.0.1", forwarded_for) == client


def test_failed_sign_ins_count_against_the_client_and_not_the_proxy(configure):
    def guess(forwarded_for):
        form = {"username": "Reviewer", "password": "wrong"}
        return Client().post("/login/", form, HTTP_X_FORWARDED_FOR=forwarded_for).status_code

    assert [guess(f"198.51.100.{n}, 192.0.2.7") for n in range(TRIES_PER_NAME + 1)][-2:] == [400, 429]
    assert guess("192.0.2.8") == 400
