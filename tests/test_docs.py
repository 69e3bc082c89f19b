"""Every code block of the manual is run or compared, and the reference pages list all that the product has."""

import inspect
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import duckdb
import pytest

import qpfdb
from qpfdb.cli.arguments import build
from tests import sample_orders

ROOT = Path(__file__).resolve().parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
FLAG = re.compile(r"(?<![\w-])--[a-z]+(?:-[a-z]+)*(?![\w-])")

# The languages of the blocks that another test runs.
ELSEWHERE = {
    "plugins.md": {"python", "toml", "sh"},  # test_plugin_page.py installs them as a package.
    "queries.md": {"sh", "sql"},  # store/test_pages.py, which CI also runs on the older DuckDB.
    "cli.md": {"usage"},  # Compared with the parsers, below.
}
# How the blocks begin that pytest cannot run: .ci/run installs, and the benchmarks take half an hour.
NOT_RUN = {"README.md": "python3 -m venv .venv && ", "benchmarks.md": 'pip install -e ".[benchmark]"'}
# The files that a page speaks of as the reader's own.
FILES = {
    "input.md": {
        "orders.csv": "order,item\n1,tea\n1,jam\n",
        "exports/1.csv": "InvoiceNo,StockCode,Description,UnitPrice,Country\n1,A7,Tea,2.50,France\n",
        "till.csv": "2024-05-06,09:30,1,tea\n2024-05-06,09:30,1,jam\n",
        "receipts.csv": "receipt,item,date\n1,tea,2024-05-06\n1,jam,2024-05-06\n2,oats,2024-05-06\n"
        "1,figs,2024-05-07\n2,tea,2024-05-07\n1,tea,2024-05-08\n",
    }
}
SET_UP = {"cluster.md": "qpfdb demo shop.duckdb"}


def text_of(page):
    return PAGES[page].read_text("utf-8")


def blocks_to_run(page):
    return [
        (language, code)
        for language, code in BLOCK.findall(text_of(page))
        if language not in ELSEWHERE.get(page, ()) and not code.startswith(NOT_RUN.get(page, "\0"))
    ]


class Reader:
    """Follows a page from top to bottom, in an empty folder."""

    def __init__(self, cli, capsys, demo_store):
        self.cli, self.capsys, self.demo_store = cli, capsys, demo_store
        self.printed, self.variables, self.servers, self.port = "", {}, [], None

    def follow(self, language, code):
        if code.startswith("qpfdb: "):
            self.refusal(code)
        else:
            getattr(self, language or "sh")(code)

    def sh(self, code):
        for line in code.replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            {"qpfdb": self.qpfdb, "dask": self.dask}[program](*arguments)

    def qpfdb(self, *arguments):
        if arguments[0] == "demo" and self.demo_store.exists():
            shutil.copy(self.demo_store, arguments[1])
            return
        if "--scheduler" in arguments:
            arguments = self.on_own_port(arguments)
            assert arguments[arguments.index("--scheduler") + 1] == f"tcp://127.0.0.1:{self.port}"
        outcome = self.cli(*arguments)
        self.printed = outcome.out + outcome.err
        if arguments[0] == "demo":
            shutil.copy(arguments[1], self.demo_store)

    def dask(self, role, *arguments):
        """Starts the server on this machine alone, with a free port in place of Dask's usual one."""
        pytest.importorskip("distributed")
        assert arguments[arguments.index("--host") + 1] == "127.0.0.1"
        if role == "scheduler":
            with socket.create_server(("127.0.0.1", 0)) as probe:
                self.port = probe.getsockname()[1]
            arguments = (*arguments, "--port", str(self.port))
        command = [sys.executable, "-m", "dask", role, *self.on_own_port(arguments), "--dashboard-address=127.0.0.1:0"]
        self.servers.append(subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True))

    def on_own_port(self, arguments):
        return [argument.replace(":8786", f":{self.port}") for argument in arguments]

    def refusal(self, message):
        """The refused command is the first one that the message offers, less its options."""
        command = re.search(r"^ +qpfdb (.*?) --", message, re.M)[1]
        assert message in self.cli(*shlex.split(command), status=2).err

    def python(self, code):
        exec(code, self.variables)
        self.printed = self.capsys.readouterr().out

    def sql(self, code):
        with duckdb.connect("demo.duckdb", read_only=True) as connection:
            assert connection.execute(code).fetchall()

    def text(self, shown):
        assert shown in self.printed

    def csv(self, shown):
        assert sample_orders.PATH.read_text("utf-8").startswith(shown)


