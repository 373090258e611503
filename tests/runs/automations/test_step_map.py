"""Steps that the two sides name differently."""

import pytest
from django.template.loader import render_to_string
from playwright.sync_api import expect

from pilot.core.comparison.judge import Judge, Report
from pilot.core.comparison.pairs import endings_of
from pilot.core.settings import ComparisonSettings
from pilot.cutover.readiness.loosenings.settings import loosened_settings
from pilot.runs.ingest.selectors import judged_observations
from pilot.runs.models import Automation, Divergence, Run
from pilot.runs.search.pages.graph import run_graph_context
from tests.programme.test_config import apply
from tests.support.reports import both, step, unique
from tests.support.versions import chain, recorded
from tests.versions.test_pages import graph

MAP = {"step_map": {"Load": "load"}}


def sides(current, shadow, run="run-1", **keys):
    def steps(text):
        return [step(*word.split(":")) for word in text.split()]

    return both(run, {"steps": steps(shadow)}, steps=steps(current), **keys)


@pytest.mark.parametrize(
    ("step_map", "current", "shadow", "differing"),
    [
        ({"Load": "load"}, "load", "Load", []),
        ({"Load": "load"}, "load", "Load:failed", ["Load"]),
        ({"Load": "load"}, "a load", "a", ["Load"]),
        ({"Load": "load"}, "load", "Load load", ["load"]),
        ({"Load": "load"}, "load Load", "Load", ["load"]),
        ({"Load": "load"}, "load", "load", []),
        ({"a": "b", "b": "a"}, "a:failed b", "b:failed a", []),
        ({"a": "b", "b": "a"}, "a", "a", ["b", "a"]),
    ],
)
def test_a_pair_is_compared_as_one_step_and_hides_no_other(api, step_map, current, shadow, differing):
    api.send(sides(current, shadow))
    api.configure({"step_map": step_map})

    assert [found["key"] for found in api.run()["differences"]] == differing
    assert api.run()["verdict"] == ("mismatch" if differing else "match")


def test_rates_count_a_pair_as_one_step():
    current, shadow = (Report(side, 0, 0) for side in sides("load", "Load:failed"))

    assert endings_of(current, shadow, Judge(ComparisonSettings(**MAP)), None) == {"": 11, "Load": 12}


def test_a_reviewer_sees_the_map(api):
    api.send(both())
    api.configure(MAP)

    assert [one.text for one in loosened_settings(Automation.objects.get())] == [
        "step_map went from none to Load = load."
    ]


def test_a_map_is_one_to_one(api, signed_in):
    api.send(both())
    address = f"/automations/{Automation.objects.get().pk}/step-map/"

    assert signed_in().post(address, {"shadow": ["a", "b"], "current": ["c", "c"]}).status_code == 400
    assert Automation.objects.get().overrides == {}


def test_a_config_file_sets_it_as_a_loosening(api):
    changes = apply(api, '[projects.shop.automations.billing]\nstep_map = { "Load it" = "a.load" }')

    assert changes[-1] == ("billing", "step_map: none → Load it = a.load", True)
    assert apply(api, api.get("config/")["source"]) == []


def test_the_form_gives_back_any_id_as_it_was(api, signed_in):
    api.send(both())
    odd = {" a = b ": 'say "x"', "plain one": "é\\n"}
    api.configure({"step_map": odd})
    client, address = signed_in(), f"/automations/{Automation.objects.get().pk}/settings/"
    shown = client.get(address).context["inputs"]["step_map"]["value"]

    client.post(address, {"step_map": f"{shown}\r\n\r\nx=y"})

    assert Automation.objects.get().overrides == {"step_map": odd | {"x": "y"}}
    assert [client.post(address, {"step_map": text}).status_code for text in ("a", "a=b=c", "a=b\na=c")] == [400] * 3


@pytest.mark.parametrize(("drawn", "other", "side"), [("load", "Load", "shadow"), ("Load", "load", "current")])
def test_the_runs_page_and_its_graph_follow_the_map(api, signed_in, drawn, other, side):
    recorded(api, chain(drawn))
    api.send([row | {"workflow": "other"} if row["side"] == side else row for row in sides("load", "Load")])
    api.configure(MAP)
    run = Run.objects.get()

    assert "as <code>load</code>" in signed_in().get(f"/runs/{run.pk}/").text
    assert graph(render_to_string("runs/detail/graph.html", run_graph_context(run, judged_observations(run)))) == {
        drawn: ("good", ["current: ok", "shadow: ok", f"→ paired with {other}", "✓ same"])
    }


def test_proposals_go_by_endings_then_order_and_save_nothing(api, signed_in):
    api.send(sides("same a b c gone:skipped", "same Z X Y") + sides("same a b:failed c", "Z X Y:failed", "run-2"))

    page = signed_in("viewer").get(f"/automations/{Automation.objects.get().pk}/step-map/").context

    assert {row["shadow"]: row["current"] for row in page["rows"]} == {"Z": "a", "Y": "b", "X": "c"}
    assert (page["left_over"], Automation.objects.get().overrides) == (["gone"], {})


@pytest.mark.parametrize(("shadow", "is_offered"), [("a Load", True), ("a", False), ("a:failed Load", False)])
def test_only_a_divergence_of_lone_steps_leads_to_the_page(api, signed_in, shadow, is_offered):
    api.send(sides("a load", shadow))

    assert ("/step-map/" in signed_in().get(f"/divergences/{Divergence.objects.get().pk}/").text) is is_offered


def test_pairing_from_a_divergence_in_a_browser(server, visitor):
    project = unique()
    server.send(sides("list_shops load_shop", "ListShops LoadShop", project=project))
    page = visitor.sign_in(server)
    page.goto(f"/divergences/{server.one('divergences/', project_id=project)['id']}/")
    page.get_by_role("link", name="pair them").click()
    expect(page.locator("#preview")).to_contain_text("would change 1 verdict")
    page.get_by_label("step for LoadShop").select_option("")
    expect(page.locator("#preview")).to_contain_text("would change 0 verdicts")
    page.get_by_label("step for LoadShop").select_option("list_shops")
    expect(page.get_by_text("pairs two steps")).to_be_visible()
    page.get_by_label("step for LoadShop").select_option("load_shop")
    page.get_by_role("button", name="Save and judge again").click()
    expect(page.get_by_text("The step map is saved.")).to_be_visible()
    assert server.run(project_id=project)["verdict"] == "match"


def test_an_id_that_an_earlier_screen_let_in_is_not_proposed(api, signed_in, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("pilot.core.validation.values.screen_for_leaks", lambda text: text)
        api.send(sides("DE89370400440532013000 load:failed", "Pay Load:failed"))

    page = signed_in().get(f"/automations/{Automation.objects.get().pk}/step-map/")

    assert page.status_code == 200
    assert {row["shadow"]: row["current"] for row in page.context["rows"]} == {"Pay": None, "Load": "load"}
