import pytest

from pilot.demo import programme
from pilot.demo.users import create_demo_users


@pytest.mark.django_db(transaction=True)
def test_the_programme_has_a_past_a_sampled_shadow_and_a_waived_outage(api):
    programme.fill(create_demo_users())
    rows = {row["automation_id"]: row for row in api.get("status/")["results"]}
    assert {name: (row["phase"], row["verdict"]) for name, row in rows.items() if row["phase"] != "not_started"} == {
        **dict.fromkeys(("daily-orders", "sessions-rollup", "currency-rates"), ("cut_over", "ready")),
        **dict.fromkeys(("clickstream", "search-index"), ("shadowing", "insufficient_evidence")),
        "ad-spend": ("cut_over", "not_ready"),
        "stock-snapshot": ("rolled_back", "insufficient_evidence"),
        "churn-scores": ("ready", "ready"),
    }
    sampled, waived = (
        api.get(f"automations/{rows[name]['id']}/readiness/") for name in ("clickstream", "search-index")
    )
    assert (sampled["compared"], waived["waived"]) == (30, 8)
    assert sampled["missing_shadow"] > 80
    assert sampled["unmet"] == waived["unmet"] == ["agreement"]
    assert api.one("sources/")["state"] == "behind"
    assert len({one["decided_at"][:10] for one in api.get("decisions/")["results"]}) == 6
