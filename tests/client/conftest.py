import pytest

from pilot.client import Client
from tests.client.stand_in import nobody_listening, standing_in


@pytest.fixture(autouse=True)
def spool(tmp_path, monkeypatch):
    monkeypatch.setenv("PILOT_SPOOL", str(tmp_path / "spool"))
    return tmp_path / "spool"


@pytest.fixture
def no_spool(spool):
    """A file stands where the folder would be made, which stops root too."""
    spool.touch()


@pytest.fixture
def stand_in():
    with standing_in() as server:
        yield server


@pytest.fixture
def down_url():
    with nobody_listening() as url:
        yield url


@pytest.fixture
def pilot(stand_in):
    with Client(stand_in.url, "a-token", project_id="shop", exit_timeout=0) as client:
        yield client
