import pytest

from tests.support.site import Site


@pytest.fixture(scope="package")
def two_processes(tmp_path_factory, seeded_site):
    """A server whose requests share no lock but the database's."""
    site = Site(tmp_path_factory.mktemp("two-processes"), seeded_site)
    site.env["PILOT_WEB_PROCESSES"] = "2"
    yield site.start()
    site.remove()
