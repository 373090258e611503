"""What a reviewer is told of rules and fixes, before and after."""

from tests.cutover.history import WHY, make_ready
from tests.support.reports import ago, both, step

RULE = {"project_id": "shop", "kind": "ignore", "field": "fields"}


def test_the_preview_points_out_a_key_that_no_run_has(api):
    api.send(both(fields={"load_ms": 1}, steps=[step("load")]))
    for field, key, is_unknown in (("fields", "load_*", True), ("fields", "load_ms", False), ("steps", "load", False)):
        assert api.ok("POST", "rules/preview/", RULE | {"field": field, "key": key})["key_is_unknown"] is is_unknown


def test_the_preview_warns_that_a_fixed_divergence_would_open_under_a_new_cause(api):
    api.send(both(shadow={"fields": {"a": 1, "b": 1}}))
    assert api.ok("POST", "rules/preview/", RULE | {"key": "a"})["would_unfix"] == 0
    api.ok("POST", f"divergences/{api.one('divergences/')['id']}/fix/", WHY)
    assert api.ok("POST", "rules/preview/", RULE | {"key": "a"})["would_unfix"] == 1


def test_a_rule_holds_no_value_of_a_secret(api):
    api.send(both())
    rule = RULE | WHY | {"kind": "equivalent", "key": "password", "pairs": [["hunter", "gatherer"]]}
    assert api.post("rules/", rule).json()["errors"][0]["rule"] == "secret_assignment"


def test_the_link_of_untried_fixes_lists_no_tried_one(api, signed_in):
    pk = make_ready(api)
    api.send(both("a", {"fields": {"total": 2}}, fields={"total": 1}) + both("b", {"fields": {}}, fields={"rare": 1}))
    for divergence in api.rows("divergences/"):
        api.ok("POST", f"divergences/{divergence['id']}/fix/", WHY)
    api.send(both("later", fields={"total": 1}, observed_at=ago(seconds=0)))
    client = signed_in()
    address = client.get(f"/automations/{pk}/readiness/").context["links"]["untried"].address
    assert [cause for _, cause in client.get(address).context["rows"]] == ["field rare"]


def test_an_automations_audit_has_its_projects_changes_in_their_authors_words(api, signed_in):
    api.send(both() + both(automation="neighbour") + both(project="other", automation="x"))
    for scope in ({"automation_id": "neighbour"}, {"project_id": "other"}):
        api.ok("POST", "rules/", RULE | WHY | scope)
    rule = api.ok("POST", "rules/", RULE | WHY)
    api.ok("DELETE", f"rules/{rule['id']}/", {"reason": "no longer noise"})
    api.configure({"policy": {"min_coverage": 0.999}}, automation_id="billing")
    assert [(row["action"], row["details"].get("reason")) for row in api.rows("audit/", automation_id="billing")] == [
        ("automation.configure", None),
        ("rule.delete", "no longer noise"),
        ("rule.add", WHY["reason"]),
    ]
    assert "99% → 99.9%" in signed_in().get("/audit/").text
