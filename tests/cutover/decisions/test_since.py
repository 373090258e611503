"""A decision's page shows the figures at the time, and what has happened since."""

from tests.cutover.history import WHY, cut_over, decision, diverge, make_ready, propose


def test_an_approved_decision_stays_green_only_while_nothing_is_wrong(api, signed_in):
    make_ready(api)
    address, reader = f"/decisions/{cut_over(api)['id']}/", signed_in("viewer")
    assert 'class="verdict good"' in reader.get(address).text
    diverge(api)
    page = reader.get(address).text
    assert 'class="verdict idle"' in page and "1 divergence is open, with runs since the cutover" in page
    api.ok("POST", "decisions/", decision("roll_back", reason="the totals were wrong"))
    page = reader.get(address).text
    assert 'class="verdict idle"' in page and "Rolled back" in page and "the totals were wrong" in page


def test_a_declined_decision_keeps_its_figures_but_is_no_evidence(api, signed_in):
    make_ready(api)
    route = propose(api)
    api.ok("POST", f"{route}decline/", WHY)
    diverge(api)
    declined = api.get(route)
    assert (declined["readiness"]["compared"], declined["evidence"], declined["evidence_sha256"]) == (12, None, None)
    assert api.call("GET", f"{route}evidence.json").status_code == 409
    assert "0 mismatches in 12 runs" in signed_in("viewer").get(f"/{route}").text
