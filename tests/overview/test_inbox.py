import re

from pilot.cutover.readiness.services import refresh_all
from pilot.sources.models import EngineSource
from tests.cutover.history import WHY, cut_over, diverge, make_ready, propose, push, readiness
from tests.support.reports import ago, both, observed


def waiting(browser):
    """The kinds of the items. The navigation must count as many."""
    page = browser.get("/inbox/")
    kinds = [item.kind for section in page.context["sections"] for item in section.items]
    assert re.findall(r'class="count">(\d+)', page.text) == [str(len(kinds))] * bool(kinds)
    return kinds


def hints(browser):
    return [(hint.kind, hint.subject) for hint in browser.get("/inbox/").context["hints"].items]


def test_an_approval_waits_only_for_those_who_may_give_it(api, signed_in):
    make_ready(api)
    propose(api)
    push(api, "1", "a", workflow="other")
    push(api, "2", "b", workflow="other", rewrite=True)
    assert waiting(signed_in("approver")) == ["approval", "rewrite"]
    assert waiting(signed_in("operator")) == []
    assert waiting(signed_in("approver", "bank", name="elsewhere")) == []
    assert waiting(signed_in("approver", name="operator-bot")) == []  # who proposed both


def test_a_divergence_is_new_then_gone_then_back_until_it_is_archived(api, signed_in):
    diverge(api)
    assert (waiting(signed_in()), waiting(signed_in("viewer", "bank"))) == (["new"], [])
    api.ok("POST", f"divergences/{api.one('divergences/')['id']}/fix/", WHY)
    assert waiting(signed_in()) == []
    diverge(api, "again")
    assert waiting(signed_in()) == ["came back"]
    api.configure({"archived": True})
    assert waiting(signed_in()) == []


def test_a_mismatch_after_a_cutover_comes_first_and_a_silent_old_side_is_no_trouble(api, signed_in):
    make_ready(api)
    cut_over(api)
    api.send(observed("shadow", "alone", observed_at=ago(seconds=0)))
    refresh_all()
    assert (waiting(signed_in()), hints(signed_in())) == ([], [])
    diverge(api)
    refresh_all()
    assert waiting(signed_in()) == ["cutover", "new"]
    assert readiness(api)["next_step"] in signed_in().get("/inbox/").text


def test_a_source_waits_while_it_is_behind(api, signed_in):
    api.send(both())
    source = EngineSource.objects.create(project_id=api.one("projects/")["id"], name="old", every_seconds=60)
    assert (waiting(signed_in()), waiting(signed_in("viewer", "bank"))) == (["behind"], [])
    EngineSource.objects.update(caught_up_ns=source.created_ns)
    assert waiting(signed_in()) == []


def test_sides_whose_run_ids_never_pair_get_a_hint_at_once(api, signed_in):
    api.send(observed("current", "cron-1", observed_at=None))
    assert hints(signed_in()) == []
    api.send(observed("shadow", "execution-1", observed_at=None))
    assert hints(signed_in()) == [("no pairs", "shop / billing")]
    api.send(both("shared"))
    assert hints(signed_in()) == []


def test_a_shadow_that_has_gone_silent_is_flagged_until_it_is_back(api, signed_in):
    api.send([*both("paired", observed_at=ago(days=3)), observed("current", "alone", observed_at=ago(days=1))])
    assert hints(signed_in()) == [("silent shadow", "shop / billing")]
    api.send(both("back"))
    assert hints(signed_in()) == []


def test_a_sampled_shadow_is_silent_only_once_chance_cannot_explain_it(api, signed_in):
    api.send([*both("paired", observed_at=ago(days=3)), *(observed("current", f"a{n}") for n in range(6))])
    api.configure({"sample_rate": 0.5})
    assert hints(signed_in()) == []
    api.send(observed("current", "seventh"))
    assert hints(signed_in()) == [("silent shadow", "shop / billing")]
