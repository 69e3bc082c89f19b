-- Each snapshot with what the views need of its run and dataset.
CREATE OR REPLACE VIEW qpfdb_private.run_snapshots AS
SELECT s.*, r.name AS run, r.dataset_id, coalesce(r.screen_nulls, false) AS screen_nulls, d.time_kind
FROM qpfdb_private.snapshots s
JOIN qpfdb_private.runs r ON r.run_id = s.run_id
JOIN qpfdb_private.datasets d ON d.dataset_id = r.dataset_id;
