"""How long reports take to write and to open, and their size. It needs playwright, and chromium on PATH."""

import shutil
import time
from functools import partial

from playwright.sync_api import sync_playwright

import qpfdb
from benchmarks import common
from benchmarks.common import best, table

COLUMNS = {"item": "StockCode", "item_name": "Description", "price": "UnitPrice", "attribute": "Country"}
WEEKLY = {"window": "sliding", "window_size": "28d", "pane_size": "7d", "max_period": "2d", "min_ratio": 0}
MOST_SECONDS, MOST_MEGABYTES = 2, 15


def runs(store):
    """Each run's name and how many patterns it has."""
    with qpfdb.connect(store) as repo:
        retail = repo.load(common.DATA / "online-retail", **COLUMNS)
        retail.mine(run="online-retail 1%", min_support="1%")
        retail.mine(run="online-retail by country", min_support="2%", min_count=5, max_length=3, by="Country")
        retail.stream(run="online-retail weekly", min_support="2%", max_length=2, **WEEKLY)
        repo.load(common.DATA / "mushroom.dat").mine(run="mushroom 7%", min_support="7%")
        return {run.name: run.snapshot().patterns for run in repo.runs()}


def opening(browser, path):
    """Seconds until the findings and tables are drawn in a new tab, and then for the charts at the page's foot."""
    page = browser.new_page(offline=True)
    start = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-ready]")
    opened = time.perf_counter()
    page.locator("#spread").scroll_into_view_if_needed()
    page.wait_for_selector("body[data-charts]")
    drawn = time.perf_counter()
    page.close()
    return opened - start, drawn - opened


def reports():
    with common.folder() as folder, sync_playwright() as driver:
        store, path = folder / "store.duckdb", folder / "report.html"
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        for name, patterns in runs(store).items():
            written = best(partial(common.command, "report", store, "--run", name, "--output", path), rounds=3)
            opened, charts = map(min, zip(*(opening(browser, path) for _ in range(3)), strict=True))
            size = path.stat().st_size / 1e6
            met = "yes" if opened < MOST_SECONDS and size < MOST_MEGABYTES else "NO"
            yield [name, patterns, f"{written:.2f}", f"{size:.1f}", f"{opened:.2f}", f"{charts:.2f}", met]


def main():
    limits = f"Opens in {MOST_SECONDS} s, under {MOST_MEGABYTES} MB"
    table("Reports", ["Run", "Patterns", "`qpfdb report`, s", "MB", "Open, s", "Charts, s", limits], reports())
