"""The pages about the store say what it does."""

import re
import shlex

import duckdb

from .schema_page import PAGE, page


def test_the_schema_page_is_current():
    assert PAGE.read_text("utf-8") == page(), "Run `python -m tests.store.schema_page`."


def test_each_query_finds_rows_in_the_demo_store(launch):
    text = PAGE.with_name("queries.md").read_text("utf-8")
    for line in "".join(re.findall(r"(?s)```sh\n(.*?)```", text)).replace("\\\n", "").splitlines():
        launch(*shlex.split(line)[1:]).succeeds()
    queries = re.findall(r"(?s)```sql\n(.*?)```", text)
    with duckdb.connect("demo.duckdb", read_only=True) as connection:
        assert [query for query in queries if not connection.execute(query).fetchall()] == [] != queries
