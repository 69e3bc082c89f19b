CREATE OR REPLACE VIEW pattern_items AS
SELECT
    p.run,
    p.snapshot,
    p.pattern,
    unnest(p.items) AS item
FROM qpfdb_private.pattern_rows p
WHERE p.support IS NOT NULL;

COMMENT ON VIEW pattern_items IS 'One row per item of a pattern.';
COMMENT ON COLUMN pattern_items.run IS 'The run''s name.';
COMMENT ON COLUMN pattern_items.snapshot IS 'The snapshot''s number in its run, from 1.';
COMMENT ON COLUMN pattern_items.pattern IS 'The items joined by ", " and quoted as in CSV: the key across snapshots and runs.';
COMMENT ON COLUMN pattern_items.item IS 'One of its items.';
