"""The system's Chromium, driven by Playwright."""

import shutil
from contextlib import ExitStack

import pytest

from tests.support.servers import skip_or_fail

XSS_PAYLOAD = "<script>alert(1)</script>"
PHONE_OPTIONS = {"viewport": {"width": 320, "height": 640}}
WCAG_22_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]


def assert_accessible(page):
    """Assert that `page` passes axe at WCAG 2.2 AA and has no horizontal overflow."""
    from axe_playwright_python.sync_playwright import Axe

    page.wait_for_load_state()
    options = {"runOnly": WCAG_22_AA, "resultTypes": ["violations"], "preload": False}
    results = Axe().run(page, options=options)
    assert not results.violations_count, f"{page.url}\n{results.generate_report()}"
    width_margin = page.evaluate("window.innerWidth - document.documentElement.scrollWidth")
    assert width_margin >= 0, f"{page.url} is {-width_margin} px wider than the window."


def find_chromium():
    executable_path = shutil.which("chromium") or shutil.which("chromium-browser")
    return executable_path or skip_or_fail("Needs Chromium on the PATH: apt-get install chromium.")


@pytest.fixture(scope="module")
def browser():
    # Module scope, because Django's ORM raises an error while Playwright's event loop runs.
    from playwright.sync_api import expect, sync_playwright

    # The headless shell renders no browser UI, and uses a third of the CPU time.
    executable_path = shutil.which("chromium-headless-shell") or find_chromium()
    expect.set_options(timeout=45_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path)


@pytest.fixture
def open_page(browser):
    """A function `(installation, role)` that returns a page signed in as that demo user.

    The test fails on any script error, blocked resource or dialog in the page.
    """
    errors = []

    def record_console_error(message):
        if message.type == "error":
            errors.append(message.text)

    def open_tab(installation, role=None, **options):
        context = browser.new_context(base_url=installation.url, **options)
        contexts.callback(context.close)
        context.set_default_timeout(45_000)
        page = context.new_page()
        page.on("console", record_console_error)
        page.on("pageerror", errors.append)
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        if role:
            page.goto("/")
            page.get_by_label("Username").fill(installation.credentials[role]["username"])
            page.get_by_label("Password").fill(installation.credentials[role]["password"])
            page.get_by_role("button", name="Sign in").click()
            page.get_by_role("heading", name="Your courses").wait_for()
        return page

    with ExitStack() as contexts:
        yield open_tab
    assert errors == []
