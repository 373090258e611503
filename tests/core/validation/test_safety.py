import pytest

from pilot.core import (
    ShadowComparison,
    UnsafeMetadataError,
    find_leak,
    validate_safe_ref,
    validate_safe_summary,
    validate_step_id,
)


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
    ],
    "email_address": ["name@example.test", "ask first.last+tag@mail.example.test today", "a@163.com", "a%40b.test"],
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
    ],
)
def test_the_leak_screen_lets_ordinary_words_through(text):
    assert find_leak(text) is None


@pytest.mark.parametrize(
    ("name", "value", "rule"),
    [
        ("DB_PASSWORD", "hunter2", "secret_assignment"),
        ("stripe.apiKey", "8f3a9c2e1b7d4f60", "secret_assignment"),
        ("password", "rotated", None),
        ("api_key_hash", "8f3a9c2e1b7d4f60", None),
        ("page_token", "8f3a9c2e1b7d4f60", None),
    ],
)
def test_a_field_is_screened_together_with_its_key(name, value, rule):
    run = {"project_id": "shop", "automation_id": "billing", "run_id": "1"}
    assert rule_broken(lambda text: ShadowComparison(run=run, fields={name: text}), value) == rule
