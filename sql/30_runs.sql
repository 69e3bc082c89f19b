CREATE OR REPLACE VIEW runs AS
SELECT
    r.name AS run,
    d.name AS dataset,
    r.miner,
    coalesce(r.window_model, 'batch') AS window_model,
    r.window_size,
    r.pane_size,
    r.min_support,
    r.max_period,
    r.min_ratio,
    coalesce(r.screen_nulls, false) AS screen_nulls,
    coalesce(r.skip_idle, false) AS skip_idle,
    r.min_length,
    r.max_length,
    qpfdb_private.text_of(r.require) AS required,
    qpfdb_private.text_of(r."exclude") AS excluded,
    coalesce(r.closed, false) AS closed,
    coalesce(r.maximal, false) AS maximal,
    r.top,
    r.keep,
    r.created_at
FROM qpfdb_private.runs r
JOIN qpfdb_private.datasets d ON d.dataset_id = r.dataset_id;

COMMENT ON VIEW runs IS 'One row per run.';
COMMENT ON COLUMN runs.run IS 'The run''s name.';
COMMENT ON COLUMN runs.dataset IS 'The dataset''s name.';
COMMENT ON COLUMN runs.miner IS 'The miner that it last used.';
COMMENT ON COLUMN runs.window_model IS 'batch, landmark or sliding.';
COMMENT ON COLUMN runs.window_size IS 'A stream''s --window-size, as written.';
COMMENT ON COLUMN runs.pane_size IS 'A stream''s --pane-size, as written.';
COMMENT ON COLUMN runs.min_support IS '--min-support, as written.';
COMMENT ON COLUMN runs.max_period IS '--max-period, as written.';
COMMENT ON COLUMN runs.min_ratio IS '--min-ratio, as written. With a period, NULL means 1.';
COMMENT ON COLUMN runs.screen_nulls IS 'Whether transactions with fewer than two items count for nothing.';
COMMENT ON COLUMN runs.skip_idle IS 'Whether ticks without a transaction are skipped.';
COMMENT ON COLUMN runs.min_length IS '--min-length.';
COMMENT ON COLUMN runs.max_length IS '--max-length.';
COMMENT ON COLUMN runs.required IS 'The --require items, spelled like a pattern.';
COMMENT ON COLUMN runs.excluded IS 'The --exclude items, spelled like a pattern.';
COMMENT ON COLUMN runs.closed IS 'Whether only closed patterns are stored.';
COMMENT ON COLUMN runs.maximal IS 'Whether only maximal patterns are stored.';
COMMENT ON COLUMN runs.top IS '--top.';
COMMENT ON COLUMN runs.keep IS 'How many snapshots a stream keeps; NULL for all.';
COMMENT ON COLUMN runs.created_at IS 'When it was made, in UTC.';
