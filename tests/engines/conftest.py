import os
import time
from types import SimpleNamespace

import pytest

from pilot.engines.registry import ENGINES
from tests.engines.cases import CASES
from tests.engines.made_up import made_up_engine
from tests.engines.support import Connected

REAL = os.environ.get("PILOT_TEST_ENGINES", "").replace(",", " ").split()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`test_ENGINE.py` is for that engine's cases alone."""

    def is_for_another(item):
        case = CASES.get(getattr(item, "callspec", None) and item.callspec.params.get("running"))
        engine = item.path.stem.removeprefix("test_")
        return case and engine in CASES and engine != case.SOURCE["engine"]

    items[:] = [item for item in items if not is_for_another(item)]
    for item in items:
        if "running" in item.fixturenames:
            item.add_marker(pytest.mark.real)


@pytest.fixture(scope="session", params=REAL or list(CASES))
def running(request, tmp_path_factory):
    """An engine that has run the six nights: a real one if PILOT_TEST_ENGINES names it, else its recorded replies."""
    case = CASES[request.param]
    if not (REAL or hasattr(case, "replayed")):
        pytest.skip("`make test-engines` tests this engine")
    with case.started(tmp_path_factory.mktemp(request.param)) if REAL else case.replayed() as url:
        yield case, url


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    for case in CASES.values():
        for name, value in case.ENVIRONMENT.items():
            monkeypatch.setenv(name, value)


@pytest.fixture
def engine(running):
    return Connected(*running)


@pytest.fixture
def pauses(monkeypatch):
    """Those between a call's tries, which take no time."""
    taken = []
    monkeypatch.setattr("pilot.outgoing.calls.time", SimpleNamespace(sleep=taken.append, monotonic=time.monotonic))
    return taken


@pytest.fixture
def made_up(monkeypatch):
    monkeypatch.setitem(ENGINES, "made_up", made_up_engine())
    return ENGINES["made_up"]
