import os
import time

import pytest
from hypothesis import HealthCheck, settings

from pilot.access.models import User
from pilot.jobs.models import Job
from pilot.jobs.services import run_next
from tests.support.api import CommittingClient, LocalApi
from tests.support.browser import QUIET_FLAGS, Visitor, find_chromium
from tests.support.site import Site

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if "visitor" in item.fixturenames:
            item.add_marker(pytest.mark.browser)


@pytest.fixture
def api(db):
    """The API, in this process."""
    return LocalApi()


@pytest.fixture
def signed_in(db):
    """`signed_in(role, *projects)` is a test client for pages. Its user is named after the role."""

    def client_for(role="approver", *projects, name=None):
        user, _ = User.objects.update_or_create(username=name or role, defaults={"role": role, "projects": projects})
        client = CommittingClient()
        client.force_login(user)
        return client

    return client_for


@pytest.fixture
def finish_jobs(db):
    """Does the queued jobs, as a worker would. One that failed waits for its retry."""

    def finish():
        is_working = True
        while is_working:
            Job.objects.filter(failures=0, due_ns__gt=time.time_ns()).update(due_ns=time.time_ns())
            is_working = run_next()

    return finish


@pytest.fixture(scope="session")
def seeded_site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("seeded"))
    site.seed()
    yield site
    site.remove()


@pytest.fixture(scope="session")
def server(tmp_path_factory, seeded_site):
    """A running `pilot serve` that tests share, so each uses projects of its own."""
    site = Site(tmp_path_factory.mktemp("server"), seeded_site)
    yield site.start()
    site.remove()


@pytest.fixture
def site(tmp_path, seeded_site):
    """A migrated installation for this test alone, with a user and a token for each role. It is not started."""
    site = Site(tmp_path, seeded_site)
    yield site
    site.remove()


@pytest.fixture
def blank_site(tmp_path):
    """An installation that has never been used."""
    site = Site(tmp_path)
    yield site
    site.remove()


@pytest.fixture
def visitor():
    """Real Chromium. The test fails if a page's console complains; clear `visitor.complaints` where one is expected."""
    chromium = find_chromium()
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("browser tests need Chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    # For one test only: while Playwright is open, its event loop keeps Django's ORM and asyncio.run from this thread.
    with sync_playwright() as playwright:
        visitor = Visitor(playwright.chromium.launch(executable_path=chromium, args=QUIET_FLAGS))
        yield visitor
    assert visitor.complaints == []
