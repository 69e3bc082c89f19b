CREATE OR REPLACE VIEW runs AS
SELECT
    r.run,
    r.dataset,
    r.miner,
    coalesce(r.window_model, 'batch') AS window_model,
    json_extract_string(r.window_options, '$.window_size') AS window_size,
    json_extract_string(r.window_options, '$.pane_size') AS pane_size,
    json_extract_string(r.criteria, '$.min_support') AS min_support,
    json_extract_string(r.criteria, '$.max_period') AS max_period,
    json_extract_string(r.criteria, '$.min_ratio') AS min_ratio,
    r.screen_nulls,
    json_extract_string(r.criteria, '$.skip_idle') IS NOT NULL AS skip_idle,
    json_extract_string(r.criteria, '$.min_length')::BIGINT AS min_length,
    json_extract_string(r.criteria, '$.max_length')::BIGINT AS max_length,
    nullif(qpfdb_private.text_of(json_extract_string(r.criteria, '$.require[*]')), '') AS required,
    nullif(qpfdb_private.text_of(json_extract_string(r.criteria, '$.exclude[*]')), '') AS excluded,
    json_extract_string(r.criteria, '$.closed') IS NOT NULL AS closed,
    json_extract_string(r.criteria, '$.maximal') IS NOT NULL AS maximal,
    json_extract_string(r.criteria, '$.top')::BIGINT AS top,
    r.keep,
    r.created_at,
    json_extract_string(r.criteria, '$.min_count')::BIGINT AS min_count,
    json_extract_string(r.criteria, '$.where') AS where_condition,
    r.by_attribute,
    r.level,
    r.criteria,
    r.miner_options,
    json_extract_string(r.window_options, '$.decay') AS decay,
    json_extract_string(r.window_options, '$.max_drift') AS max_drift
FROM qpfdb_private.run_details r;

COMMENT ON VIEW runs IS 'One row per run.';
COMMENT ON COLUMN runs.run IS 'The run''s name.';
COMMENT ON COLUMN runs.dataset IS 'The dataset''s name.';
COMMENT ON COLUMN runs.miner IS 'The miner that it last used.';
COMMENT ON COLUMN runs.window_model IS 'batch, landmark, sliding, damped or adaptive.';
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
COMMENT ON COLUMN runs.min_count IS '--min-count.';
COMMENT ON COLUMN runs.where_condition IS '--where.';
COMMENT ON COLUMN runs.by_attribute IS '--by.';
COMMENT ON COLUMN runs.level IS 'item or category.';
COMMENT ON COLUMN runs.criteria IS 'Every criterion and measure''s option that was given, as a JSON object.';
COMMENT ON COLUMN runs.miner_options IS 'The miner''s own options, as a JSON object.';
COMMENT ON COLUMN runs.decay IS 'A damped window''s --decay, as written.';
COMMENT ON COLUMN runs.max_drift IS 'An adaptive window''s --max-drift, as written.';
