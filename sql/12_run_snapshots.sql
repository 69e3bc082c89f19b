-- Whether screening lets a transaction of this size count: a null transaction holds fewer than two items.
CREATE OR REPLACE MACRO qpfdb_private.passes_screening(size, screen_nulls) AS size > 1 OR NOT screen_nulls;

-- Each run with the settings that the views need.
CREATE OR REPLACE VIEW qpfdb_private.run_details AS
SELECT
    r.* EXCLUDE (name),
    r.name AS run,
    d.name AS dataset,
    d.time_kind,
    d.attribute_names,
    json_extract_string(r.criteria, '$.screen_nulls') IS NOT NULL AS screen_nulls,
    json_extract_string(r.criteria, '$.by') AS by_attribute,
    coalesce(json_extract_string(r.criteria, '$.level'), 'item') AS level,
    -- Where each built-in measure is in the lists `integers` and `reals` of the run's patterns.
    {
        'lability': list_position(r.column_names, 'lability'),
        'seasons': list_position(r.column_names, 'seasons'),
        'typical_gap': list_position(r.column_names, 'typical_gap'),
        'next_due': list_position(r.column_names, 'next_due'),
        'next_due_step': list_position(r.column_names, 'next_due_step'),
        'all_confidence': list_position(r.column_names, 'all_confidence'),
        'rare_share': list_position(r.column_names, 'rare_share'),
        'lift': list_position(r.column_names, 'lift'),
        'p_value': list_position(r.column_names, 'p_value'),
        'value': list_position(r.column_names, 'value'),
        'weighted_support': list_position(r.column_names, 'weighted_support')
    } AS places
FROM qpfdb_private.runs r
JOIN qpfdb_private.datasets d ON d.dataset_id = r.dataset_id;

-- Each snapshot that has patterns of its own: in a run with segments, those of the segments.
CREATE OR REPLACE VIEW qpfdb_private.run_snapshots AS
SELECT s.*, r.run, r.dataset_id, r.time_kind, r.places
FROM qpfdb_private.snapshots s
JOIN qpfdb_private.run_details r ON r.run_id = s.run_id
WHERE s.segment_id > 0 OR r.by_attribute IS NULL;
