import json

import pytest

from pilot.core.errors import RefusedError
from pilot.durable.options import durable_options
from tests.durable.fakes import MARKER


def test_json_and_single_variables_add_up_so_that_a_token_can_be_kept_apart(monkeypatch):
    monkeypatch.setenv("PILOT_CONNECTIONS", '{"jobs": {"url": "https://jobs.invalid/ports", "sandbox": true}}')
    monkeypatch.setenv("PILOT_CONNECTIONS__JOBS__TOKEN", MARKER)
    monkeypatch.setenv("PILOT_CONNECTIONS__OWN__ADAPTER", "mine.Adapter")
    settings = durable_options()
    jobs, own = settings.connections["jobs"], settings.connections["own"]
    assert (jobs.sandbox, jobs.token.get_secret_value(), own.sandbox) == (True, MARKER, False)
    assert MARKER not in repr(settings)


@pytest.mark.parametrize(
    ("connections", "variable"),
    [
        (f"not json {MARKER}", "PILOT_CONNECTIONS"),
        ({"posted": {"adapter": "a.B"}}, "PILOT_CONNECTIONS"),
        ({"jobs": {}}, "PILOT_CONNECTIONS__JOBS"),
        ({"jobs": {"url": "http://a.invalid", "adapter": "a.B"}}, "PILOT_CONNECTIONS__JOBS"),
        ({"jobs": {"url": f"file:///{MARKER}"}}, "PILOT_CONNECTIONS__JOBS"),
        ({"jobs": {"url": f"http://user:{MARKER}@a.invalid"}}, "PILOT_CONNECTIONS__JOBS"),
        ({"jobs": {"url": f"http://a.invalid:{MARKER}"}}, "PILOT_CONNECTIONS__JOBS"),
        ({"jobs": {"url": "http://a.invalid", "token": f"{MARKER}\n"}}, "PILOT_CONNECTIONS__JOBS"),
        ({"jobs": {"url": "http://a.invalid", "sandbox": MARKER}}, "PILOT_CONNECTIONS__JOBS__SANDBOX"),
        ({"jobs": {"url": "http://a.invalid", "sandbocks": True}}, "PILOT_CONNECTIONS__JOBS__SANDBOCKS"),
    ],
)
def test_a_wrong_connection_is_refused_by_name_and_not_repeated(monkeypatch, connections, variable):
    monkeypatch.setenv("PILOT_CONNECTIONS", connections if isinstance(connections, str) else json.dumps(connections))
    with pytest.raises(RefusedError) as raised:
        durable_options()
    assert raised.value.field == variable
    assert MARKER not in str(raised.value)
