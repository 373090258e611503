import random
import string
import uuid

import pytest

from pilot.core import (
    RunnerShadowEvent,
    ShadowComparison,
    UnsafeMetadataError,
    find_leak,
    validate_safe_ref,
    validate_safe_summary,
    validate_step_id,
)
from pilot.core.records.reports import Observation
from pilot.core.validation.invisible import spelled_out


def rule_broken(validate, text):
    try:
        validate(text)
    except UnsafeMetadataError as refusal:
        assert not text or text not in f"{refusal} {refusal!r}"
        return refusal.rule
    return None


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("job:17/a?b#c", None),
        ("ü" * 200, None),
        ("ü" * 201, "too_long"),
        ("", "empty"),
        ("two words", "whitespace"),
        ("no\u00a0break", "whitespace"),
        ("end\n", "control_character"),
        ("nul\0", "control_character"),
        ("half\ud83d", "invalid_unicode"),
    ],
    ids=ascii,
)
def test_a_ref_is_one_word_of_up_to_200_characters(text, rule):
    assert rule_broken(validate_safe_ref, text) == rule


@pytest.mark.parametrize(
    ("text", "rule"),
    [("", None), ("ü " * 256, None), ("x" * 513, "too_long"), ("x\ry", "control_character")],
    ids=lambda value: ascii(value)[:20],
)
def test_a_summary_is_one_line_of_up_to_512_characters(text, rule):
    assert rule_broken(validate_safe_summary, text) == rule


def test_a_step_id_keeps_its_spaces_and_is_one_line():
    assert validate_step_id(" Charge card ") == " Charge card "
    assert rule_broken(validate_step_id, "x\u2028y") == "control_character"
    assert rule_broken(validate_step_id, "   ") == "empty"


# Credentials are put together here, so that no scanner takes this file for a leak.
LEAKS = {
    "url": [
        "s3://bucket/key",
        "see HTTPS://example.test",
        "Www.example.test",
        "https%3A%2F%2Fexample.test",
        "https:\\/\\/example.test",
        "//cdn.example.test/app.js",
        "files.example.test/report?id=7",
        "jdbc:oracle:thin:@db:1521/orders",
        "hooks.slack.com/services/T0/B0/X0",
    ],
    "absolute_path": [
        "/etc/passwd",
        "at /var/log/app.log:3",
        "~/notes",
        "D:\\work",
        "\\\\files\\share",
        "cwd=/srv/app",
        "cc -I/usr/include",
        "无法打开/home/runner/x",
        "«/data/in»",
        "%2Fhome%2Frunner",
        "$HOME/.ssh/id_rsa",
        "%USERPROFILE%\\notes",
        "\\Users\\runner",
        "GET /etc/passwd",
        "PUT /data/in/orders.csv",
        "GET /orders?customer=7",
        "POST /orders wrote /data/out",
        "GET /a:/srv/app",
    ],
    "email_address": [
        "name@example.test",
        "ask first.last+tag@mail.example.test today",
        "a@163.com",
        "a%40b.test",
        "jane@v2.example.com",
        "jane@3x.io",
        "jane@mail.internal.example.test",
        "jane@local.test",
        "celery@a.internal for jane@example.test",
    ],
    "account_number": [
        "paid by 4111 1111 1111 1111.",
        "5555-5555-5555-4444",
        "3782 822463 10005",
        "4111 1111 1111 1111 123",
        "4111 1111 1111 1111 12/28",
        "DE89370400440532013000",
        "to GB82 WEST 1234 5698 7654 32 EUR 5",
        "iban:NO9386011117947",
    ],
    "private_key": ["-----BEGIN OPENSSH " + "PRIVATE KEY-----", "-----BEGIN+RSA+" + "PRIVATE+KEY-----"],
    "credential": [
        "AK" + "IA" + "ABCDEFGHIJKLMNOP",
        "xo" + "xb-1234567890-abcdefghij",
        "gl" + "pat-" + "a1B2" * 5,
        "pilot_" + "0" * 12 + "_" + "a" * 43,
        "Bearer " + "a1B2" * 6,
        "BEARER " + "abcd" * 6,
        "Basic " + "dXNlcjpwYXNzd29yZA==",
        "sk-" + "ant-api03-" + "a1B2_" * 2 + "a1B2" * 8,
        "gl" + "rt-" + "a1B2x_Qz9-Kd0p_LmN7w",
        "ey" + "JhbGciOiJub25lIn0",
        "root:hunter2@tcp(db:3306)/shop",
        "admin:hunter2@10.0.0.5:5432",
        "curl -s -u admin:hunter2",
        "admin:Hunter2x@10.0.0.5:9200",
        "admin:p@ss@search:9200",
        "admin:hunter@db.prod.internal",
        "admin:hunter@192.168.0.5",
        "mysql -uroot -pHunter2x",
        "sshpass -p hunter ssh box",
        "redis-cli -h cache -a hunter",
        "Cookie: session=abc",
        "Set-Cookie: sid=abc; Secure",
    ],
    "secret_assignment": [
        "DB_PASSWORD=hunter2",
        "api_key = 12",
        '{"token": "abc"}',
        "password: hunter2",
        "password:hunter2",
        "DB_PASSWORD: hunter2",
        "mysql --password hunter2",
        "token: 8f3a9c2e1b7d4f60",
        "password%3Dhunter2",
        '{\\"password\\":\\"x\\"}',
        "{Password:hunter2 User:app}",
        "<password>x</password>",
        "SECRET_KEY_BASE=abc",
        "sig=Ab3dEf6hIj9kLm2n",
        "secret=true-horse",
        "DB_PASSWORD: hunter",
        "DB_PASSWORD:hunter",
        "env: dbPassword: hunter",
        "github_token: abc",
    ],
}


