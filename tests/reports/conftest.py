import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

# Generous, as other tests may be loading the machine; it is only waited out when a test fails.
PATIENCE_MS = 60_000


# Playwright keeps an event loop running, which would get in the way of tests elsewhere if it outlived its module.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def visit(browser):
    """Opens a file offline. The test fails if the page logs anything, throws, or asks for anything but a file."""
    contexts, problems = [], []

    def open_page(path, **options):
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("request", lambda request: request.url.startswith("file:") or problems.append(request.url))
        page.goto(path.as_uri())
        expect(page.locator(".chart:not(:has(.main-svg))")).to_have_count(0)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []
