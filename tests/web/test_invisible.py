from tests.support.reports import both


def test_a_page_with_spelled_out_characters_declares_its_whole_length(api, signed_in):
    api.send([side for n in range(20) for side in both(f"run-\u202e{n}")])
    page = signed_in().get("/runs/")
    assert page.text.count("[U+202E]") >= 20
    assert int(page["Content-Length"]) == len(page.content)