@pytest.mark.parametrize(("rule", "text"), [(rule, text) for rule, texts in LEAKS.items() for text in texts])
def test_the_leak_screen_knows_the_shape(rule, text):
    assert find_leak(text) == rule


@pytest.mark.parametrize(
    "text",
    [
        "secret:rotate",
        "reset the password",
        "token-refresh",
        "org/tool@v2",
        "@scope/package@2.1.0-beta.one",
        "src/main.py",
        "3 / 4 passed",
        "and/or",
        "2026/06/10",
        "task-sk-learn-pipeline-with-a-rather-long-name",
        "sha256:" + "ab12" * 16,
        "app:1.2@sha256:" + "5432" * 16,
        "h1:/" + "Ab+/" * 10 + "Ab=",
        "arn:aws:logs:eu-west-1:123456789012:log-group:/aws/lambda/orders",
        "//services.api/server:build",
        "**/tmp/cache",
        "請求/移行/確認",
        "~3/4 done",
        "getty@tty1.service",
        "report@2026-06-10.csv",
        "reset-password:user123",
        "Reset password: done",
        "has_password=true",
        "max_tokens=4096",
        "pass=3 fail=0",
        "authorization token expired",
        "Bearer token-refresh-2026-06-10",
        "surveyJobScheduler.run.1",
        "EURASIA2026061000000001",
        "sk-Billing-Export-2026-06-10-Nightly-Run",
        "glrt-nightly-export-2026-06-10",
        "celery@worker-1.prod.internal",
        "rabbit@mq-0.mq.default.svc.cluster.local",
        "celery@worker-1.prod.internal:5555",
        "POST /orders",
        "GET /api/v1/orders/{id}/items returned 200",
        "DELETE /users/:id/keys/<int:key>/",
        "GET /openapi.json",
        "job:daily@02:00",
        "job:daily@2026-06-10T08:00",
        "nuget:Some.Package@4.0.0.1",
        "mysql -h db -P3306 -p",
        "mysql backup ran mkdir -p out",
        "rotate_secret: 3 keys in 2s",
        "DB_PASSWORD: missing",
        "Invalid token: bad signature",
        "max_token: 512, tokens: 80",
        "4111 1111 1111 1112",
        "4111111111111111",
        "2026-0610-0800-0008",
        "DE89370400440532013001",
    ],
)
def test_the_leak_screen_lets_ordinary_words_through(text):
    assert find_leak(text) is None


def test_every_runner_token_is_found_and_no_random_id():
    chance = random.Random(7)
    for _ in range(3000):
        token = "".join(chance.choices(string.ascii_letters + string.digits + "_-", k=20))
        assert find_leak("gl" + "rt-" + token) == "credential"
        bits = chance.getrandbits(128)
        for ordinary in (str(uuid.UUID(int=bits)), str(uuid.UUID(int=bits)).upper(), f"{bits:X}"[:22], str(bits)[:16]):
            assert find_leak(ordinary) is None


RUN = {"project_id": "shop", "automation_id": "billing", "run_id": "1"}


def observed(fields):
    return Observation(run=RUN, side="current", status="completed", fields=fields)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("db_password", "Summer-2026!"),
        ("password", "hunter"),
        ("password", 12345678),
        ("PGPASSWORD", 4821),
        ("password2", "hunter"),
        ("has_password", "hunter"),
        ("secret", "8f3a9c2e" * 4),
        ("clientSecretValue", "hunter"),
        ("stripe.apiKey", "hunter"),
        ("API_KEY_PROD", "hunter"),
        ("github_token", "hunter"),
        ("credentials", "hunter"),
        ("smtp-pass", "hunter"),
        ("Authorization", "hunter"),
    ],
)
def test_a_value_under_the_name_of_a_secret_is_refused(name, value):
    assert rule_broken(lambda _: observed({name: value}), str(value)) == "secret_assignment"
    assert rule_broken(lambda text: ShadowComparison(run=RUN, fields={name: text}), str(value)) == "secret_assignment"


def test_flags_counts_hashes_and_outcomes_pass_under_names_that_speak_of_secrets():
    fields = {
        "has_password": True,
        "is_secret": "0",
        "password": "rotated",
        "stage.rotate-secret": "done",
        "db_password": None,
        "tokens": 512,
        "secrets": 3,
        "time_to_first_token": 0.25,
        "password_length": 14,
        "api_key_hash": "8f3a9c2e1b7d4f60",
        "secret_name": "orders-db",
        "page_token": "8f3a9c2e1b7d4f60",
        "pass": 12,
        "partition_key": "eu",
        "payment_authorization": "captured",
    }
    assert observed(fields).fields == fields


def test_a_stored_record_is_read_whole_though_the_screen_now_refuses_it():
    stored = {"boundary": "runner_claim_started", "run": RUN, "observed_at": "2026-06-10T08:00:00.000000001Z"}
    event = RunnerShadowEvent.from_stored(stored | {"safe_summary": "DB_PASSWORD: hunter"})
    assert event.safe_summary == "DB_PASSWORD: hunter"
    assert event.model_copy(update={"safe_summary": ""}).model_dump() == RunnerShadowEvent(**stored).model_dump()
    assert event.run.run_id == "1"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("shop\u202egnp", "shop[U+202E]gnp"),
        ("a\u200b\u2066b\u200dc\U000e0041", "a[U+200B][U+2066]b[U+200D]c[U+E0041]"),
        ("\u0645\u06cc\u200c\u0631\u0648\u0645", None),
        ("\U0001f469\u200d\U0001f4bb", None),
    ],
    ids=ascii,
)
def test_invisible_characters_are_spelled_out_unless_a_script_needs_them(text, shown):
    assert spelled_out(validate_safe_ref(text)) == (shown or text)
