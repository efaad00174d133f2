import needs
import pytest


@pytest.fixture(scope="module")
def browser():
    program = needs.program("chromium")
    with needs.module("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def tab(browser):
    """A browser tab that fails its test on any console message, error, failed load or use of the network."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 900}, offline=True), []
    page.set_default_timeout(15_000)
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("requestfailed", lambda request: faults.append(request.url))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    yield page
    page.close()
    assert not faults
