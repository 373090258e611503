import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

FORM = "application/x-www-form-urlencoded"


def test_too_many_files_are_named_as_the_cause(signed_in):
    files = [SimpleUploadedFile(f"{n}.csv", b"run_id,status\n") for n in range(101)]
    answer = signed_in("operator").post("/import/", {"files": files})
    assert answer.status_code == 413 and "at most 100 files" in answer.text


@pytest.mark.parametrize(
    ("body", "content_type", "cause"),
    [
        ("a=1&" * 1001, FORM, "at most 1,000 values"),
        ("a=1", "multipart/form-data", "multipart form"),
        ("a=1", f"{FORM}; charset=latin-1", "UTF-8"),
    ],
    ids=["fields", "boundary", "charset"],
)
def test_a_form_that_cannot_be_read_is_not_blamed_on_the_host(client, db, body, content_type, cause):
    answer = client.generic("POST", "/login/", body, content_type)
    assert answer.status_code == 400 and cause in answer.text and "PILOT_ALLOWED_HOSTS" not in answer.text


def test_an_unknown_host_names_the_setting(client, db):
    assert "PILOT_ALLOWED_HOSTS" in client.get("/login/", headers={"Host": "other.test"}).text
