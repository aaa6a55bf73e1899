"""The live view in a real Chromium, for tests and benchmarks."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    """A headless browser."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[*FLAGS, "--disable-lcd-text"])
        yield browser
        browser.close()


@contextmanager
def tab(browser, **options):
    """A page in a fresh profile. `page.errors` collects whatever reaches its console as an error."""
    with browser.new_context(**{"viewport": {"width": 1366, "height": 860}} | options) as context:
        page = context.new_page()
        page.errors = []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(error.stack))
        yield page


def wait_for_state(page, state):
    """Such as "live", "paused" or "stopped"."""
    expect(page.locator("body")).to_have_attribute("data-state", state)
