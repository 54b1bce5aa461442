import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture
def open_page():
    """A function that opens a file in Chromium. The page must make no network request and log no error."""
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    requests, errors = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS).new_page(
            offline=True
        )
        page.on("request", lambda request: requests.append(request.url))
        for event in ("pageerror", "dialog"):
            page.on(event, lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)

        def load_file(path):
            page.goto(path.as_uri())
            page.wait_for_selector(".js-plotly-plot .main-svg")
            return page

        yield load_file
    assert (len(requests), errors) == (1, [])
