from pilot.core.records import RunnerShadowEvent
from tests.support.reports import ago, passed


def test_the_two_sides_runners_are_examined_and_shown_apart(api, signed_in):
    shadow = {"side": "shadow", "claim_id": "claim-2"}
    api.send(
        [passed("claimed"), passed("reported"), passed("claimed", **shadow), passed("reported", **shadow)], "events/"
    )
    assert (api.run()["anomalies"], api.rows("runs/", flag="anomaly")) == ([], [])
    assert [event["side"] for event in api.run()["events"]] == ["current", "current", "shadow", "shadow"]

    api.send(passed("claimed", side="shadow", claim_id="claim-3"), "events/")
    run = api.run()
    assert [(anomaly["kind"], anomaly["side"]) for anomaly in run["anomalies"]] == [("double_claim", "shadow")]
    page = signed_in().get(f"/runs/{run['id']}/").content.decode()
    current_part, shadow_part = page.split("The current runner's")[1].split("The shadow runner's")
    assert ("double claim" in current_part, "double claim" in shadow_part) == (False, True)
    assert "of the shadow side" in page


def test_one_sides_report_does_not_end_the_others_claim(api):
    long_ago = {"observed_at": ago(days=3)}
    api.send([passed("claimed", side="shadow", **long_ago), passed("claimed"), passed("reported")], "events/")
    assert [(anomaly["kind"], anomaly["side"]) for anomaly in api.run()["anomalies"]] == [("stalled", "shadow")]
    assert len(api.rows("runs/", flag="anomaly")) == 1


def test_naming_the_default_side_changes_neither_an_events_digest_nor_what_an_adapter_is_sent(api):
    event = passed("claimed")
    answer = api.ok("POST", "events/", [event, *(event | {"side": side} for side in ("current", "", None))])
    assert (answer["accepted"], answer["duplicates"]) == (1, 3)
    assert "side" not in RunnerShadowEvent(**event, side="current").model_dump()
