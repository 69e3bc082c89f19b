CREATE OR REPLACE VIEW snapshots AS
SELECT
    s.run,
    s.snapshot,
    CASE WHEN s.last_tid >= s.first_tid THEN s.first_tid END AS first_tid,
    CASE WHEN s.last_tid >= s.first_tid THEN s.last_tid END AS last_tid,
    CASE WHEN s.time_kind = 'timestamp' THEN make_timestamp(s.first_moment) END AS first_time,
    CASE WHEN s.time_kind = 'timestamp' THEN make_timestamp(s.last_moment) END AS last_time,
    CASE WHEN s.time_kind = 'integer' THEN s.first_moment END AS first_step,
    CASE WHEN s.time_kind = 'integer' THEN s.last_moment END AS last_step,
    CASE WHEN s.time_kind = 'timestamp' THEN make_timestamp(s.start_moment) END AS window_start,
    CASE WHEN s.time_kind = 'timestamp' THEN make_timestamp(s.end_moment) END AS window_end,
    s.transactions,
    s.null_transactions,
    s.min_count,
    s.max_period_ticks,
    s.tick_unit,
    s.patterns,
    s."new" AS new_patterns,
    s.lost AS lost_patterns,
    s.segment,
    s.status,
    s.revised_at,
    s.drift
FROM qpfdb_private.run_snapshots s;

COMMENT ON VIEW snapshots IS 'One row per snapshot and, in a run with --by, per segment that has transactions or has just lost patterns.';
COMMENT ON COLUMN snapshots.run IS 'The run''s name.';
COMMENT ON COLUMN snapshots.snapshot IS 'The snapshot''s number in its run, from 1.';
COMMENT ON COLUMN snapshots.first_tid IS 'The window''s first transaction; NULL if it has none.';
COMMENT ON COLUMN snapshots.last_tid IS 'The window''s last transaction; NULL if it has none.';
COMMENT ON COLUMN snapshots.first_time IS 'The time of the window''s first transaction, if times are dates.';
COMMENT ON COLUMN snapshots.last_time IS 'The time of the window''s last transaction, if times are dates.';
COMMENT ON COLUMN snapshots.first_step IS 'The time of the window''s first transaction, if times are integers.';
COMMENT ON COLUMN snapshots.last_step IS 'The time of the window''s last transaction, if times are integers.';
COMMENT ON COLUMN snapshots.window_start IS 'The first instant of a window that dates bound.';
COMMENT ON COLUMN snapshots.window_end IS 'The last instant of a window that dates bound.';
COMMENT ON COLUMN snapshots.transactions IS 'How many transactions count, which leaves out those that are screened or not selected.';
COMMENT ON COLUMN snapshots.null_transactions IS 'How many of the selected ones hold fewer than two items, screened or not.';
COMMENT ON COLUMN snapshots.min_count IS 'The minimum support, in transactions. In a damped window, only the floor that --min-count sets.';
COMMENT ON COLUMN snapshots.max_period_ticks IS 'The longest interesting period, in ticks.';
COMMENT ON COLUMN snapshots.tick_unit IS 'tid, step, second, minute, hour, day, week or month.';
COMMENT ON COLUMN snapshots.patterns IS 'How many patterns it has.';
COMMENT ON COLUMN snapshots.new_patterns IS 'How many of them the complete snapshot before lacked.';
COMMENT ON COLUMN snapshots.lost_patterns IS 'How many of the complete snapshot before it lacks.';
COMMENT ON COLUMN snapshots.segment IS 'The value of the --by attribute; NULL in a run without one.';
COMMENT ON COLUMN snapshots.status IS 'complete, or overflow if the window passed --max-patterns and so has no patterns.';
COMMENT ON COLUMN snapshots.revised_at IS 'When a correction last recomputed it, in UTC; NULL if none has.';
COMMENT ON COLUMN snapshots.drift IS 'In an adaptive window, the share of patterns that had changed since the mark, before anything was dropped.';
