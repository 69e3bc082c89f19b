-- The patterns of batch runs and of streams alike. A row without support is a pattern just lost.
CREATE OR REPLACE VIEW qpfdb_private.pattern_rows AS
SELECT
    s.run, s.run_id, s.snapshot, s.transactions, s.time_kind, NULL::BIGINT AS node, p.pattern,
    qpfdb_private.items_of(p.pattern) AS items, p.length, p.support, p.interesting_periods, p.periods, p.periodicity,
    p.first_tid, p.last_tid, p.first_moment, p.last_moment, NULL::BIGINT AS previous_support,
    NULL::BIGINT AS previous_interesting_periods, NULL::BIGINT AS previous_periods
FROM qpfdb_private.patterns p
JOIN qpfdb_private.run_snapshots s ON s.run_id = p.run_id
UNION ALL
SELECT
    s.run, s.run_id, s.snapshot, s.transactions, s.time_kind, c.node, n.pattern,
    qpfdb_private.items_of(n.pattern) AS items, n.length, c.support, c.interesting_periods, c.periods, c.periodicity,
    c.first_tid, c.last_tid, c.first_moment, c.last_moment, c.previous_support,
    c.previous_interesting_periods, c.previous_periods
FROM qpfdb_private.tree_rows c
JOIN qpfdb_private.run_snapshots s ON s.run_id = c.run_id AND s.snapshot = c.snapshot
JOIN qpfdb_private.tree_nodes n ON n.run_id = c.run_id AND n.node = c.node;
