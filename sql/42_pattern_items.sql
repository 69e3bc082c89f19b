CREATE OR REPLACE VIEW pattern_items AS
SELECT s.run, s.snapshot, p.pattern, unnest(qpfdb_private.items_of(p.pattern)) AS item
FROM qpfdb_private.patterns p
JOIN qpfdb_private.run_snapshots s ON s.run_id = p.run_id
UNION ALL
-- Unnesting before the join lets a filter on the item look at each node once, not once a snapshot.
SELECT s.run, s.snapshot, n.pattern, n.item
FROM qpfdb_private.tree_rows c
JOIN qpfdb_private.run_snapshots s ON s.run_id = c.run_id AND s.snapshot = c.snapshot
JOIN (SELECT *, unnest(qpfdb_private.items_of(pattern)) AS item FROM qpfdb_private.tree_nodes) n
    ON n.run_id = c.run_id AND n.node = c.node
WHERE c.support IS NOT NULL;

COMMENT ON VIEW pattern_items IS 'One row per item of a pattern.';
COMMENT ON COLUMN pattern_items.run IS 'The run''s name.';
COMMENT ON COLUMN pattern_items.snapshot IS 'The snapshot''s number in its run, from 1.';
COMMENT ON COLUMN pattern_items.pattern IS 'The items joined by ", " and quoted as in CSV: the key across snapshots and runs.';
COMMENT ON COLUMN pattern_items.item IS 'One of its items.';
