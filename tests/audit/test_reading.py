from tests.support.reports import ago, both


def changes(api):
    api.send(both() + both(project="bank", automation="loans"))
    api.configure({"grace_seconds": 60}, project_id="shop")
    api.ok(
        "POST", "rules/", {"project_id": "bank", "kind": "ignore", "field": "steps", "reason": "Noise"}, role="admin"
    )


def test_the_log_filters_by_what_who_where_and_when(api):
    changes(api)

    def actions(**filters):
        return [row["action"] for row in api.rows("audit/", page_size=2, **filters)]

    assert actions() == [
        "rule.add",
        "token.create",
        "user.create",
        "automation.configure",
        "token.create",
        "user.create",
    ]
    assert actions(project_id="bank") == actions(action="rule") == actions(actor="admin-bot") == ["rule.add"]
    assert actions(automation_id="billing") == actions(action="automation.configure") == ["automation.configure"]
    assert actions(actor="local command", action="user") == ["user.create"] * 2
    assert actions(action="rul") == actions(until=ago(hours=1)) == actions(since=ago(hours=-1)) == []
    assert api.call("GET", "audit/?since=yesterday").status_code == 400


def test_someone_limited_to_projects_sees_only_their_entries(api):
    changes(api)
    token = api.token("viewer", "shop")
    assert [row["action"] for row in api.get("audit/", token=token)["results"]] == ["automation.configure"]
    assert api.call("GET", "audit/1/", token=token).status_code == 404
    assert api.call("GET", "audit/", role="reporter").status_code == 403


def test_the_page_spells_out_a_change(api, signed_in):
    changes(api)
    text = signed_in("viewer").get("/audit/", {"action": "automation"}).text
    assert "grace seconds</span> 900 → 60" in text
    assert "Noise" not in text
