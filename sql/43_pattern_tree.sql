CREATE OR REPLACE VIEW pattern_tree AS
SELECT
    n.run,
    n.snapshot,
    qpfdb_private.spelled(n.term_ids, t.spellings) AS pattern,
    CASE WHEN len(n.term_ids) > 1 THEN qpfdb_private.spelled(n.term_ids[1:-2], t.spellings) END AS parent,
    t.texts[n.term_ids[-1]] AS item,
    len(n.term_ids) AS depth,
    n.support,
    n.support IS NOT NULL AS is_pattern,
    n.segment
FROM (
    SELECT run, snapshot, segment, term_ids[1:depth] AS term_ids, max(CASE WHEN depth = length THEN support END) AS support
    FROM (
        SELECT run, snapshot, segment, term_ids, length, support, unnest(generate_series(1, length)) AS depth
        FROM qpfdb_private.pattern_rows
        WHERE support IS NOT NULL
    ) prefixes
    GROUP BY 1, 2, 3, 4
) n, qpfdb_private.term_lists t;

COMMENT ON VIEW pattern_tree IS 'One row per node of a snapshot''s FPT-LW or FPT-SW tree: each prefix of a pattern.';
COMMENT ON COLUMN pattern_tree.run IS 'The run''s name.';
COMMENT ON COLUMN pattern_tree.snapshot IS 'The snapshot''s number in its run, from 1.';
COMMENT ON COLUMN pattern_tree.pattern IS 'The node''s items, spelled like a pattern.';
COMMENT ON COLUMN pattern_tree.parent IS 'The same less the last item; NULL at depth 1.';
COMMENT ON COLUMN pattern_tree.item IS 'The last item.';
COMMENT ON COLUMN pattern_tree.depth IS 'How many items it has.';
COMMENT ON COLUMN pattern_tree.support IS 'Its support; NULL unless it is a pattern.';
COMMENT ON COLUMN pattern_tree.is_pattern IS 'Whether it is itself a result.';
COMMENT ON COLUMN pattern_tree.segment IS 'The value of the --by attribute; NULL in a run without one.';
