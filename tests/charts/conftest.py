import json
import os
import re
import shutil
from datetime import datetime, timedelta
from random import Random

import pyarrow as pa
import pytest

import qpfdb

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 900}},
    "phone": {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True},
}
# Products bought together, the share of orders that hold them, and the days of the year on which they are.
HABITS = [
    (["bread"], 0.5, range(365)),
    (["milk"], 0.4, range(365)),
    (["gin", "tonic"], 0.05, range(365)),
    (["ice"], 0.3, range(147, 238)),
    (["ice"], 0.01, range(365)),
    (["soap"], 0.2, range(280)),
    (["tea"], 0.5, range(357, 364)),
    (["teapot"], 0.002, range(365)),
]
NAMES = {"bread": "White Bread", "milk": "Milk", "gin": "Gin", "tonic": "Tonic For Gin", "teapot": "Pot 'n' $Lid"}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    with qpfdb.connect(tmp_path_factory.mktemp("reports") / "my shop.duckdb") as opened:
        yield opened


@pytest.fixture(scope="module")
def shop(repository):
    """52 weeks from Monday 5 January 2026, and 10 orders more. The last whole week is the busiest."""
    chance, lines, order = Random(3).random, [], 0
    for day in range(365):
        for _ in range(60 if 357 <= day < 364 else 10):
            order, sold = order + 1, datetime(2026, 1, 5, 9) + timedelta(days=day)
            bought = {item for items, share, days in HABITS if day in days and chance() < share for item in items}
            town = "York" if order % 3 else "Bath"
            lines += [(order, item, NAMES.get(item), sold, 2.5, town) for item in sorted(bought) or ["bag"]]
    table = pa.table(list(zip(*lines, strict=True)), names=["order", "item", "name", "sold", "price", "town"])
    columns = {"transaction": "order", "item": "item", "time": "sold", "item_name": "name", "price": "price"}
    return repository.load(table, "shop", attribute="town", **columns)


@pytest.fixture(scope="module")
def year(shop):
    return shop.mine(run="year", min_support=20)


@pytest.fixture(scope="module")
def weekly(repository, shop):
    windows = {"window": "sliding", "window_size": "7d", "pane_size": "7d"}
    shop.stream(run="weekly", min_support="5%", max_period="1d", min_ratio=0, **windows)
    return repository.run("weekly")


@pytest.fixture
def read(tmp_path):
    """Writes a run's report, and gives the data for its script, with its static text as `text`."""

    def contents(run, **options):
        run.report(tmp_path / "report.html", **options)
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        text, data = re.search(r'<body>(.*?)<script [^>]*id="data">(.*?)</script>', page, re.DOTALL).groups()
        return json.loads(data) | {"text": " ".join(re.sub("<[^>]*>", " ", text).split()).replace("&#39;", "'")}

    return contents


@pytest.fixture(scope="module")
def browser():
    missing = pytest.fail if os.environ.get("CI") else pytest.skip
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("playwright is not installed")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or missing("chromium is not on PATH")
    with sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        yield launched
        launched.close()


@pytest.fixture
def screen():
    """Tests for both widths override this."""
    return "desktop"


@pytest.fixture
def visit(browser, screen, tmp_path):
    """Opens a run's report. The test fails if the page logs anything, opens a dialog or makes a request."""
    context = browser.new_context(offline=True, **SCREENS[screen])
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
