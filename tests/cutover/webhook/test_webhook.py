import hashlib
import hmac
import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.db.models import F

from pilot.core.errors import RefusedError
from pilot.core.times import DAY, SECOND
from pilot.cutover.models import WebhookOutbox
from pilot.cutover.readiness.services import refresh_all
from pilot.cutover.webhook import delivery
from pilot.cutover.webhook.options import WebhookOptions, webhook_options
from pilot.runs.models import Automation, Divergence
from tests.cutover.history import WHY, diverge, make_ready, propose, push, readiness
from tests.support.reports import ago, both, step
from tests.support.site import wait_for

SECRET = "a-shared-signing-secret"
PATH = "/hooks/only-the-team-knows-this"


class Receiver(HTTPServer):
    """Answers with `statuses` in turn, then 200. While `open` is clear, it does not answer at all."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.statuses, self.open = [], [], threading.Event()
        self.slow_headers = 0
        self.open.set()
        self.url = f"http://127.0.0.1:{self.server_port}{PATH}"

    def turn(self, *, wait=True, **options):
        """The message of one turn of the worker, if there is one. With `wait`, any pause is over first."""
        if wait:
            WebhookOutbox.objects.update(due_ns=0)
        before = len(self.requests)
        delivery.deliver_next(WebhookOptions(**{"webhook_url": self.url, "webhook_secret": SECRET, **options}))
        return json.loads(self.requests[-1][1]) if len(self.requests) > before else None


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.open.wait(30)
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        self.send_response(status)
        self.send_header(*(("Retry-After", "120") if status == 429 else ("Location", self.server.url)))
        with suppress(OSError):
            for _ in range(self.server.slow_headers):
                self.flush_headers()
                time.sleep(0.05)
                self.send_header("X-Padding", "more")
            self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.open.set()
        server.shutdown()


def types(message):
    return [event["type"] for event in message["events"]]


def test_all_the_news_comes_in_one_signed_message_and_only_once(api, receiver):
    make_ready(api)
    propose(api)
    diverge(api)
    push(api, "1", "a", workflow="other")
    push(api, "2", "b", workflow="other", rewrite=True)
    refresh_all()
    message = receiver.turn(webhook_link_base="https://pilot.example/")
    assert types(message) == [
        "decision.proposed",
        "version.awaiting_approval",
        "readiness.changed",
        "divergence.opened",
    ]
    assert "`shop / billing`: a new divergence, in `status: completed → failed` (1 run)." in message["text"]
    assert f"<https://pilot.example/decisions/{message['events'][0]['id']}/|Open>" in message["text"]
    [(headers, body)] = receiver.requests
    signed = headers["Pilot-Timestamp"].encode() + b"." + body
    assert headers["Pilot-Signature"] == "sha256=" + hmac.new(SECRET.encode(), signed, hashlib.sha256).hexdigest()
    assert receiver.turn() is None


def test_a_divergence_is_news_when_it_opens_and_when_it_comes_back(api, receiver):
    diverge(api, "first")
    assert types(receiver.turn()) == ["divergence.opened"]
    diverge(api, "second")
    assert receiver.turn() is None
    api.ok("POST", f"divergences/{Divergence.objects.get().pk}/fix/", WHY)
    diverge(api, "third")
    assert types(receiver.turn()) == ["divergence.reopened"]


def test_a_divergence_that_lost_all_its_runs_is_news_when_it_gets_another(api, receiver):
    diverge(api, "first")
    assert types(receiver.turn()) == ["divergence.opened"]
    api.send(both("first", attempt_count=2, observed_at=ago(seconds=0)))
    assert receiver.turn() is None
    diverge(api, "second")
    assert types(receiver.turn()) == ["divergence.opened"]


def test_readiness_is_news_when_its_verdict_differs_from_the_last_one_told(api, receiver):
    api.send(both())
    refresh_all()
    assert receiver.turn() is None
    make_ready(api)
    refresh_all()
    [event] = receiver.turn()["events"]
    assert (event["previous"], event["verdict"]) == ("insufficient_evidence", "ready")
    for hours in (100, 24):
        api.configure({"policy": {"min_soak_hours": hours}})
        refresh_all()
    assert receiver.turn() is None


def test_a_ready_that_is_over_before_the_turn_comes_is_not_announced(api, receiver):
    make_ready(api)
    refresh_all()
    diverge(api)
    assert types(receiver.turn()) == ["divergence.opened"]


def test_a_step_that_the_summary_of_rates_names_stays_text(api, receiver):
    worse = {"status": "failed", "steps": [step("<!channel>", "failed")]}
    api.send([side for number in range(30) for side in both(f"run-{number}", worse, steps=[step("<!channel>")])])
    api.configure({"comparison": "rates", "policy": {"max_failure_increase": 0.05}})
    refresh_all()
    message = receiver.turn()
    assert "<!channel>" in message["events"][0]["summary"]
    assert "<!channel>" not in message["text"]


def test_a_flood_waits_for_the_interval_and_becomes_one_short_message(api, receiver):
    diverge(api)
    receiver.turn()
    api.send([side for number in range(120) for side in both(f"run-{number}", {"fields": {f"key-{number}": 1}})])
    assert receiver.turn(wait=False) is None
    message = receiver.turn()
    assert (len(message["events"]), message["omitted"]) == (100, 20)
    assert message["text"].splitlines()[10:] == ["… and 110 more."]
    assert receiver.turn() is None


def test_a_users_text_can_neither_mention_nor_format_and_values_are_not_sent(api, receiver):
    steps = [{"step_id": "<!channel> `now` & then", "status": "ok"}]
    api.send(both(shadow={"steps": [*steps, *steps], "fields": {"total": "private-figure"}}, steps=steps))
    assert "`steps: &lt;!channel&gt; 'now' &amp; then`" in receiver.turn()["text"]
    assert b"private-figure" not in receiver.requests[0][1]


def test_a_sandbox_is_not_news(api, receiver):
    diverge(api)
    Automation.objects.update(is_sandbox=True)
    refresh_all()
    assert receiver.turn() is None


def test_a_failed_message_is_sent_again_unchanged_and_later_news_follows_it(api, receiver):
    diverge(api)
    receiver.statuses = [500, 307, 429]
    first = receiver.turn()
    api.send(both("other", {"attempt_count": 3}))
    assert [receiver.turn(), receiver.turn()] == [first, first]
    outbox = WebhookOutbox.objects.get()
    assert (outbox.failures, outbox.last_outcome, len(receiver.requests)) == (3, "429", 3)
    assert outbox.due_ns > time.time_ns() + 60 * SECOND
    assert receiver.turn() == first
    assert "attempt_count" in receiver.turn()["text"]


def test_a_failing_webhook_is_shown_to_reviewers_until_it_works_again(api, receiver, signed_in):
    diverge(api)
    receiver.statuses = [503]
    receiver.turn()
    assert b"most recently with <code>503</code>" in signed_in().get("/decisions/").content
    receiver.turn()
    assert b"webhook" not in signed_in().get("/decisions/").content


def test_a_message_that_fails_for_a_day_is_dropped(api, receiver):
    diverge(api)
    receiver.statuses = [500, 500]
    receiver.turn()
    WebhookOutbox.objects.update(written_ns=F("written_ns") - DAY)
    assert receiver.turn() is not None
    assert receiver.turn() is None


@pytest.mark.parametrize("status", [400, 403, 404, 410])
def test_a_message_that_is_refused_for_good_is_dropped_at_once_and_shown(api, receiver, signed_in, status):
    diverge(api)
    receiver.statuses = [status]
    refused = receiver.turn()
    api.send(both("other", {"attempt_count": 3}))
    later = receiver.turn()
    assert (later["id"] != refused["id"], "attempt_count" in later["text"], receiver.turn()) == (True, True, None)
    assert f"after <code>{status}</code>, so its news was not told" in signed_in().get("/workers/").content.decode()


def test_an_answer_that_trickles_in_past_the_limit_is_no_delivery(api, receiver, monkeypatch):
    monkeypatch.setattr(delivery, "_TIMEOUT_SECONDS", 0.3)
    diverge(api)
    receiver.slow_headers = 20
    receiver.turn()
    outbox = WebhookOutbox.objects.get()
    assert (outbox.last_outcome, outbox.delivered_ns, bool(outbox.body)) == ("timeout", None, True)


def test_of_two_workers_that_find_the_same_news_one_sends_it(api, receiver, monkeypatch):
    diverge(api)
    find_events = delivery.find_events

    def overtaken():
        news = find_events()
        monkeypatch.undo()
        receiver.turn(wait=False)
        return news

    monkeypatch.setattr(delivery, "find_events", overtaken)
    receiver.turn()
    assert len(receiver.requests) == 1


def test_a_wrong_address_is_refused_by_name_and_not_repeated(monkeypatch):
    monkeypatch.setenv("PILOT_WEBHOOK_URL", "hooks.example/only-the-team-knows-this")
    with pytest.raises(RefusedError, match=r"^PILOT_WEBHOOK_URL: must be an address") as refused:
        webhook_options()
    assert "only-the-team" not in str(refused.value)


def test_a_real_worker_retries_while_ingest_goes_on_and_keeps_the_address_secret(site, receiver):
    site.env |= {"PILOT_WEBHOOK_URL": receiver.url, "PILOT_WEBHOOK_SECRET": SECRET, "PILOT_DURABLE_ENABLED": "false"}
    site.env["PILOT_LOG_LEVEL"] = "debug"
    receiver.open.clear()
    receiver.statuses = [503]
    diverge(site.start())
    wait_for(lambda: receiver.requests)
    assert site.send(both("meanwhile"))["accepted"] == 2
    receiver.open.set()
    wait_for(lambda: len(receiver.requests) > 1)
    assert receiver.requests[0][1] == receiver.requests[1][1]
    assert "the webhook was not delivered" in site.log.read_text()
    assert site.places_holding(PATH) == site.places_holding(SECRET) == []


def test_a_change_of_readiness_says_what_to_do_next(api, receiver):
    make_ready(api)
    diverge(api)
    refresh_all()
    message, next_step = receiver.turn(), readiness(api)["next_step"]
    assert next_step.startswith("Mend the cause")
    assert [event["next_step"] for event in message["events"] if event["type"] == "readiness.changed"] == [next_step]
    assert f"Next: `{next_step}`" in message["text"]
