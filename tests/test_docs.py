import re
import shlex
from pathlib import Path

import pytest

import qpfdb
from qpfdb.cli.arguments import build

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These have tests of their own, which give their examples what they need.
ELSEWHERE = {"plugins.md", "queries.md", "schema.md", "bi.md", "store.md"}
BLOCK = re.compile(r"^```(sh|python|sql|text)\n(.*?)^```", re.M | re.S)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.name not in ELSEWHERE and BLOCK.search(page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_examples_run_and_print_what_is_shown(cli, page):
    cli("demo", "demo.duckdb")
    printed, names = "", {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "sh":
            for line in code.splitlines():
                program, *arguments = shlex.split(line)
                assert program == "qpfdb"
                printed = cli(*arguments).out
        elif language == "text":
            assert code in printed
        elif language == "python":
            exec(code, names)
        else:
            with qpfdb.connect("demo.duckdb", read_only=True) as repo:
                assert len(repo.sql(code))


def test_every_command_and_option_is_documented():
    manual = (ROOT / "docs/cli.md").read_text("utf-8")
    for name, parser in build()[1].items():
        assert f"qpfdb {name}" in manual
        assert set(re.findall(r"--[a-z-]+", parser.format_usage())) <= set(re.findall(r"--[a-z-]+", manual))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
