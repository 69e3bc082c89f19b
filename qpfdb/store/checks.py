"""Verifying a store's tables against each other."""

from __future__ import annotations

from qpfdb.store import tables as t
from qpfdb.store.schema import view_names
from qpfdb.store.session import Session
from qpfdb.store.sources import UNKNOWN

# Each query lists the datasets or runs that have the fault.
_DATASET_FAULTS = {
    "its tids are not 1 to its number of transactions": f"""
        SELECT dataset_id FROM {t.datasets} d FULL JOIN (
            SELECT dataset_id, count(*) AS n, count(DISTINCT tid) AS tids, min(tid) AS low, max(tid) AS high
            FROM {t.transactions} GROUP BY ALL) USING (dataset_id)
        WHERE d.transactions IS DISTINCT FROM coalesce(n, 0) OR tids <> n OR low <> 1 OR high <> n""",
    "its item ids and names do not match one to one": f"""
        SELECT dataset_id FROM {t.datasets} d FULL JOIN (
            SELECT dataset_id, count(*) AS n, count(DISTINCT item) AS names, count(DISTINCT item_id) AS ids,
                min(item_id) AS low, max(item_id) AS high
            FROM {t.items} GROUP BY ALL) USING (dataset_id)
        WHERE d.items IS DISTINCT FROM coalesce(n, 0) OR names <> n OR ids <> n OR low <> 0 OR high <> n - 1""",
    "a transaction's size or time is wrong": f"""
        SELECT dataset_id FROM (
            SELECT *, lag(instant) OVER (PARTITION BY dataset_id ORDER BY tid) AS before
            FROM (
                SELECT dataset_id, tid, moment - 1000000 * coalesce(utc_offset, first_offset, 0)::BIGINT AS instant,
                    size IS DISTINCT FROM len(item_ids) AS missized
                FROM {t.transactions} LEFT JOIN {t.datasets} USING (dataset_id)))
        WHERE missized OR instant < before""",
    "its first or last offset is not that of its transactions": f"""
        SELECT dataset_id FROM {t.datasets} JOIN (
            SELECT dataset_id, arg_min(utc_offset, tid) AS opening, arg_max(utc_offset, tid) AS closing
            FROM {t.transactions} GROUP BY ALL) USING (dataset_id)
        WHERE first_offset IS DISTINCT FROM opening OR last_offset IS DISTINCT FROM closing""",
    "its tidlists and its transactions disagree": f"""
        SELECT dataset_id FROM (
            SELECT dataset_id, item_id, count(*) AS n, sum(hash(tid)) AS code
            FROM (SELECT dataset_id, tid, unnest(item_ids) AS item_id FROM {t.transactions}) GROUP BY ALL
        ) a FULL JOIN (
            SELECT dataset_id, item_id, count(*) AS n, sum(hash(tid)) AS code
            FROM (SELECT dataset_id, item_id, unnest(tids) AS tid FROM {t.tidlists}) GROUP BY ALL
        ) b USING (dataset_id, item_id)
        WHERE a.n IS DISTINCT FROM b.n OR a.code IS DISTINCT FROM b.code
        UNION SELECT dataset_id FROM {t.tidlists}
        WHERE support <> len(tids) OR tids <> list_sort(tids) OR tids[1] < first_tid OR tids[-1] > last_tid""",
    "its record of what was read from a file is incomplete": f"""
        SELECT dataset_id FROM (
            SELECT dataset_id, source_id, count(*) AS n, max(position) AS high FROM {t.marks} GROUP BY ALL
        ) LEFT JOIN {t.sources} USING (dataset_id, source_id)
        WHERE transactions IS DISTINCT FROM n OR high <> n - 1""",
    "a transaction comes from a source that is not stored": f"""
        SELECT dataset_id FROM (FROM {t.transactions} WHERE source_id <> {UNKNOWN})
        ANTI JOIN {t.sources} USING (dataset_id, source_id)""",
    "its order lines do not fit its transactions": f"""
        SELECT dataset_id FROM {t.lines}
        LEFT JOIN {t.transactions} USING (dataset_id, tid)
        LEFT JOIN (SELECT dataset_id, has_values FROM {t.datasets}) USING (dataset_id)
        WHERE size IS NULL OR len(quantity) <> size OR len(value) <> size OR len(name) <> size
            OR len(category) <> size OR list_min(value) < 0 OR (value IS NOT NULL AND has_values IS NOT true)
        UNION SELECT dataset_id FROM {t.lines} GROUP BY dataset_id, tid HAVING count(*) > 1""",
    "its counts of names and categories differ from its order lines": f"""
        SELECT dataset_id FROM {t.descriptions} FULL JOIN (
            SELECT dataset_id, item_id, kind, description_id, count(*) AS n FROM (
                SELECT dataset_id, unnest(item_ids) AS item_id, unnest(name) AS name, unnest(category) AS category
                FROM {t.lines} JOIN {t.transactions} USING (dataset_id, tid)
                WHERE name IS NOT NULL OR category IS NOT NULL
            ) UNPIVOT (description_id FOR kind IN (name, category)) GROUP BY ALL
        ) USING (dataset_id, item_id, kind, description_id)
        WHERE lines IS DISTINCT FROM n""",
    "an item's name or category is not its commonest": f"""
        SELECT dataset_id FROM {t.items} i LEFT JOIN (
            SELECT dataset_id, item_id,
                first(text ORDER BY lines DESC, text) FILTER (kind = 'name') AS name,
                first(text ORDER BY lines DESC, text) FILTER (kind = 'category') AS category
            FROM {t.descriptions} GROUP BY ALL) d USING (dataset_id, item_id)
        WHERE i.name IS DISTINCT FROM d.name OR i.category IS DISTINCT FROM d.category""",
    "an attribute is repeated, or lacks its name, value or transaction": f"""
        SELECT dataset_id FROM {t.attributes} LEFT JOIN {t.datasets} USING (dataset_id)
        WHERE (tid BETWEEN 1 AND transactions AND attribute_id BETWEEN 0 AND len(attribute_names) - 1) IS NOT true
            OR value IS NULL
        UNION SELECT dataset_id FROM {t.attributes} GROUP BY dataset_id, attribute_id, tid HAVING count(*) > 1""",
}
_RUN_FAULTS = {
    "its checkpoint is not at its newest snapshot": f"""
        SELECT run_id FROM {t.runs} r LEFT JOIN {t.checkpoints} c USING (run_id) LEFT JOIN (
            SELECT run_id, max(snapshot) AS snapshot, max(first_tid) AS first_tid, max(last_tid) AS last_tid,
                count(*) = max(snapshot) - min(snapshot) + 1 AS unbroken
            FROM {t.snapshots} WHERE segment_id = 0 GROUP BY ALL) s USING (run_id)
        WHERE coalesce(s.snapshot, 0) IS DISTINCT FROM if(window_model IS NULL, 1, c.snapshot)
            OR c.first_tid <> s.first_tid OR c.last_tid <> s.last_tid OR NOT unbroken
        UNION SELECT run_id FROM {t.new_patterns} JOIN {t.checkpoints} USING (run_id)
        WHERE pattern_id >= next_pattern_id""",
    "a snapshot covers transactions that are not stored": f"""
        SELECT run_id FROM {t.snapshots} LEFT JOIN {t.runs} USING (run_id) LEFT JOIN {t.datasets} d USING (dataset_id)
        WHERE d.transactions IS NULL OR last_tid > d.transactions""",
    "a snapshot's pattern count differs from its rows": f"""
        SELECT run_id FROM {t.SCHEMA}.run_snapshots FULL JOIN (
            SELECT run_id, snapshot, segment_id, count(support) AS n FROM {t.SCHEMA}.pattern_rows GROUP BY ALL
        ) USING (run_id, snapshot, segment_id)
        WHERE patterns IS DISTINCT FROM coalesce(n, 0)""",
    "a pattern holds an item that its dataset lacks": f"""
        SELECT run_id FROM (
            SELECT DISTINCT run_id, unnest(term_ids) AS term_id FROM (
                SELECT run_id, term_ids FROM {t.new_patterns} UNION ALL SELECT run_id, term_ids FROM {t.rule_sides})
        ) JOIN {t.runs} USING (run_id) ANTI JOIN (
            SELECT term_id, dataset_id FROM {t.terms} SEMI JOIN (
                SELECT dataset_id, unnest(['item', 'category']) AS level, unnest([item, category]) AS text
                FROM {t.items}) USING (dataset_id, level, text)
        ) USING (dataset_id, term_id)""",
    "the store's list of terms has a gap or a repeat": f"""
        SELECT run_id FROM {t.runs}, (SELECT count(*) AS n, count(DISTINCT term_id) AS ids, max(term_id) AS high
            FROM {t.terms})
        WHERE n <> ids OR n <> high""",
    "a rule lacks a side or its snapshot": f"""
        SELECT run_id FROM (SELECT DISTINCT run_id, snapshot, segment_id, unnest([lhs, rhs]) AS side FROM {t.rules})
        ANTI JOIN ({t.rule_sides} JOIN {t.snapshots} USING (run_id, snapshot, segment_id))
            USING (run_id, snapshot, segment_id, side)""",
}


def faults(session: Session) -> list[str]:
    views = session.arrow("SELECT view_name FROM duckdb_views() WHERE schema_name = 'main'")[0].to_pylist()
    found = [f"The view {name} is missing: `qpfdb upgrade` restores it." for name in sorted(view_names() - set(views))]
    for kind, table, checks in (("dataset", t.datasets, _DATASET_FAULTS), ("run", t.runs, _RUN_FAULTS)):
        for fault, query in checks.items():
            rows = session.arrow(
                f"""SELECT DISTINCT coalesce(name, '#' || {kind}_id) FROM ({query}) LEFT JOIN {table} USING ({kind}_id)
                ORDER BY 1"""
            )
            found += [f"{kind.capitalize()} {name!r}: {fault}." for name in rows[0].to_pylist()]
    return found
