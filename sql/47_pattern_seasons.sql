CREATE OR REPLACE VIEW pattern_seasons AS
SELECT
    x.run,
    x.snapshot,
    x.segment,
    qpfdb_private.spelled(x.term_ids, t.spellings) AS pattern,
    x.season,
    CASE WHEN x.time_kind = 'timestamp' THEN make_timestamp(x.first_moment) END AS first_time,
    CASE WHEN x.time_kind = 'timestamp' THEN make_timestamp(x.last_moment) END AS last_time,
    CASE WHEN x.time_kind = 'integer' THEN x.first_moment END AS first_step,
    CASE WHEN x.time_kind = 'integer' THEN x.last_moment END AS last_step,
    x.first_tid::BIGINT AS first_tid,
    x.last_tid::BIGINT AS last_tid,
    x.support::BIGINT AS support
FROM (
    SELECT x.*, n.term_ids, s.run, s.segment, s.time_kind
    FROM qpfdb_private.seasons x
    JOIN qpfdb_private.new_patterns n ON n.run_id = x.run_id AND n.pattern_id = x.pattern_id
    JOIN qpfdb_private.run_snapshots s
        ON s.run_id = x.run_id AND s.snapshot = x.snapshot
        AND s.segment_id = qpfdb_private.once_joined(n.segment_id, x.snapshot)
) x, qpfdb_private.term_lists t;

COMMENT ON VIEW pattern_seasons IS 'One row per season of a pattern, in runs with --season-length.';
COMMENT ON COLUMN pattern_seasons.run IS 'The run''s name.';
COMMENT ON COLUMN pattern_seasons.snapshot IS 'The snapshot''s number in its run, from 1.';
COMMENT ON COLUMN pattern_seasons.segment IS 'The value of the --by attribute; NULL in a run without one.';
COMMENT ON COLUMN pattern_seasons.pattern IS 'The items joined by ", " and quoted as in CSV: the key across snapshots and runs.';
COMMENT ON COLUMN pattern_seasons.season IS 'Its number among the pattern''s seasons in this snapshot, from 1.';
COMMENT ON COLUMN pattern_seasons.first_time IS 'The time of its first occurrence, if times are dates.';
COMMENT ON COLUMN pattern_seasons.last_time IS 'The time of its last occurrence, if times are dates.';
COMMENT ON COLUMN pattern_seasons.first_step IS 'The time of its first occurrence, if times are integers.';
COMMENT ON COLUMN pattern_seasons.last_step IS 'The time of its last occurrence, if times are integers.';
COMMENT ON COLUMN pattern_seasons.first_tid IS 'The transaction of its first occurrence.';
COMMENT ON COLUMN pattern_seasons.last_tid IS 'The transaction of its last occurrence.';
COMMENT ON COLUMN pattern_seasons.support IS 'How many transactions hold the pattern within it.';
