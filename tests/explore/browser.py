"""Opens a report in headless Chromium, and fails the test on a console error or a request."""

import pytest
from playwright.sync_api import sync_playwright

from tests.support.tools import need

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def chromium():
    program = need("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET)
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium):
    context = chromium.new_context(viewport={"width": 1400, "height": 900}, offline=True)
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    complaints = []

    def open_page(path, fragment=""):
        page, address = context.new_page(), path.as_uri()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("dialog", lambda dialog: (complaints.append("a dialog"), dialog.dismiss()))
        page.on("request", lambda request: request.url == address or complaints.append(request.url))
        page.goto(address + fragment)
        return page

    yield open_page
    context.close()
    assert complaints == []
