from tests.support.reports import both


def test_the_api_names_a_missing_slash_and_does_not_redirect(api):
    answer = api.post("observations", both())
    assert answer.status_code == 404 and "ends with a slash" in answer.json()["errors"][0]["message"]
    assert "slash" not in api.post("nothing", both()).text


def test_a_page_still_gets_its_slash(signed_in):
    assert signed_in("viewer").get("/runs").headers["Location"] == "/runs/"
