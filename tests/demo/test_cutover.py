import pytest

from pilot.cutover.models import Decision, LastReadiness
from pilot.demo import cutover
from pilot.demo.users import create_demo_users
from tests.cutover.history import WHY


@pytest.mark.django_db(transaction=True)  # so that recording a version does its job at once, as in the demo
def test_the_five_automations_tell_their_stories_and_the_proposal_can_be_approved(api):
    cutover.fill(create_demo_users())
    assert {last.automation.ref: (last.automation.stage, last.verdict) for last in LastReadiness.objects.all()} == {
        "seller-payouts": ("shadow", "ready"),
        "tax-invoices": ("shadow", "not_ready"),
        "nightly-ledger-close": ("shadow", "insufficient_evidence"),
        "card-refunds": ("cut_over", "ready"),
        "fix-bugs": ("shadow", "not_ready"),
    }
    agent = api.one("automations/", automation_id="fix-bugs")["id"]
    assert "“test” accounts for it" in api.get(f"automations/{agent}/rates/")["finding"]
    assert LastReadiness.objects.get(automation__ref="nightly-ledger-close").next_step.startswith("Backfill")
    [tag] = api.one("divergences/", automation_id="tax-invoices")["explained_by"]
    assert (tag["key"], tag["value"]) == ("country", "ch")
    assert api.one("imports/")["accepted"] == 9
    approved = api.ok("POST", f"decisions/{Decision.objects.get(state='proposed').pk}/approve/", WHY)
    assert (approved["state"], approved["evidence"]["readiness"]["reruns"]) == ("approved", 1)
