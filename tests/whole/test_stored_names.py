"""Whatever is stored opens, and shows as what it is: also text that a later screen refuses, or that cannot be seen."""

import html

from pilot.core import RunnerShadowBoundary, find_leak
from pilot.core.validation import leaks, values
from pilot.cutover.readiness.services import refresh_all
from pilot.cutover.webhook.events import find_events
from pilot.cutover.webhook.message import compose
from pilot.durable.adapters.posted import PostedAdapter
from pilot.durable.models import Execution
from pilot.runs.ingest.selectors import events_and_settings
from tests.whole.routes import readable
from tests.whole.world import World

REVERSING = "\u202e"


def everything_of(world, api, client):
    for route, addresses in readable(world):
        for address in addresses:
            answer = api.call("GET", address, role="admin") if route.is_api else client.get(address)
            assert answer.status_code in (200, 302, 303, 409), address  # a proposal has no evidence to download yet
            yield address, answer.getvalue().decode()


def test_what_an_earlier_screen_let_in_is_still_read(api, signed_in, monkeypatch):
    now_refused = "DE89370400440532013000"
    with monkeypatch.context() as earlier:
        earlier.setattr(leaks, "has_iban", lambda text: False)
        world = World(api, now_refused)
    for check in (values.checked_ref, values.checked_summary, values.checked_step_id):
        check.cache_clear()
    assert find_leak(world.project)

    refresh_all()
    assert any(now_refused in text for _, text in list(everything_of(world, api, signed_in("admin"))))
    [(events, _)] = events_and_settings([tuple(world.run.values())], list(RunnerShadowBoundary))
    assert {event.safe_summary for event in events} == {world.words("event")}
    run = Execution.objects.get().request.run
    assert PostedAdapter().load_run_snapshot(run).safe_summary == world.words("summary")


def test_a_name_that_reverses_text_is_spelled_out_and_still_works_in_forms(api, signed_in):
    world = World(api, f"shop{REVERSING}")
    refresh_all()
    pages = {address: text for address, text in everything_of(world, api, signed_in("admin")) if "<html" in text}
    assert [address for address, text in pages.items() if REVERSING in text] == []
    assert "shop[U+202E]-project" in pages["/"]
    assert f'value="{world.project} {world.automation}"' in html.unescape(pages["/rules/new/"])
    assert "shop[U+202E]-project" in compose(find_events())
    assert api.send(world.observations("later"))["accepted"] == 2
