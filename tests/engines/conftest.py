import os

import pytest

from tests.engines.cases import CASES
from tests.engines.support import Connected

REAL = os.environ.get("PILOT_TEST_ENGINES", "").replace(",", " ").split()


@pytest.fixture(scope="session", params=REAL or list(CASES))
def running(request, tmp_path_factory):
    """An engine that has run the six nights: a real one if PILOT_TEST_ENGINES names it, or else its recorded replies."""
    case = CASES[request.param]
    if not (REAL or hasattr(case, "replayed")):
        pytest.skip("`make test-engines` tests this engine")
    with case.started(tmp_path_factory.mktemp(request.param)) if REAL else case.replayed() as url:
        yield case, url


@pytest.fixture
def engine(running, monkeypatch):
    case, url = running
    for name, value in case.ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    return Connected(case, url)
