CREATE OR REPLACE VIEW pattern_tree AS
SELECT
    n.run,
    n.snapshot,
    qpfdb_private.text_of(n.items) AS pattern,
    CASE WHEN len(n.items) > 1 THEN qpfdb_private.text_of(n.items[1:-2]) END AS parent,
    n.items[-1] AS item,
    len(n.items) AS depth,
    n.support,
    n.support IS NOT NULL AS is_pattern
FROM (
    SELECT run, snapshot, items[1:depth] AS items, max(CASE WHEN depth = length THEN support END) AS support
    FROM (
        SELECT run, snapshot, items, length, support, unnest(generate_series(1, length)) AS depth
        FROM qpfdb_private.pattern_rows
        WHERE support IS NOT NULL
    ) prefixes
    GROUP BY 1, 2, 3
) n;

COMMENT ON VIEW pattern_tree IS 'One row per node of a snapshot''s FPT-LW or FPT-SW tree: each prefix of a pattern.';
COMMENT ON COLUMN pattern_tree.run IS 'The run''s name.';
COMMENT ON COLUMN pattern_tree.snapshot IS 'The snapshot''s number in its run, from 1.';
COMMENT ON COLUMN pattern_tree.pattern IS 'The node''s items, spelled like a pattern.';
COMMENT ON COLUMN pattern_tree.parent IS 'The same less the last item; NULL at depth 1.';
COMMENT ON COLUMN pattern_tree.item IS 'The last item.';
COMMENT ON COLUMN pattern_tree.depth IS 'How many items it has.';
COMMENT ON COLUMN pattern_tree.support IS 'Its support; NULL unless it is a pattern.';
COMMENT ON COLUMN pattern_tree.is_pattern IS 'Whether it is itself a result.';
