from pilot.jobs.models import Worker
from tests.durable.fakes import MARKER, UNSAFE


def test_the_workers_page_tells_the_lost_from_the_stopped_and_shows_no_address(signed_in, monkeypatch):
    monkeypatch.setenv("PILOT_CONNECTIONS", f'{{"jobs": {{"url": "{UNSAFE}", "token": "{MARKER}"}}}}')
    Worker.objects.create(name="gone", started_ns=1, seen_ns=2)
    Worker.objects.create(name="done", started_ns=1, seen_ns=2, stopped=True)
    text = signed_in("viewer").get("/workers/").text
    assert all(words in text for words in ("No worker is running", " lost<", " stopped<", "<code>jobs</code>"))
    assert MARKER not in text
