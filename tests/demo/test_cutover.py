from pilot.cutover.models import Decision, LastReadiness
from pilot.demo import cutover
from pilot.demo.users import create_demo_users
from tests.cutover.history import WHY


def test_the_three_automations_tell_their_stories_and_the_proposal_can_be_approved(api):
    cutover.fill(create_demo_users())
    assert {last.automation.ref: last.verdict for last in LastReadiness.objects.all()} == {
        "seller-payouts": "ready",
        "tax-invoices": "not_ready",
        "nightly-ledger-close": "insufficient_evidence",
    }
    assert api.ok("POST", f"decisions/{Decision.objects.get().pk}/approve/", WHY)["state"] == "approved"