@pytest.fixture
def reader(cli, capsys, tmp_path_factory):
    """The demo runs once, and later pages get a copy of its store."""
    Path("examples").symlink_to(ROOT / "examples")
    following = Reader(cli, capsys, tmp_path_factory.getbasetemp() / "demo-of-the-manual.duckdb")
    yield following
    for server in following.servers:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_to_run(page)])
def test_examples_run_and_print_what_is_shown(reader, page):
    for name, content in FILES.get(page, {}).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content)
    reader.sh(SET_UP.get(page, ""))
    for language, code in blocks_to_run(page):
        reader.follow(language, code)


@pytest.mark.parametrize("page", PAGES)
def test_no_code_hides_outside_plain_fences(page):
    assert not re.search(r"```|~~~|<pre|\n\n(    |\t)", BLOCK.sub("code", text_of(page)))


def test_the_readme_installs_as_ci_does_and_its_export_is_current():
    unrun = [code for _, code in BLOCK.findall(text_of("README.md")) if code.startswith(NOT_RUN["README.md"])]
    assert [code.removeprefix(NOT_RUN["README.md"]) for code in unrun] == [
        ".venv/bin/pip install -q . && .venv/bin/qpfdb demo demo.duckdb\n",
        '.venv/bin/pip install -q -e ".[test]" && .venv/bin/pytest\n',
    ]
    assert sample_orders.PATH.read_text("utf-8") == sample_orders.export(), "Run `python -m tests.sample_orders`."


@pytest.fixture(scope="module")
def usages():
    """Each command's usage, from its parser."""
    return {name: " ".join(parser.format_usage().split()) for name, parser in build()[1].items()}


def test_the_synopsis_has_just_the_options_of_each_command(usages):
    synopsis = "".join(code for language, code in BLOCK.findall(text_of("cli.md")) if language == "usage")
    entries = dict(re.findall(r"^(?:qpfdb )?(\S+)(.*(?:\n .*)*)", synopsis, re.M))

    def expanded(name):
        return re.sub(r"[A-Z]+", lambda word: expanded(word[0]) if word[0] in entries else word[0], entries[name])

    assert {name for name in entries if not name.isupper()} == {*usages, "--version"}
    for name, usage in usages.items():
        assert set(FLAG.findall(expanded(name))) == set(FLAG.findall(usage)), name
        for flag, choices in re.findall(r"(--[a-z-]+) \{(.*?)\}", usage):
            assert f"{flag} {choices.replace(',', '|')}" in expanded(name)


def test_every_option_is_explained_and_none_is_made_up(usages):
    options = set(FLAG.findall(" ".join(usages.values()))) | {"--help"}
    pages = [text_of(page) for page in PAGES if page not in ("CHANGELOG.md", "benchmarks.md")]
    quoted = [
        code
        for text in pages
        for code in re.findall(r"`([^`]+)`", BLOCK.sub("", text))
        if code.startswith(("--", "qpfdb "))
    ]
    assert set(FLAG.findall(" ".join(quoted))) == options


def test_the_python_page_lists_every_class_and_method():
    rows = dict(re.findall(r"^\| `(\w+)`(.*)", text_of("python.md"), re.M))
    for name in qpfdb.__all__:
        if inspect.isclass(kind := getattr(qpfdb, name)):
            methods = {own for own, value in vars(kind).items() if inspect.isfunction(value) and own[0] != "_"}
            assert methods - {"for_terminal"} <= set(re.findall(r"`(\w+)`", rows.get(name, ""))), name
        assert re.search(rf"[`.]{name}`", text_of("python.md"))


def links_of(page):
    """The file and the anchor of each link within the project."""
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page))
    return [((PAGES[page].parent / (path or page)).resolve(), anchor) for path, anchor in links]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in links_of(page):
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_leads_to_every_page():
    assert set(PAGES.values()) - {target for target, _ in links_of("README.md")} == {PAGES["README.md"]}
