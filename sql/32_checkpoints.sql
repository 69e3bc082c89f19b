CREATE OR REPLACE VIEW checkpoints AS
SELECT
    r.run,
    c.snapshot,
    CASE WHEN c.last_tid >= c.first_tid THEN c.first_tid END AS first_tid,
    CASE WHEN c.last_tid >= c.first_tid THEN c.last_tid END AS last_tid,
    (
        SELECT count(*) FROM qpfdb_private.transactions t
        WHERE t.dataset_id = r.dataset_id AND t.tid > c.last_tid AND qpfdb_private.passes_screening(t.size, r.screen_nulls)
            AND NOT EXISTS (FROM qpfdb_private.left_out o WHERE o.run_id = c.run_id AND o.tid = t.tid)
    ) AS pending_transactions
FROM qpfdb_private.checkpoints c
JOIN qpfdb_private.run_details r ON r.run_id = c.run_id;

COMMENT ON VIEW checkpoints IS 'One row per stream run: where it will go on from.';
COMMENT ON COLUMN checkpoints.run IS 'The run''s name.';
COMMENT ON COLUMN checkpoints.snapshot IS 'Its newest snapshot; 0 before the first.';
COMMENT ON COLUMN checkpoints.first_tid IS 'That snapshot''s first transaction.';
COMMENT ON COLUMN checkpoints.last_tid IS 'That snapshot''s last transaction.';
COMMENT ON COLUMN checkpoints.pending_transactions IS 'How many stored transactions wait for their pane, leaving out those that the stream has screened or not selected.';
