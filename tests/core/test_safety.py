import pytest

from pilot.core import UnsafeMetadataError, find_leak, validate_safe_ref, validate_safe_summary, validate_step_id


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
    "url": ["s3://bucket/key", "see HTTPS://example.test", "www.example.test", "https%3A%2F%2Fexample.test"],
    "absolute_path": [
        "/etc/passwd",
        "at /var/log/app.log:3",
        "~/notes",
        "D:\\work",
        "\\\\files\\share",
        "cwd=/srv/app",
    ],
    "email_address": ["name@example.test", "ask first.last+tag@mail.example.test today"],
    "private_key": ["-----BEGIN OPENSSH " + "PRIVATE KEY-----"],
    "credential": [
        "AK" + "IA" + "ABCDEFGHIJKLMNOP",
        "xo" + "xb-1234567890-abcdefghij",
        "gl" + "pat-" + "a1B2" * 5,
        "pilot_" + "0" * 12 + "_" + "a" * 43,
        "Bearer " + "a1B2" * 6,
    ],
    "secret_assignment": ["DB_PASSWORD=hunter2", "api_key = 12", '{"token": "abc"}', "password: hunter2"],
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
    ],
)
def test_the_leak_screen_lets_ordinary_words_through(text):
    assert find_leak(text) is None
