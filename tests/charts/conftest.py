import shutil

import pytest

import qpfdb


@pytest.fixture(scope="module")
def repository():
    with qpfdb.connect() as opened:
        yield opened


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        yield launched
        launched.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a run's report. The test fails if the page logs anything, opens a dialog or makes a request."""
    context = browser.new_context(offline=True, viewport={"width": 1240, "height": 900})
    context.set_default_timeout(15_000)
    page, path, faults = context.new_page(), tmp_path / "report.html", []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def opened(run, **options):
        run.report(path, **options)
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield opened
    context.close()
    assert faults == []
