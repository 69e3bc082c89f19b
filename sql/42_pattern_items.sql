CREATE OR REPLACE VIEW pattern_items AS
SELECT run, snapshot, pattern, unnest(items) AS item, segment FROM qpfdb_private.first_rows
UNION ALL
-- Unnesting before the join lets a filter on the item look at each pattern once, not once a snapshot.
SELECT n.run, l.snapshot, n.pattern, n.item, s.segment
FROM qpfdb_private.later_rows l
JOIN (SELECT *, unnest(items) AS item FROM qpfdb_private.stream_patterns) n
    ON n.run_id = l.run_id AND n.pattern_id = l.pattern_id
JOIN qpfdb_private.run_snapshots s
    ON s.run_id = l.run_id AND s.snapshot = l.snapshot AND s.segment_id = qpfdb_private.once_joined(n.segment_id, l.snapshot)
WHERE l.support IS NOT NULL;

COMMENT ON VIEW pattern_items IS 'One row per item of a pattern.';
COMMENT ON COLUMN pattern_items.run IS 'The run''s name.';
COMMENT ON COLUMN pattern_items.snapshot IS 'The snapshot''s number in its run, from 1.';
COMMENT ON COLUMN pattern_items.pattern IS 'The items joined by ", " and quoted as in CSV: the key across snapshots and runs.';
COMMENT ON COLUMN pattern_items.item IS 'One of its items.';
COMMENT ON COLUMN pattern_items.segment IS 'The value of the --by attribute; NULL in a run without one.';
