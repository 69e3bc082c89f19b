-- The numbers of every stream's snapshots, with or without a period.
CREATE OR REPLACE VIEW qpfdb_private.tree_rows AS
SELECT * FROM qpfdb_private.tree_measures
UNION ALL
SELECT run_id, snapshot, node, support, NULL, NULL, NULL, NULL, NULL, NULL, NULL, previous_support, NULL, NULL
FROM qpfdb_private.tree_counts;
