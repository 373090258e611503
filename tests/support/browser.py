"""The system's Chromium, driven by Playwright."""

import os
import shutil

from tests.support.seed import PASSWORD

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
QUIET_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]


def find_chromium():
    return os.environ.get("PILOT_TEST_CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)


class Visitor:
    """Opens signed-in pages, each with cookies of its own, and collects what their consoles complain of."""

    def __init__(self, browser):
        self._browser = browser
        self.complaints = []

    def open(self, site, **options):
        """A blank page whose relative addresses are the site's. `options` are those of Playwright's `new_context`."""
        page = self._browser.new_context(base_url=site.url, **options).new_page()
        page.set_default_timeout(20_000)
        page.on(
            "console", lambda message: message.type in ("error", "warning") and self.complaints.append(message.text)
        )
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        return page

    def sign_in(self, site, name="approver", password=PASSWORD, **options):
        """A seeded site has one user for each role, under the role's name."""
        page = self.open(site, **options)
        page.goto("/login/")
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(lambda address: "/login/" not in address)
        return page
